"""Scores a bundle as its users meet it: through a socket."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handcue.cli import options
from handcue.cli.output import print_json, print_table
from handcue.errors import InputError

if TYPE_CHECKING:
    from handcue.detector.listening import Listening
    from handcue.model.datasets.annotated import Annotated as AnnotatedStream
    from handcue.model.scoring.evaluation import Evaluation, Outcome

# Each figure's heading and number format.
_COLUMNS = {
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
    dataset: Annotated[str, typer.Option(metavar="NAME", help="A data set, such as shrec22.")],
    bundle: Annotated[
        Path | None, typer.Argument(metavar="[BUNDLE]", help="Default: the shipped model.")
    ] = None,
    split: Annotated[Split, typer.Option(help="Make choices on validation only.")] = Split.test,
    all_labels: Annotated[
        bool, typer.Option("--all-labels", help="Listen for labels the data set lacks, too.")
    ] = False,
    sensitivity: options.Sensitivity = 0.5,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the scores and two pictures here.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score a bundle on a data set, through a real socket.

    HANDCUE_DATASETS names the folder that holds the data sets.
    """
    from handcue.model.datasets import catalog
    from handcue.model.scoring.evaluation import Evaluation
    from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle

    if report:
        # Before the long part, so that a missing package or a bad folder costs no wait.
        from handcue.model.scoring import pictures

        report.mkdir(parents=True, exist_ok=True)
    data = catalog.dataset(dataset)
    if data.is_trimmed:
        raise InputError("clips_only", f"eval scores streams, and {dataset} holds trimmed clips.")
    model = Bundle.load(bundle or DEFAULT_BUNDLE)
    shared = [label for label in data.labels if label in model.manifest.labels]
    if not shared:
        raise InputError("no_labels", f"{model.name} has none of the labels of {dataset}.")
    if lacking := [label for label in data.labels if label not in shared]:
        typer.echo(f"Not in {model.name}, so counted as missed: {', '.join(lacking)}.", err=True)
    listening = options.listening_for(None if all_labels else shared, sensitivity)
    outcomes = _outcomes(bundle, data.load(split.value), listening)
    evaluation = Evaluation(f"{model.name} on {dataset} {split}", outcomes, data.is_hit)
    scores = {"bundle": model.name, "dataset": dataset, "split": split}
    summary = scores | listening.model_dump() | evaluation.summary()
    if report:
        (report / "scores.json").write_text(json.dumps(summary, indent=2) + "\n")
        pictures.confusion_picture(evaluation).savefig(report / "confusion.png", dpi=_DPI)
        pictures.timeline_picture(evaluation).savefig(report / "timeline.png", dpi=_DPI)
        typer.echo(f"Wrote scores.json, confusion.png and timeline.png in {report}.", err=True)
    if as_json:
        print_json(summary)
    else:
        _print_scores(evaluation)


def _outcomes(
    bundle: Path | None, streams: list["AnnotatedStream"], listening: "Listening"
) -> list["Outcome"]:
    from rich.console import Console
    from rich.progress import track

    from handcue.cli.client import own_server, stream_events
    from handcue.detector.events import detections
    from handcue.model.scoring.detection import in_frames
    from handcue.model.scoring.evaluation import Outcome

    console = Console(stderr=True)
    outcomes = []
    with own_server(bundle) as endpoint:
        for stream in track(
            streams, "streaming", console=console, transient=True, disable=not console.is_terminal
        ):
            events = list(stream_events(endpoint, stream.recording, listening))
            for fault in (event for event in events if event.type == "error"):
                typer.echo(f"Warning: stream {stream.name}: {fault.message}", err=True)
            outcomes.append(Outcome(stream, in_frames(detections(events), stream.times_ms)))
    return outcomes


def _print_scores(evaluation: "Evaluation") -> None:
    def cells(label: str | None) -> list[str]:
        figures = evaluation.figures(label)
        return [
            "-" if figures[name] is None else format(figures[name], spec)
            for name, (_, spec) in _COLUMNS.items()
        ]

    size = f"{len(evaluation.outcomes)} streams, {evaluation.minutes:.1f} minutes"
    typer.echo(f"{evaluation.title}: {size}\n")
    rows = [["overall", *cells(None)], *([label, *cells(label)] for label in evaluation.labels)]
    print_table(["label", *(heading for heading, _ in _COLUMNS.values())], rows)

    typer.echo("\nConfusion: a row is the truth, a column the prediction with that row's number.\n")
    names, counts = evaluation.confusion_matrix()
    numbers = [str(number) for number in range(1, len(names) + 1)]
    rows = [
        [f"{number:>2} {name}", *(str(count or ".") for count in row)]
        for number, name, row in zip(numbers, names, counts, strict=True)
    ]
    print_table(["", *numbers], rows)
