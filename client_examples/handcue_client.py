"""The client that the Python examples share. Needs only `pip install websockets`.

with Client(print, layout="canonical") as client:
    for frame in sensor:
        client.send(frame)
"""

import argparse
import asyncio
import json
import os
import struct
import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from threading import Event, Thread

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

URL = "ws://127.0.0.1:8000/v1/stream"
STALE_S = 0.5  # an older frame is dropped: a late gesture is worse than a missed one
RETRY_S = 1
SOCKET_OPTIONS = {"compression": None, "proxy": None}
SOCKET_OPTIONS |= {"ping_interval": 2, "ping_timeout": 5, "close_timeout": 1}
END = '{"type": "end"}'
BY_LABEL = ("sensitivity", "hold_ms")
REFUSALS = ("bad_option", "unknown_set", "unknown_label", "clips_only")
SIDES = {None: 0, "left": 1, "right": 2}
# The layouts that do not have 21 joints.
N_JOINTS = {"shrec21": 20, "realsense": 22, "webxr": 25, "openxr": 26, "mrtk": 26, "mrtk3": 26}


class Refused(Exception):
    """The server turned down the key or the options, so trying again would not help."""


class Client:
    """Streams frames in the background, and reconnects whenever the connection is lost.

    `on_event` gets each of the server's messages as a dict, on the client's thread.
    `options` are the fields of `start`, such as `layout` and `only`.
    """

    def __init__(self, on_event, url=URL, key=None, **options):
        self._on_event, self._url = on_event, url
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._options, self._t = options, 0
        self.engaged = None  # the `engaged` event of the hand that has woken the stream
        self.summary = None  # once the stream has ended well
        self._n_joints = N_JOINTS.get(options.get("layout"), 21)
        self._waiting, self._news = deque(maxlen=1024), asyncio.Event()
        self._changes, self._order = deque(), count()
        # One thread owns the socket. Reading and writing TLS from two can hang the handshake.
        self._loop = asyncio.new_event_loop()
        self._tried, self._closing, self._failure = Event(), Event(), None
        self._thread = Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._tried.wait()
        self._raise_failure()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._wake()
        self._thread.join(timeout=10)
        self._raise_failure()

    def send(self, frame):
        """Queue a frame, as a dict or as JSON text. Never waits for the network."""
        self._raise_failure()
        message = frame if isinstance(frame, str) else encoded(frame, self._n_joints)
        self._waiting.append((next(self._order), time.monotonic(), message))
        self._wake()

    def configure(self, **changes):
        """Change the set or the options from the next frame on, and in later connections."""
        self._raise_failure()
        options, name = self._options, self._options.get("gestures", "default")
        if changes.get("gestures", name) != name:  # as on the server, this clears what named labels
            named = {"only", "also", *(x for x in BY_LABEL if isinstance(options.get(x), dict))}
            options = {field: value for field, value in options.items() if field not in named}
        self._options = options | changes
        self._changes.append((next(self._order), json.dumps({"type": "configure", **changes})))
        self._wake()

    def _wake(self):
        with suppress(RuntimeError):  # the client has ended
            self._loop.call_soon_threadsafe(self._news.set)

    def _raise_failure(self):
        if self._failure:
            raise self._failure

    def _run(self):
        try:
            with ThreadPoolExecutor(1) as handler:  # so that a slow one holds up no frame
                while not self._closing.is_set():
                    if not (cause := self._loop.run_until_complete(self._stream(handler))):
                        break
                    print(f"{self._url}: {cause}. Trying again.", file=sys.stderr)
                    self._tried.set()
                    self._closing.wait(RETRY_S)
        except Exception as failure:  # raised again in the sensor's loop
            self._failure = failure
        self._loop.close()
        self._tried.set()

    async def _stream(self, handler):
        """One connection. Returns why it was lost, or None after a clean end."""
        try:
            socket = await connect(self._url, additional_headers=self._headers, **SOCKET_OPTIONS)
        except (OSError, InvalidHandshake, ConnectionClosed) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403, 404):
                raise Refused(f"{error}. Check the URL and the key.") from None
            return error
        sender, event = asyncio.create_task(self._send_waiting(socket)), {}
        try:
            while event.get("type") != "summary":
                event = json.loads(await socket.recv())
                await self._loop.run_in_executor(handler, self._hand_on, event)
                if event.get("code") in REFUSALS:
                    raise Refused(event["message"])
                if event["type"] == "ready":
                    self._tried.set()
        except ConnectionClosed as error:
            if error.rcvd and error.rcvd.code == 1008:
                raise Refused(event.get("message", error)) from None
            return error
        finally:
            sender.cancel()
            await socket.close()
            await asyncio.wait([sender])
            if self.engaged:  # the server cannot say that a lost stream has gone to sleep
                last = self.engaged | {"type": "disengaged", "reason": "stream", "t": self._t}
                await self._loop.run_in_executor(handler, self._hand_on, last)

    def _hand_on(self, event):
        self._t = event.get("t", self._t)
        self.engaged = {"engaged": event, "disengaged": None}.get(event["type"], self.engaged)
        self.summary = event if event["type"] == "summary" else None
        self._on_event(event)

    async def _send_waiting(self, socket):
        with suppress(ConnectionClosed):
            await socket.send(json.dumps({"type": "start", **self._options}))
            while True:
                self._news.clear()
                is_closing = self._closing.is_set()
                if self._changes and not (self._waiting and self._waiting[0] < self._changes[0]):
                    await socket.send(self._changes.popleft()[1])
                elif self._waiting:
                    _, queued_at, message = self._waiting.popleft()
                    if time.monotonic() - queued_at < STALE_S:
                        await socket.send(message)
                elif is_closing:
                    await socket.send(END)
                    return
                else:
                    await self._news.wait()


def encoded(frame, n_joints):
    """A binary frame. What does not fit one goes as JSON, for the server to read or explain."""
    try:
        t, hands = frame["t"], frame["hands"]
        if "type" in frame or isinstance(t, bool) or not isinstance(hands, list | tuple):
            raise TypeError
        packed = struct.pack("<dI", t, len(hands))
        for hand in hands:
            values = [value for x, y, z in hand["joints"] for value in (x, y, z)]
            hand_id = hand.get("id")
            if hand_id is not None and hand_id < 0:
                raise ValueError
            head = (-1 if hand_id is None else hand_id, SIDES[hand.get("side")])
            packed += struct.pack(f"<iI{3 * n_joints}f", *head, *values)
        return packed
    except (LookupError, TypeError, ValueError, OverflowError, struct.error):
        return json.dumps(frame)


def print_event(event):
    if event["type"] == "gesture":
        print(f"{event['label']} ({event['side']} hand, {event['confidence']:.2f})", flush=True)
    elif event["type"] in ("engaged", "disengaged"):
        print(f"{event['type']} ({event['side']} hand)", flush=True)
    elif event["type"] == "error":
        print(event["message"], file=sys.stderr)


def arguments(description):
    """A command line with the options that every example takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--url", default=URL)
    parser.add_argument("--key", default=os.getenv("HANDCUE_API_KEY"), help="or HANDCUE_API_KEY")
    return parser


def run(main):
    """Run an example until Ctrl-C, and report a refusal in one line."""
    try:
        main()
    except KeyboardInterrupt:
        pass
    except Refused as refusal:
        sys.exit(f"Refused: {refusal}")
