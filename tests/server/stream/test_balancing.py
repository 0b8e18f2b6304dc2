"""Several workers share the streams, whichever of them accepts the connections."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from handcue.synthetic import perform
from tests.support.processes import has_ended, wait_until
from tests.support.servers import (
    END,
    metrics,
    open_socket,
    refusal,
    server_process,
    started,
    until_closed,
    workers_of,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux balances its workers")
N_WORKERS, MOST = 3, 20


@pytest.fixture(scope="module")
def crew(tmp_path_factory):
    path = tmp_path_factory.mktemp("crew") / "log"
    options = "--workers", str(N_WORKERS), "--max-streams", str(MOST)
    with path.open("w") as log, server_process(*options, log=log) as (process, address):

        def wait_for_starts(count):
            wait_until(lambda: path.read_text().count("startup complete") == count, 120)

        wait_for_starts(N_WORKERS)
        yield process, address, wait_for_starts


def shares(process, clients):
    ports = {client.local_address[1] for client in clients}
    return [
        sum(link.raddr.port in ports for link in worker.net_connections() if link.raddr)
        for worker in workers_of(process)
    ]


def crowd(address, count, stack):
    with ThreadPoolExecutor(count) as threads:
        return [*threads.map(lambda _: stack.enter_context(started(address)), range(count))]


def test_a_crowd_is_shared_evenly_and_refused_only_once_all_are_full(crew):
    process, address, _ = crew
    with ExitStack() as stack:
        clients = crowd(address, N_WORKERS * MOST // 2, stack)
        assert shares(process, clients) == [MOST // 2] * N_WORKERS
        clients += crowd(address, N_WORKERS * MOST // 2, stack)
        with open_socket(address) as late:
            assert refusal(late) == ("busy", 1013)
        for client in clients[::7]:
            client.send(json.dumps(perform(["ok"]).frames()))
            client.send(END)
            assert until_closed(client)[0][0]["label"] == "ok"
        assert crowd(address, len(clients[::7]), stack)


def test_a_worker_that_is_killed_is_passed_over_and_its_successor_is_filled(crew):
    process, address, wait_for_starts = crew
    wait_until(lambda: metrics(address)["handcue_streams"] == 0)
    (victim := workers_of(process)[0]).kill()
    wait_until(lambda: has_ended(victim))
    with ExitStack() as stack:
        clients = crowd(address, 8, stack)
        wait_for_starts(N_WORKERS + 1)
        clients += crowd(address, 7, stack)
        assert shares(process, clients) == [5] * N_WORKERS


def test_a_worker_that_hangs_is_passed_over(crew):
    process, address, _ = crew
    (hung := workers_of(process)[0]).suspend()
    try:
        time.sleep(2)
        with ExitStack() as stack:
            assert shares(process, crowd(address, 6, stack))[0] == 0
    finally:
        hung.resume()
