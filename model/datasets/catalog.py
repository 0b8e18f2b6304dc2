"""The data sets by name, each with its labels, its credit and its scoring rule."""

from collections.abc import Callable
from dataclasses import dataclass

from handcue.errors import InputError
from handcue.model.datasets.annotated import Annotated, Split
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
    is_hit: HitRule


DATASETS = {
    "shrec22": Dataset(
        load_shrec22, SHREC22_LABELS, "SHREC'22 (Emporio et al., 2022)", shrec22_hit
    ),
    "shrec21": Dataset(load_shrec21, SHREC21_LABELS, "SHREC'21 (Caputo et al., 2021)", shrec21_hit),
}


def dataset(name: str) -> Dataset:
    if name not in DATASETS:
        raise InputError("unknown_dataset", f"No data set {name!r}; use {', '.join(DATASETS)}.")
    return DATASETS[name]
