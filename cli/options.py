"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handcue.errors import validated

if TYPE_CHECKING:
    from handcue.detector.listening import Listening

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A recording: JSON Lines, JSON or SHREC text.")
]
Layout = Annotated[
    str | None, typer.Option(help="The order and axes of the joints, if the file does not say.")
]
Fps = Annotated[float | None, typer.Option(help="Frames a second, for a file with no timestamps.")]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="LABELS", help="Listen for these only. Repeat it, or use commas."),
]
Sensitivity = Annotated[float, typer.Option(help="0 to 1. Higher fires sooner and more often.")]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A bundle to use in place of the shipped one.")
]
Fast = Annotated[bool, typer.Option("--fast", help="Send frames without waiting for their time.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def listening_for(only: list[str] | None, sensitivity: float) -> "Listening":
    from handcue.detector.listening import Listening

    labels = [label.strip() for group in only for label in group.split(",")] if only else None
    return validated(Listening, {"only": labels, "sensitivity": sensitivity})
