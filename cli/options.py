"""Options that several commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handcue.errors import InputError, validated

if TYPE_CHECKING:
    from handcue.detector.options import DetectorOptions

File = Annotated[Path, typer.Argument(metavar="FILE", help="A recording: JSON, a table, or .npy.")]
Layout = Annotated[
    str | None, typer.Option(help="The order and axes of the joints, if the file does not say.")
]
Mirrored = Annotated[
    bool | None,
    typer.Option(
        "--mirrored/--no-mirrored", help="For mediapipe: whether the tracker saw a mirror image."
    ),
]
ImageSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="For mediapipe: the image's size, as 1280x720.")
]
Fps = Annotated[float | None, typer.Option(help="Frames a second, for a file with no timestamps.")]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="LABELS", help="Listen for these only. Repeat it, or use commas."),
]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="LABELS", help="Listen for these too, such as fist or open_palm."),
]
Sensitivity = Annotated[float, typer.Option(help="0 to 1. Higher fires sooner and more often.")]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A bundle to use in place of the shipped one.")
]
Store = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="The database of taught sets. Default: HANDCUE_STORE, or a file in your data folder.",
    ),
]
Gestures = Annotated[str | None, typer.Option(metavar="SET", help="A taught set to listen for.")]
Data = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="A folder of clips for each label, or one with spans.csv."),
]
Fast = Annotated[bool, typer.Option("--fast", help="Send frames without waiting for their time.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def source_fields(
    layout: str | None, mirrored: bool | None, image_size: str | None
) -> dict[str, Any]:
    """None stands for an option left out, which the file may supply."""
    size = None
    if image_size is not None:
        if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", image_size)):
            raise InputError("bad_option", "--image-size is a width and a height, as 1280x720.")
        size = tuple(map(float, match.groups()))
    return {"layout": layout, "mirrored": mirrored, "image_size": size}


def detector_options(
    only: list[str] | None, also: list[str] | None, sensitivity: float
) -> "DetectorOptions":
    from handcue.detector.options import DetectorOptions

    fields = {"only": labels(only) or None, "also": labels(also), "sensitivity": sensitivity}
    return validated(DetectorOptions, fields)


def labels(groups: list[str] | None) -> list[str]:
    return [label.strip() for group in groups or () for label in group.split(",")]
