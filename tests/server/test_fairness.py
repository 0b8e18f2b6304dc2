"""One caller, or a limit of the system, must not hurt the others."""

import asyncio
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, suppress

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from handcue import Library, Recording, Source
from handcue.server.run import background_server
from handcue.server.settings import Settings
from handcue.set_fitter import SetFitter
from handcue.synthetic import perform
from tests.support.processes import has_ended, wait_until
from tests.support.servers import START, open_socket, server_process, workers_of

FRAMES = perform(["swipe_left"]).frames()


def test_clients_of_a_set_that_is_loading_hold_up_nobody_else(tmp_path, monkeypatch):
    store, may_finish = f"sqlite:///{tmp_path}/sets.db", threading.Event()
    with Library(store) as library:
        for name in ("large", "small"):
            library.teach(name, "flick", [Recording.from_frames(Source.canonical(), FRAMES)])
    head_of = SetFitter.head_of

    def slowly(fitter, outline):
        assert outline.name != "large" or may_finish.wait(60)
        return head_of(fitter, outline)

    monkeypatch.setattr(SetFitter, "head_of", slowly)
    lesson = {"layout": "canonical", "examples": [FRAMES]}
    with (
        ThreadPoolExecutor(3) as teachers,
        background_server(Settings(store=store)) as server,
        httpx.Client(base_url=f"{server}/v1", timeout=20) as api,
        ExitStack() as stack,
    ):
        stack.callback(may_finish.set)
        clients = [stack.enter_context(open_socket(server)) for _ in range(60)]
        for client in clients:
            client.send(json.dumps(json.loads(START) | {"gestures": "large"}))
        lessons = [teachers.submit(api.post, "/sets/large/gestures/b", json=lesson) for _ in "abc"]
        for gestures, label in (("default", "swipe_left"), ("small", "flick")):
            clip = {"layout": "canonical", "frames": FRAMES, "gestures": gestures}
            assert api.post("/classify", json=clip).json()["label"] == label
        assert api.post("/sets/small/gestures/other", json=lesson).is_success
        assert len(api.get("/sets").json()["sets"]) == 3
        may_finish.set()
        assert {json.loads(client.recv(20))["type"] for client in clients} == {"ready"}
        assert all(one.result().is_success for one in lessons)


@pytest.mark.parametrize(("hard", "n_taken"), [(4096, 300), (256, 192)])
def test_a_low_limit_on_open_files_is_raised_or_else_streams_past_it_hear_busy(hard, n_taken):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))

    async def first_answer(address, stack):
        client = await stack.enter_async_context(connect(f"ws://{address}/v1/stream", proxy=None))
        # A full server has closed already.
        with suppress(ConnectionClosed):
            await client.send(START)
        answer = json.loads(await client.recv())
        return answer.get("code", answer["type"])

    async def crowd(address):
        async with AsyncExitStack() as stack:
            return await asyncio.gather(*(first_answer(address, stack) for _ in range(300)))

    with server_process(preexec_fn=limit) as (_, address):
        assert Counter(asyncio.run(crowd(address))) == Counter(ready=n_taken, busy=300 - n_taken)
        assert httpx.get(f"http://{address}/v1/sets").is_success


def test_workers_end_when_their_parent_is_killed():
    with server_process("--workers", "2") as (process, address):
        workers = workers_of(process)
        assert len(workers) == 2
        process.kill()
        try:
            wait_until(lambda: all(map(has_ended, workers)))
        finally:
            for worker in workers:
                if not has_ended(worker):
                    worker.kill()
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"http://{address}/healthz")
