"""Slow calls go to a process of their own, and are answered as they would be without it."""

import asyncio
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from handcue.runtime.bundle import DEFAULT_BUNDLE
from handcue.server.rest import helper
from handcue.server.rest.bodies import MAX_SET_OPTIONS_BYTES, SMALL_BYTES
from handcue.server.settings import Settings
from handcue.synthetic import perform
from tests.support.processes import has_ended, wait_until
from tests.support.servers import START, open_socket, server_process, workers_of

LESSON = {"layout": "canonical", "examples": [perform(["circle"]).frames()]}
SCRIPT = ["ok", "swipe_left", "wave"]
LONG = json.dumps({"layout": "canonical", "frames": perform(SCRIPT).frames()})
KEY = {"Authorization": "Bearer all"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    store = f"sqlite:///{tmp_path_factory.mktemp('store')}/sets.db"
    options = "--store", store, "--api-key", "all", "--recognition-key", "some"
    with (
        server_process(*options) as (process, address),
        httpx.Client(base_url=f"http://{address}/v1", headers=KEY, timeout=120) as api,
    ):
        yield process, address, api


def labels_in(answer):
    return [found["label"] for found in answer.json()["gestures"]]


def test_it_starts_for_the_first_slow_call_at_a_low_priority_and_behind_a_key(served):
    process, _, api = served
    clip = {"layout": "canonical", "frames": LESSON["examples"][0][::3]}
    assert api.post("/classify", json=clip).json()["label"] == "circle"
    lesser = {"Authorization": "Bearer some"}
    assert api.post("/sets/a/gestures/b", json=LESSON, headers=lesser).status_code == 403
    assert not workers_of(process)
    assert len(LONG) > SMALL_BYTES
    assert labels_in(api.post("/detect", content=LONG, headers=lesser)) == SCRIPT
    (child,) = workers_of(process)
    assert os.name != "posix" or child.nice() > process.nice()
    (own,) = (x.laddr for x in child.net_connections() if x.status == psutil.CONN_LISTEN)
    assert own.ip == "127.0.0.1"
    assert httpx.get(f"http://{own.ip}:{own.port}/v1/sets").status_code == 401


def test_a_change_has_reached_open_streams_when_it_is_acknowledged(served):
    _, address, api = served
    api.put("/sets/live", json={"include": ["ok"]}).raise_for_status()
    with open_socket(address, additional_headers=KEY) as client:
        client.send(json.dumps(json.loads(START) | {"gestures": "live"}))
        assert json.loads(client.recv(10))["labels"] == ["ok"]
        api.post("/sets/live/gestures/a%2Fb%20%3F", json=LESSON).raise_for_status()
        client.send('{"type": "end"}')
        assert json.loads(client.recv(10))["labels"] == ["a/b ?", "ok"]
    exported = api.get("/sets/live/export")
    assert "live.handcue.json" in exported.headers["content-disposition"]
    assert len(exported.headers.get_list("date")) == 1
    copy = api.post("/sets/copy/import", files={"file": exported.content})
    assert copy.json()["labels"] == ["a/b ?", "ok"]
    assert api.delete("/sets/copy/").headers["location"] == f"http://{address}/v1/sets/copy"
    assert api.delete("/sets/copy").status_code == 204
    assert api.delete("/sets/copy").json()["code"] == "unknown_set"


def test_a_body_of_no_stated_length_is_passed_on_within_its_limit(served):
    api = served[2]
    assert labels_in(api.post("/detect", content=iter([LONG.encode()]))) == SCRIPT
    too_long = api.put("/sets/a", content=iter([b" " * MAX_SET_OPTIONS_BYTES, b"{}"]))
    assert (too_long.status_code, too_long.json()["code"]) == (413, "too_large")


def test_if_it_dies_its_call_is_told_and_the_next_gets_another(served):
    process, _, api = served
    api.post("/detect", content=LONG).raise_for_status()
    (child,) = workers_of(process)
    child.suspend()
    with ThreadPoolExecutor(1) as caller:
        call = caller.submit(api.post, "/detect", content=LONG)
        (port,) = {link.laddr.port for link in child.net_connections()}
        wait_until(lambda: any(x.raddr and x.raddr.port == port for x in process.net_connections()))
        child.kill()
        assert (call.result().status_code, call.result().json()["code"]) == (503, "busy")
    wait_until(lambda: has_ended(child))
    assert labels_in(api.post("/detect", content=LONG)) == SCRIPT


@pytest.mark.parametrize("removed", ["mine/manifest.json", "sets.db"])
def test_none_starts_that_would_find_other_files_than_the_server_has(tmp_path, removed):
    mine = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "mine")
    options = "--model", str(mine), "--store", f"sqlite:///{tmp_path}/sets.db"
    with (
        (tmp_path / "log").open("w") as log,
        server_process(*options, log=log) as (process, address),
    ):
        (tmp_path / removed).unlink()
        if removed == "sets.db":
            wait_until(lambda: "Recognition goes on" in (tmp_path / "log").read_text())
        httpx.get(f"http://{address}/v1/check?set=a&label=b")
        assert labels_in(httpx.post(f"http://{address}/v1/detect", content=LONG)) == SCRIPT
        assert not workers_of(process)
    assert not (tmp_path / removed).exists()


def linger(settings, listener):
    time.sleep(120)


def test_it_stops_only_once_no_call_has_needed_it_for_a_while(monkeypatch):
    monkeypatch.setattr(helper, "IDLE_S", 0.05)

    async def main():
        own = helper.Helper(linger, Settings())
        async with own.running() as process:
            async with own.running() as same:
                assert same is process
            await asyncio.sleep(0.2)
            assert process.is_alive
        await asyncio.to_thread(wait_until, lambda: not process.is_alive)

    asyncio.run(main())
