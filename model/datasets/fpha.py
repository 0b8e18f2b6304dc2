"""The trimmed clips of the First-Person Hand Action benchmark, for those who hold its licence."""

from functools import cache
from pathlib import Path

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.layouts import Source
from handcue.model.datasets.annotated import Annotated, Span, Split, dataset_folder

# The data's own folder names, its spelling of "envelope" included.
FPHA_LABELS = (
    *("charge_cell_phone", "clean_glasses", "close_juice_bottle", "close_liquid_soap"),
    *("close_milk", "close_peanut_butter", "drink_mug", "flip_pages", "flip_sponge", "give_card"),
    *("give_coin", "handshake", "high_five", "light_candle", "open_juice_bottle", "open_letter"),
    *("open_liquid_soap", "open_milk", "open_peanut_butter", "open_soda_can", "open_wallet"),
    *("pour_juice_bottle", "pour_liquid_soap", "pour_milk", "pour_wine", "prick", "put_salt"),
    *("put_sugar", "put_tea_bag", "read_letter", "receive_coin", "scoop_spoon", "scratch_sponge"),
    *("sprinkle", "squeeze_paper", "squeeze_sponge", "stir", "take_letter_from_enveloppe"),
    *("tear_paper", "toast_wine", "unfold_glasses", "use_calculator", "use_flash", "wash_sponge"),
    "write",
)
# The official split has all six people on both sides; validation takes one's training clips.
VALIDATION_PERSON = "Subject_6"

_ORIGIN = "https://github.com/guiggh/hand_pose_action (a form, for academic use only)"
_TABLE = "data_split_action_recognition.txt"
_POSES = "Hand_pose_annotation_v1"
_FPS = 30
# A row has the wrist, the five finger bases, then the other three joints of each finger.
_CANONICAL_ORDER = [0, 1, 6, 7, 8, 2, 9, 10, 11, 3, 12, 13, 14, 4, 15, 16, 17, 5, 18, 19, 20]
# Millimetres from a camera worn on the shoulder: x to the right, y down, z away from the wearer.
_TO_CANONICAL_METRES = np.array([1, -1, -1]) / 1000


@cache
def load_fpha(split: Split) -> list[Annotated]:
    root = dataset_folder("fpha", _TABLE, _ORIGIN)
    dataset_folder("fpha", _POSES, _ORIGIN)
    clips = []
    for name, label in _listed(root / _TABLE, split):
        joints = _read_joints(root / _POSES / name / "skeleton.txt")
        times_ms = np.arange(len(joints)) * (1000 / _FPS)
        whole = Span(label, 0, len(joints) - 1)
        clips.append(Annotated(name, Source.canonical(), times_ms, joints, (whole,)))
    return clips


def _listed(table: Path, split: Split) -> list[tuple[str, str]]:
    """Names and labels. `Training N` and `Test N` head lines of `person/action/trial number`."""
    listed, is_test = [], False
    for name, *_ in filter(None, map(str.split, table.read_text().splitlines())):
        if name in ("Training", "Test"):
            is_test = name == "Test"
            continue
        person, _, rest = name.partition("/")
        if (label := rest.partition("/")[0]) not in FPHA_LABELS:
            raise InputError("bad_dataset", f"{table} lists {name!r}, which is no action of FPHA.")
        if split == (
            "test" if is_test else "validation" if person == VALIDATION_PERSON else "train"
        ):
            listed.append((name, label))
    return listed


def _read_joints(path: Path) -> Array:
    """Shape (n, 21, 3), canonical. Each row of the file starts with its frame number."""
    try:
        if not (rows := path.read_text().strip().splitlines()):
            raise ValueError("it has no frames")
        joints = np.loadtxt(rows, usecols=range(1, 64), ndmin=2).reshape(-1, 21, 3)
    except (OSError, ValueError) as error:
        raise InputError("bad_dataset", f"Cannot read the hand in {path}: {error}") from None
    return joints[:, _CANONICAL_ORDER] * _TO_CANONICAL_METRES
