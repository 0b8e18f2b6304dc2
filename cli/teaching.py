"""The commands that teach gestures and manage the sets. A server on the same store follows."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handcue.cli import options
from handcue.cli.output import print_json, print_table
from handcue.cli.recognising import bundle_at
from handcue.errors import InputError
from handcue.files import written_whole

if TYPE_CHECKING:
    from handcue.library import Library

SetName = Annotated[str, typer.Argument(metavar="SET")]


def _library(store: str | None, model: Path | None = None) -> "Library":
    from handcue.library import Library

    return Library(store, bundle_at(model))


def teach(
    name: SetName,
    label: Annotated[str | None, typer.Argument(metavar="[LABEL]")] = None,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Recordings, one performance in each."),
    ] = None,
    data: options.Data = None,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
    model: options.Model = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Add examples of a gesture, or with --data of several, creating set and labels.

    The label `none` teaches movement to ignore.
    """
    from handcue.model.datasets.user import read_user_recordings
    from handcue.model.datasets.user_examples import UserExample, examples_by_label
    from handcue.recordings.reader import read_recording
    from handcue.teaching.refusals import ExampleError

    source = options.source_fields(layout, mirrored, image_size)
    if data and label is None:
        examples = examples_by_label(read_user_recordings(data, source, fps))
    elif label is not None and files and not data:
        examples = {label: [UserExample(str(x), read_recording(x, source, fps)) for x in files]}
    else:
        raise typer.BadParameter("Give a LABEL and its FILEs, or else --data FOLDER.")
    with _library(store, model) as library:
        try:
            recordings = {key: [one.recording for one in some] for key, some in examples.items()}
            reports = library.teach_many(name, recordings)
        except ExampleError as error:
            origin = [one.origin for some in examples.values() for one in some][error.index]
            raise InputError(error.code, f"{origin}: {error.reason}") from None
    if as_json:
        print_json({"labels": [*map(asdict, reports)]} if data else asdict(reports[0]))
        return
    for taught in reports:
        kind = f"two-handed {taught.kind}" if taught.hands > 1 else taught.kind
        typer.echo(
            f"Taught {taught.label} to {taught.set} ({kind}). "
            f"Examples: {taught.examples}. Separation: {taught.separation:.2f}."
        )
        for advice in taught.advice:
            typer.echo(advice)


def list_sets(store: options.Store = None, as_json: options.Json = False) -> None:
    """List the taught sets, their labels and their examples' ids."""
    with _library(store) as library:
        outlines = list(library.outlines.values())
    if as_json:
        print_json({"sets": [asdict(outline) for outline in outlines]})
        return
    rows = []
    for outline in outlines:
        labels = dict.fromkeys(outline.include, "included")
        labels |= {label: " ".join(ids) for label, ids in outline.examples.items()}
        rows += [(outline.name, *pair) for pair in labels.items() or [("", "")]]
    print_table(("set", "label", "examples"), rows, n_left=3)


def include(
    name: SetName,
    labels: Annotated[list[str] | None, typer.Argument(metavar="[LABEL...]")] = None,
    model: options.Model = None,
    store: options.Store = None,
) -> None:
    """Choose which labels of `default`, or of --model, a set has beside its own."""
    with _library(store, model) as library:
        library.include(name, labels or [])


def export(
    name: SetName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Must not exist yet.")],
    store: options.Store = None,
) -> None:
    """Write a set and its examples to one file."""
    if file.exists():
        raise InputError("exists", f"{file} exists. Delete it, or choose another name.")
    with _library(store) as library:
        contents = library.export(name)
    with written_whole(file) as out:
        out.write(contents)


def import_(
    name: SetName,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the set.")] = False,
    model: options.Model = None,
    store: options.Store = None,
) -> None:
    """Make a set from an exported file."""
    with _library(store, model) as library:
        library.import_(name, file.read_bytes(), replace)


def delete(
    name: SetName,
    label: Annotated[str | None, typer.Argument(metavar="[LABEL]")] = None,
    example: Annotated[str | None, typer.Argument(metavar="[EXAMPLE]")] = None,
    store: options.Store = None,
) -> None:
    """Remove a set, a label or an example."""
    with _library(store) as library:
        library.delete(name, label, example)
