"""A go-between that notes what a client and the server say."""

import json
from contextlib import contextmanager, suppress
from threading import Event, Thread

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from handcue.cli.client import Endpoint
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import Source


@contextmanager
def serving(handler, **options):
    with serve(handler, "127.0.0.1", 0, **options) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


class Relay:
    """Stands between a client and the server. It can ask for a key, stall, or hang up."""

    def __init__(self, server):
        self.server, self.key = Endpoint(server).socket_url, None
        self.sent, self.heard, self.clients, self.raw = [], [], [], []
        self.flowing = Event()
        self.flowing.set()

    def admit(self, client, request):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return client.respond(401, "Wrong key.")
        return None

    def pass_on(self, client):
        self.clients.append(client)
        with connect(self.server, proxy=None) as server, suppress(ConnectionClosed):
            Thread(target=self._pass_back, args=(server, client), daemon=True).start()
            for message in client:
                self.flowing.wait()
                self.raw.append(message)
                self.sent += self._decoded(message)
                server.send(message)

    def _decoded(self, message):
        if isinstance(message, str):
            return [json.loads(message)]
        fields = {
            name: value for name, value in self.sent[0].items() if name in Source.model_fields
        }
        return FramePacker(Source(**fields)).unpack(message)

    def _pass_back(self, server, client):
        with suppress(ConnectionClosed):
            for message in server:
                self.heard.append(json.loads(message))
                client.send(message)
        client.close(server.close_code)

    @property
    def frames(self):
        return [message for message in self.sent if "hands" in message]

    @property
    def hands(self):
        return [hand for frame in self.frames for hand in frame["hands"]]

    def assert_all_taken(self, n_frames):
        assert "error" not in {message["type"] for message in self.heard}
        assert (self.heard[-1]["frames"], self.heard[-1]["skipped"]) == (n_frames, 0)
