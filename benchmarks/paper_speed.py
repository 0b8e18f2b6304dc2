"""CPU time of the papers' bundles on one thread: a gesture, a 10-frame clip, and a TDN pair.

python benchmarks/paper_speed.py
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from timeit import Timer

import numpy as np

from handcue.detector.classify import classify
from handcue.detector.listening import Listening
from handcue.model.datasets.shrec17 import load_shrec17
from handcue.runtime.bundle import Bundle

MODELS = Path(__file__).parent / "models"
N_CALLS = 100


def report(name: str, calls: list[Callable[[], object]]) -> None:
    calls[0]()
    times = [Timer(call, timer=time.process_time).timeit(1) for call in calls]
    print(f"{name}: {1000 * median(times):.3f} ms")


def main() -> None:
    gestures = load_shrec17("test")[:N_CALLS]
    for name in ("fg2019-14", "fg2021-14", "fg2021-28"):
        bundle = Bundle.load(MODELS / name)
        calls = [partial(classify, bundle, one.recording, Listening()) for one in gestures]
        report(f"{name}, a gesture", [*calls])

    graphs = Bundle.load(MODELS / "fg2021-online").graphs
    steps = [
        {"joints": one.joints[None, None, :11, 1:].astype(np.float32)}
        for one in gestures
        if len(one.joints) >= 11
    ]
    report("fg2021-online, a clip", [partial(graphs["stream"].run, step) for step in steps])
    head1, head2 = (graphs["stream"].run(step)[1][0] for step in steps[:2])
    pair = {"head1": head1, "head2": head2, "gap": np.ones(1, np.float32)}
    report("fg2021-online, a TDN pair", [partial(graphs["tdn"].run, pair)] * N_CALLS)


if __name__ == "__main__":
    main()
