"""How the shipped thresholds were chosen: each one's effect on the people who were left out.

python -m benchmarks.accuracy.operating_point runs/default-left-out [NAME=VALUE[,NAME=VALUE] ...]

Each argument is a row, with those thresholds changed. No test split plays a part.
"""

import argparse
from dataclasses import replace
from functools import cache, partial

import torch

from benchmarks.accuracy import strangers
from benchmarks.accuracy.rules import shown
from handcue.classification import Classification
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import dataset
from handcue.model.scoring.in_process import scored
from handcue.model.training.stream.thresholds import Remembering, as_others_might
from handcue.offline import events_of
from handcue.runtime.bundle import Bundle

NEIGHBOURS = (
    *("floor=0.75", "floor=0.85", "patience=0.03", "patience=0.09", "critical=0.5"),
    *("closing_steps=2", "late_lead=0.15", "steady_score=0.5", "steady_score=1", "steady_ms=500"),
    "stroke_pace=0",
)


@cache
def varied_streams() -> list[Annotated]:
    """The left-out person of SHREC'22 is one, and too easy to tell thresholds apart."""
    torch.manual_seed(0)
    return as_others_might(dataset("shrec22-c").load("validation"))


def row(bundle: Bundle) -> str:
    cells = [
        f"{name} {shown(scored(bundle, data, data.load('validation'), all_labels=True))}"
        for name in ("shrec22-c", "shrec21", "webcam")
        for data in [dataset(name)]
    ]
    varied = scored(bundle, dataset("shrec22-c"), varied_streams(), all_labels=True)
    cells.append(f"shrec22-c varied {shown(varied)}")
    model = strangers.Model(partial(events_of, bundle), lambda *_: Classification(None, 0, {}))
    for title, figures in strangers.tables(model):
        values = [f"{value:.3g}" for name, value in figures.items() if name in strangers.OF_STREAMS]
        cells.append(f"{title} {' / '.join(values)}")
    return "; ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("changes", nargs="*", default=NEIGHBOURS)
    options = parser.parse_args()
    bundle = Bundle.load(options.bundle)
    bundle = replace(
        bundle, graphs={**bundle.graphs, "stream": Remembering(bundle.graphs["stream"])}
    )
    print(f"As it is: {row(bundle)}", flush=True)
    for change in options.changes:
        pairs = (one.partition("=")[::2] for one in change.split(","))
        changed = bundle.with_thresholds(**{name: float(value) for name, value in pairs})
        print(f"{change}: {row(changed)}", flush=True)


if __name__ == "__main__":
    main()
