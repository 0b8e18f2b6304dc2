"""`handcue eval --data`: scores on a user's own recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from handcue.cli.output import print_json, print_table

if TYPE_CHECKING:
    from handcue.detector.options import DetectorOptions
    from handcue.runtime.bundle import Bundle
    from handcue.teaching.taught_set import TaughtSet


def evaluate_own(
    folder: Path,
    source: dict[str, Any],
    fps: float | None,
    bundle: "Bundle",
    taught: "TaughtSet | None",
    listening: "DetectorOptions",
    as_json: bool,
) -> None:
    from handcue.model.datasets.user import counts_of, read_user_recordings
    from handcue.model.scoring.own import OwnScores
    from handcue.teaching.taught_set import listened_for

    recordings = read_user_recordings(folder, source, fps)
    shown, scores = sorted(counts_of(recordings)), OwnScores()
    if not taught:
        asked = {*shown} & {*bundle.manifest.on_request, *bundle.manifest.paired}
        listening = listening.model_copy(update={"also": (*listening.also, *asked)})
    if lacking := set(shown) - set(listened_for(bundle, listening, taught).labels):
        hint = "" if taught else " For a taught set, give --gestures."
        missing = ", ".join(sorted(lacking))
        typer.echo(f"Not in this set, so counted as missed: {missing}.{hint}", err=True)
    for own in recordings:
        scores.add(own, bundle, listening, taught)

    tally = scores.tally
    names = dict.fromkeys([*shown, *(one.label for one in tally.false_positives)])
    labels = {label: scores.figures(label) for label in names}
    rates = {name: value for name, value in tally.figures().items() if name != "delay_frames"}
    overall = scores.figures() | (rates if tally.n_gestures else dict.fromkeys(rates))
    if as_json:
        summary = {"files": len(recordings), "minutes": round(scores.minutes, 2)}
        mistakes = [one._asdict() for one in scores.mistakes]
        print_json(summary | {"overall": overall, "labels": labels, "mistakes": mistakes})
        return
    typer.echo(f"{folder}: {len(recordings)} files, {scores.minutes:.1f} minutes\n")
    columns = [name for name, value in scores.figures().items() if value is not None]
    rows = [
        (label, *(str(counts[name]) for name in columns))
        for label, counts in (*labels.items(), ("all", overall))
    ]
    print_table(("label", *(name.replace("_", " ") for name in columns)), rows)
    if tally.n_gestures:
        found, false = tally.detection_rate, tally.false_positive_score
        typer.echo(f"\nDetection {found:.3f}, false positives {false:.3f}.")
    if scores.mistakes:
        typer.echo()
        rows = [(one.file, one.kind, one.label, f"{one.seconds:.2f}") for one in scores.mistakes]
        print_table(("file", "mistake", "label", "at s"), rows, n_left=3)
