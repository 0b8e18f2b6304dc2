"""Options that several commands share."""

import os
import re
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from handcue.errors import InputError

_HAND_MODEL = "HANDCUE_HAND_MODEL"

Listening = Mapping[str, Any]
File = Annotated[Path, typer.Argument(metavar="FILE", help="JSON, a table, .npy, or a video.")]
Layout = Annotated[
    str | None, typer.Option(help="The order and axes of the joints, if the file does not say.")
]
Mirrored = Annotated[
    bool | None,
    typer.Option(
        "--mirrored/--no-mirrored", help="For mediapipe or a video: whether it is a mirror image."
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
Sensitivity = Annotated[
    list[str] | None,
    typer.Option(
        metavar="N", help="0 to 1, or by label, as ok=0.7. Higher fires sooner. Default: 0.5."
    ),
]
HoldMs = Annotated[
    list[str] | None,
    typer.Option(metavar="MS", help="Held labels fire once held so long. Or by label, as ok=1000."),
]
CooldownMs = Annotated[
    float | None, typer.Option(metavar="MS", help="After a gesture, no other fires for so long.")
]
Engage = Annotated[
    str | None, typer.Option(metavar="LABEL", help="Nothing fires until a hand makes this gesture.")
]
IdleMs = Annotated[
    float | None,
    typer.Option(metavar="MS", help="With --engage: sleep after so long idle. Default: 10000."),
]
Updates = Annotated[
    bool, typer.Option("--updates", help="With --json, also print hand and pair events.")
]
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
Key = Annotated[
    str | None, typer.Option(envvar="HANDCUE_API_KEY", help="The server's key, if it has one.")
]


def _use_hand_model(context: typer.Context, path: Path | None) -> Path | None:
    """By way of its variable, so that it reaches every file that the command reads."""
    if path:
        usual, os.environ[_HAND_MODEL] = os.environ.get(_HAND_MODEL, ""), str(path)
        context.call_on_close(lambda: os.environ.update({_HAND_MODEL: usual}))
    return path


HandModel = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        callback=_use_hand_model,
        help="For video: MediaPipe's hand model, if it is not to be fetched.",
    ),
]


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


def listening_fields(
    only: Only = None,
    also: Also = None,
    sensitivity: Sensitivity = None,
    hold_ms: HoldMs = None,
    cooldown_ms: CooldownMs = None,
    engage: Engage = None,
    idle_ms: IdleMs = None,
) -> dict[str, Any]:
    """The options that were given, as the protocol has them."""
    from handcue.detector.options import from_text

    texts = {"only": only, "also": also, "sensitivity": sensitivity, "hold_ms": hold_ms}
    fields = {name: from_text(name, ",".join(given)) for name, given in texts.items() if given}
    if cooldown_ms is not None:
        fields["cooldown_ms"] = cooldown_ms
    if engage is not None:
        fields["engage"] = from_text("engage", engage)
    if idle_ms is not None:
        if not isinstance(fields.get("engage"), dict):
            raise InputError("bad_option", "--idle-ms goes with --engage LABEL.")
        fields["engage"]["idle_ms"] = idle_ms
    return fields


def with_listening(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `listening_fields`, in place of its parameter `listening`."""
    added, parameters = signature(listening_fields).parameters, list[Parameter]()
    for name, parameter in signature(command).parameters.items():
        parameters += added.values() if name == "listening" else [parameter]

    @wraps(command)
    def run(**given: Any) -> None:
        listening = listening_fields(**{name: given.pop(name) for name in added})
        command(**given, listening=listening)

    vars(run)["__signature__"] = Signature([x.replace(kind=x.KEYWORD_ONLY) for x in parameters])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def labels(groups: list[str] | None) -> list[str]:
    return [label.strip() for group in groups or () for label in group.split(",")]
