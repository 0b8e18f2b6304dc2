"""A server whose kernels have never been compiled."""

import json

import httpx

from handcue import Recognizer
from handcue.synthetic import perform
from tests.support.processes import wait_until
from tests.support.servers import END, server_process, started, until_closed

SCRIPT = ["swipe_left", "ok", "circle"]


def test_it_recognises_at_once_says_that_it_compiles_and_loses_nothing_as_it_finishes(tmp_path):
    frames = perform(SCRIPT).frames()
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "HANDCUE_LOG_FORMAT": "json"}
    with (
        (tmp_path / "log").open("w") as log,
        server_process(log=log, probe="/healthz", **variables) as (_, address),
        started(address) as client,
    ):
        client.send(json.dumps(frames[: len(frames) // 2]))
        first = json.loads(client.recv(20))
        assert "compiling" in httpx.get(f"http://{address}/readyz").json()["message"]
        wait_until(lambda: httpx.get(f"http://{address}/readyz").is_success, 300)
        client.send(json.dumps(frames[len(frames) // 2 :]))
        client.send(END)
        ends = [one for one in (first, *until_closed(client)[0]) if one["type"] == "gesture_end"]
    assert first["label"] == SCRIPT[0]
    expected = [(one.label, one.start, one.end) for one in Recognizer().detect(frames)]
    assert [(one["label"], one["start"], one["end"]) for one in ends] == expected
    lines = [json.loads(line)["message"] for line in (tmp_path / "log").read_text().splitlines()]
    assert sum("Compiling" in line for line in lines) == 1
