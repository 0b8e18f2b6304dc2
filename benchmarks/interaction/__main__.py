"""Holding, pinching, pointing and waking, on real hands, through a real server.

python -m benchmarks.interaction [--tuning]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from benchmarks.interaction import holds, pinches, spreading, waking
from handcue.cli.client import own_server, stream_events


def tables(events: Callable, is_tuning: bool) -> Iterator[tuple[str, dict[str, float]]]:
    contests, others = ("train", "train") if is_tuning else ("test", "validation")
    for name, by_joints in product(("shrec22", "shrec21"), (True, False)):
        poses = partial(holds.recorded, name, contests, by_joints)
        timing = "by the joints" if by_joints else "as annotated"
        yield f"Holds, {name}, {timing}", holds.figures(events, poses)
    for name in ("hagrid", "leap_poses"):
        yield f"Holds, {name}", holds.figures(events, partial(holds.staged, name, others))
    yield "Pinches", pinches.pinches(events, others)
    yield "Still hands", pinches.stills(events, others)
    yield "Pointer", pinches.pointing(events, others)
    for name in ("shrec22", "washing", "signs"):
        yield f"Waking, {name}", waking.false_wakes(events, waking.everything(name))
    yield "A second hand", waking.second_hands(events, others)
    yield "Two hands", spreading.spreads(events, others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the training parts")
    is_tuning = parser.parse_args().tuning
    with own_server(None) as server:
        for title, figures in tables(partial(stream_events, server), is_tuning):
            shown = "; ".join(f"{name} {value:.3g}" for name, value in figures.items())
            print(f"{title}: {shown}", flush=True)


if __name__ == "__main__":
    main()
