"""Scores a bundle as its users meet it: through a server."""

import json
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handcue.cli import options
from handcue.cli.evaluating_own import evaluate_own
from handcue.cli.output import print_json, print_table
from handcue.cli.recognising import bundle_and_set, bundle_at
from handcue.errors import HandcueError, InputError, validated

if TYPE_CHECKING:
    from handcue.cli.client import Endpoint
    from handcue.detector.options import DetectorOptions
    from handcue.model.datasets.annotated import Annotated as AnnotatedStream
    from handcue.model.scoring.confusion import Scored
    from handcue.model.scoring.evaluation import Outcome

# Each figure's heading and number format.
_COLUMNS = {
    "clips": ("clips", "d"),
    "correct": ("correct", "d"),
    "unnamed": ("no label\ngiven", "d"),
    "accuracy": ("accuracy", ".2%"),
    "gestures": ("gestures", "d"),
    "detection_rate": ("detection", ".3f"),
    "false_positive_score": ("false\npositives", ".3f"),
    "delay_frames": ("delay\nframes", ".1f"),
    "delay_ms": ("delay\nms", "d"),
    "false_alarms_per_minute": ("false alarms\na minute", ".2f"),
}
_DPI = 110


class Split(StrEnum):
    validation = "validation"
    test = "test"


def evaluate(
    bundle: Annotated[
        Path | None, typer.Argument(metavar="[BUNDLE]", help="Default: the shipped model.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="A data set, such as shrec22.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--data", metavar="FOLDER", help="Your own recordings, as for train --data."),
    ] = None,
    gestures: options.Gestures = None,
    split: Annotated[Split, typer.Option(help="Make choices on validation only.")] = Split.test,
    all_labels: Annotated[
        bool, typer.Option("--all-labels", help="Listen for labels the data set lacks, too.")
    ] = False,
    also: options.Also = None,
    sensitivity: options.Sensitivity = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the scores and pictures here.")
    ] = None,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Score a bundle through a real server: streams over its socket, clips by /v1/classify.

    HANDCUE_DATASETS names the folder that holds the data sets. With --data, score a bundle or a
    taught set on your own recordings, and list each miss and false event.
    """
    from handcue.detector.options import DetectorOptions

    if folder and not (dataset or report):
        source = options.source_fields(layout, mirrored, image_size)
        listening = validated(DetectorOptions, options.listening_fields(None, also, sensitivity))
        evaluate_own(
            folder, source, fps, *bundle_and_set(bundle, gestures, store), listening, as_json
        )
        return
    if not dataset or folder or gestures:
        raise typer.BadParameter(
            "Give --dataset NAME (and perhaps --report), or --data FOLDER (and perhaps --gestures)."
        )
    from handcue.cli.client import own_server
    from handcue.model.datasets import catalog
    from handcue.model.datasets.annotated import renamed
    from handcue.model.scoring.classification import ClipEvaluation
    from handcue.model.scoring.evaluation import Evaluation
    from handcue.teaching.taught_set import listened_for

    if report:
        # Before the long part, so that a missing package or a bad folder costs no wait.
        from handcue.model.scoring import pictures

        report.mkdir(parents=True, exist_ok=True)
    data = catalog.dataset(dataset)
    recordings = data.load(split.value)
    if not recordings:
        raise InputError("empty_split", f"The {split} split of {dataset} has no recordings.")
    model = bundle_at(bundle)
    shared = [label for label in data.labels if label in model.manifest.labels]
    if not shared:
        raise InputError("no_labels", f"{model.name} has none of the labels of {dataset}.")
    if lacking := [label for label in data.labels if label not in shared]:
        typer.echo(f"Not in {model.name}, so counted as missed: {', '.join(lacking)}.", err=True)
    listening = validated(
        DetectorOptions, options.listening_fields(None if all_labels else shared, also, sensitivity)
    )
    if names := data.renamed_among(listened_for(model, listening, None).labels):
        recordings = [replace(one, spans=renamed(one.spans, names)) for one in recordings]
    title = f"{model.name} on {dataset} {split}"
    evaluation: Scored
    with own_server(bundle) as endpoint:
        if data.is_trimmed:
            answers = [_answer(endpoint, clip, listening) for clip in _with_progress(recordings)]
            evaluation, size = ClipEvaluation(title, answers), f"{len(answers)} clips"
        else:
            outcomes = [_outcome(endpoint, one, listening) for one in _with_progress(recordings)]
            evaluation = Evaluation(title, outcomes, data.is_hit)
            size = f"{len(outcomes)} streams, {evaluation.minutes:.1f} minutes"
    scores = {"bundle": model.name, "dataset": dataset, "split": split}
    summary = (
        scores
        | listening.model_dump(include={"only", "also", "sensitivity"})
        | evaluation.summary()
    )
    if report:
        (report / "scores.json").write_text(json.dumps(summary, indent=2) + "\n")
        drawn = {"confusion.png": pictures.confusion_picture(evaluation)}
        if isinstance(evaluation, Evaluation):
            drawn["timeline.png"] = pictures.timeline_picture(evaluation)
        for name, picture in drawn.items():
            picture.savefig(report / name, dpi=_DPI)
        typer.echo(f"Wrote scores.json, {', '.join(drawn)} in {report}.", err=True)
    if as_json:
        print_json(summary)
    else:
        typer.echo(f"{title}: {size}\n")
        _print_scores(evaluation)


def _with_progress(recordings: list["AnnotatedStream"]) -> Iterable["AnnotatedStream"]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(
        recordings, "scoring", console=console, transient=True, disable=not console.is_terminal
    )


def _outcome(
    endpoint: "Endpoint", stream: "AnnotatedStream", listening: "DetectorOptions"
) -> "Outcome":
    from handcue.cli.client import stream_events
    from handcue.detector.events import detections
    from handcue.model.scoring.detection import in_frames
    from handcue.model.scoring.evaluation import Outcome

    events = list(stream_events(endpoint, stream.recording, listening))
    for fault in (event for event in events if event.type == "error"):
        typer.echo(f"Warning: stream {stream.name}: {fault.message}", err=True)
    return Outcome(stream, in_frames(detections(events), stream.times_ms))


def _answer(
    endpoint: "Endpoint", clip: "AnnotatedStream", listening: "DetectorOptions"
) -> tuple[str, str | None]:
    """The true label and the one given. A clip that the server refuses is a miss."""
    from handcue.cli.client import classified

    try:
        given = classified(endpoint, clip.recording, listening).label
    except HandcueError as error:
        typer.echo(f"Warning: clip {clip.name}: {error}", err=True)
        given = None
    return clip.spans[0].label, given


def _print_scores(evaluation: "Scored") -> None:
    def cells(label: str | None) -> list[str]:
        return [
            "-" if value is None else format(value, _COLUMNS[name][1])
            for name, value in evaluation.figures(label).items()
        ]

    rows = [["overall", *cells(None)], *([label, *cells(label)] for label in evaluation.labels)]
    print_table(["label", *(_COLUMNS[name][0] for name in evaluation.figures())], rows)

    typer.echo("\nConfusion: a row is the truth, a column the prediction with that row's number.\n")
    names, counts = evaluation.confusion_matrix()
    numbers = [str(number) for number in range(1, len(names) + 1)]
    rows = [
        [f"{number:>2} {name}", *(str(count or ".") for count in row)]
        for number, name, row in zip(numbers, names, counts, strict=True)
    ]
    print_table(["", *numbers], rows)
