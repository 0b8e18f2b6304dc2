"""The data sets by name, each with its labels, its credit and its scoring rule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from handcue.errors import InputError
from handcue.model.datasets.annotated import Annotated, Split
from handcue.model.datasets.shrec17 import SHREC17_28_LABELS, SHREC17_LABELS, load_shrec17
from handcue.model.datasets.shrec_streams import (
    SHREC21_LABELS,
    SHREC22_LABELS,
    load_shrec21,
    load_shrec22,
)
from handcue.model.scoring.detection import HitRule, shrec21_hit, shrec22_hit


@dataclass(frozen=True)
class Dataset:
    load: Callable[[Split], list[Annotated]]
    labels: tuple[str, ...]
    credit: str
    is_hit: HitRule = shrec21_hit
    is_trimmed: bool = False  # each recording is one gesture, to be classified


_SHREC17 = "SHREC'17 (De Smedt et al., 2017)"
DATASETS = {
    "shrec17": Dataset(load_shrec17, SHREC17_LABELS, _SHREC17, is_trimmed=True),
    "shrec17-28": Dataset(
        partial(load_shrec17, by_finger=True), SHREC17_28_LABELS, _SHREC17, is_trimmed=True
    ),
    "shrec22": Dataset(
        load_shrec22, SHREC22_LABELS, "SHREC'22 (Emporio et al., 2022)", shrec22_hit
    ),
    "shrec21": Dataset(load_shrec21, SHREC21_LABELS, "SHREC'21 (Caputo et al., 2021)", shrec21_hit),
}


def dataset(name: str) -> Dataset:
    if name not in DATASETS:
        raise InputError("unknown_dataset", f"No data set {name!r}; use {', '.join(DATASETS)}.")
    return DATASETS[name]
