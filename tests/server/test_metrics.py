import json
from contextlib import ExitStack

from handcue.server.run import background_server
from handcue.synthetic import perform
from tests.support.processes import wait_until
from tests.support.servers import END, metrics, server_process, started, until_closed, workers_of

FRAMES = list(perform(["swipe_left"]).frames())


def test_metrics_count_what_a_stream_did():
    with background_server() as url, started(url) as client:
        client.send(json.dumps([FRAMES[0], *FRAMES]))
        client.send("not a frame")
        wait_until(lambda: metrics(url)["handcue_skipped_frames_total"] == 2)
        assert metrics(url)["handcue_streams"] == 1
        client.send(END)
        assert until_closed(client)[0][-1]["skipped"] == 2
        found = metrics(url)
    assert (found["handcue_streams"], found["handcue_skipped_frames_total"]) == (0, 2)
    assert found["handcue_frames_total"] == found["handcue_batch_size_sum"] == len(FRAMES) + 1
    assert found["handcue_events_total gesture"] == found["handcue_events_total gesture_end"] == 1
    assert found["handcue_latency_seconds_count"] == found["handcue_batch_size_count"]
    assert 0 < found["handcue_latency_seconds_sum"] < 10


def test_workers_report_as_one_even_after_one_is_killed():
    with server_process("--workers", "2") as (process, address), ExitStack() as stack:
        first, second = workers_of(process)
        # While one worker is suspended, the other has to take the stream.
        for resting in (first, second):
            resting.suspend()
            try:
                client = stack.enter_context(started(address, open_timeout=25))
            finally:
                resting.resume()
            client.send(json.dumps(FRAMES))
        wait_until(lambda: metrics(address)["handcue_frames_total"] == 2 * len(FRAMES))
        assert {metrics(address)["handcue_streams"] for _ in range(10)} == {2}
        first.kill()
        # One that dies while its parent pings it is reaped only when that ping times out.
        wait_until(lambda: not first.is_running(), 90)
        found = metrics(address)
        assert (found["handcue_streams"], found["handcue_frames_total"]) == (1, 2 * len(FRAMES))
