"""The commands that give the REST answers for a file, with no server."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from handcue.cli import options
from handcue.cli.output import print_json, print_table, seconds

if TYPE_CHECKING:
    from handcue.runtime.bundle import Bundle
    from handcue.teaching.taught_set import TaughtSet

_RANKS_SHOWN = 5


def bundle_and_set(
    model: Path | None, gestures: str | None, store: str | None
) -> tuple["Bundle", "TaughtSet | None"]:
    from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle

    bundle = Bundle.load(model or DEFAULT_BUNDLE)
    if gestures is None or gestures == bundle.name:
        return bundle, None
    from handcue.library import Library

    with Library(store, bundle) as library:
        return bundle, library[gestures]


def classify(
    file: options.File,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    only: options.Only = None,
    also: options.Also = None,
    sensitivity: options.Sensitivity = 0.5,
    model: options.Model = None,
    gestures: options.Gestures = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Name the one gesture in a trimmed clip."""
    from handcue.classification import classify
    from handcue.recordings.reader import read_recording

    listening = options.detector_options(only, also, sensitivity)
    recording = read_recording(file, options.source_fields(layout, mirrored, image_size), fps)
    bundle, taught = bundle_and_set(model, gestures, store)
    answer = classify(bundle, recording, listening, taught)
    if as_json:
        print_json(asdict(answer))
        return
    typer.echo(f"{answer.label or 'No gesture'} (confidence {answer.confidence:.2f})\n")
    best = list(answer.scores.items())[:_RANKS_SHOWN]
    print_table(("label", "score"), [(label, f"{score:.3f}") for label, score in best])


def detect(
    file: options.File,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    only: options.Only = None,
    also: options.Also = None,
    sensitivity: options.Sensitivity = 0.5,
    model: options.Model = None,
    gestures: options.Gestures = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """List the gestures in a recording."""
    from handcue.offline import detect
    from handcue.recordings.reader import read_recording

    listening = options.detector_options(only, also, sensitivity)
    recording = read_recording(file, options.source_fields(layout, mirrored, image_size), fps)
    bundle, taught = bundle_and_set(model, gestures, store)
    detections = detect(bundle, recording, listening, taught)
    if as_json:
        print_json({"gestures": [asdict(found) for found in detections]})
    elif detections:
        origin_ms = next(recording.frames())["t"]
        rows = [
            (
                found.label,
                found.side,
                *(seconds(t, origin_ms) for t in (found.start, found.end, found.t)),
                f"{found.confidence:.2f}",
            )
            for found in detections
        ]
        print_table(("label", "hand", "start s", "end s", "fired s", "confidence"), rows, n_left=2)
    else:
        typer.echo("No gestures.")
