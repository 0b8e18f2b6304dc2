"""The commands that give the REST answers for a file, with no server."""

from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from handcue.cli import options
from handcue.cli.output import print_json, print_table, seconds
from handcue.errors import validated

if TYPE_CHECKING:
    from handcue.runtime.bundle import Bundle
    from handcue.teaching.taught_set import TaughtSet

_RANKS_SHOWN = 5


def bundle_and_set(
    model: Path | None, gestures: str | None, store: str | None
) -> tuple["Bundle", "TaughtSet | None"]:
    bundle = bundle_at(model)
    return bundle, taught_set(bundle, store, gestures)


def bundle_at(model: Path | None) -> "Bundle":
    from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle

    return Bundle.load(model or DEFAULT_BUNDLE)


def taught_set(bundle: "Bundle", store: str | None, name: str | None) -> "TaughtSet | None":
    if name is None or name in ("default", bundle.name):
        return None
    from handcue.library import Library

    with Library(store, bundle) as library:
        return library[name]


@options.with_listening
def classify(
    file: options.File,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
    *,
    listening: options.Listening,
    model: options.Model = None,
    gestures: options.Gestures = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Name the one gesture in a trimmed clip."""
    from handcue.classification import classify
    from handcue.recordings.reader import read_recording
    from handcue.selection import Selection

    selection = validated(Selection, listening)
    recording = read_recording(file, options.source_fields(layout, mirrored, image_size), fps)
    bundle, taught = bundle_and_set(model, gestures, store)
    answer = classify(bundle, recording, selection, taught)
    if as_json:
        print_json(asdict(answer))
        return
    typer.echo(f"{answer.label or 'No gesture'} (confidence {answer.confidence:.2f})\n")
    best = list(answer.scores.items())[:_RANKS_SHOWN]
    print_table(("label", "score"), [(label, f"{score:.3f}") for label, score in best])


@options.with_listening
def detect(
    file: options.File,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
    *,
    listening: options.Listening,
    model: options.Model = None,
    gestures: options.Gestures = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """List the gestures in a recording, with its own options unless others are given."""
    from handcue.detector.events import detections
    from handcue.offline import Part, played
    from handcue.recordings.reader import read_recording
    from handcue.selection import passages

    recording = read_recording(file, options.source_fields(layout, mirrored, image_size), fps)
    bundle = bundle_at(model)
    set_named = cache(partial(taught_set, bundle, store))
    given = {**listening, "updates": False} | ({"gestures": gestures} if gestures else {})
    parts = [Part(at, own, set_named(own.gestures)) for at, own in passages(recording, given)]
    gestures_found = detections(played(bundle, recording, parts))
    if as_json:
        print_json({"gestures": [asdict(found) for found in gestures_found]})
    elif gestures_found:
        origin_ms = next(recording.frames())["t"]
        rows = [
            (
                found.label,
                found.side,
                *(seconds(t, origin_ms) for t in (found.start, found.end, found.t)),
                f"{found.confidence:.2f}",
            )
            for found in gestures_found
        ]
        print_table(("label", "hand", "start s", "end s", "fired s", "confidence"), rows, n_left=2)
    else:
        typer.echo("No gestures.")
