import json
import os
import signal
import socket
from http.client import HTTPResponse

import httpx
import pytest

from handcue.synthetic import perform
from tests.support.processes import has_ended, wait_until
from tests.support.servers import (
    open_socket,
    refusal,
    server_process,
    started,
    until_closed,
    workers_of,
)


@pytest.mark.parametrize(
    ("workers", "stop"), [(1, signal.SIGTERM), (2, signal.SIGTERM), (1, signal.SIGINT)]
)
def test_a_signal_flushes_gestures_and_closes_with_1012(tmp_path, workers, stop):
    take = perform(["two"])
    held = list(take.frames())[: take.spans[0][2]]
    with (
        server_process("--workers", str(workers), TMPDIR=str(tmp_path)) as (process, address),
        started(address) as client,
        httpx.Client() as probe,
    ):
        client.send(json.dumps(held))
        gesture = json.loads(client.recv(10))
        assert probe.get(f"http://{address}/readyz").status_code == 200
        with open_socket(address) as unstarted:
            process.send_signal(stop)
            (end,), code = until_closed(client)
            assert until_closed(unstarted) == ([], 1012)
        assert (end["type"], end["id"], code) == ("gesture_end", gesture["id"], 1012)
        if workers == 1:
            assert probe.get(f"http://{address}/readyz").json()["code"] == "stopping"
            with open_socket(address) as late:
                assert refusal(late) == ("stopping", 1012)
        assert process.wait(20) == 0
    assert not list(tmp_path.glob("handcue-*"))


@pytest.mark.parametrize("is_finished", [True, False])
def test_ctrl_c_as_the_helper_starts_gives_its_call_time_and_no_traceback(tmp_path, is_finished):
    store = f"sqlite:///{tmp_path}/sets.db"
    body = json.dumps({"include": ["ok"]}).encode()
    head = f"PUT /v1/sets/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with (
        (tmp_path / "log").open("w") as log,
        server_process("--store", store, log=log, preexec_fn=os.setsid) as (process, address),
        socket.create_connection(address.split(":"), 60) as link,
    ):
        link.sendall(head.encode() + body[: None if is_finished else 3])
        wait_until(lambda: workers_of(process))
        (helper,) = workers_of(process)
        os.killpg(process.pid, signal.SIGINT)
        (answer := HTTPResponse(link)).begin()
        outcome = json.load(answer).get("code", "done")
        assert process.wait(60) == 0
    # On a busy machine, the helper may not start in time.
    assert outcome in (("done", "stopping") if is_finished else ("stopping",))
    assert has_ended(helper)
    assert "Traceback" not in (tmp_path / "log").read_text()
