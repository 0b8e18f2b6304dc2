"""The commands that need torch: recipe to checkpoint, and checkpoint to bundle."""

import json
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from handcue.cli import options
from handcue.cli.output import print_table
from handcue.errors import InputError


def train(
    recipe: Annotated[
        str | None, typer.Argument(metavar="[RECIPE]", help="Leave it out to list the recipes.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Your own recordings, in place of a recipe."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The checkpoint (runs/RECIPE.pt). For default or --data, the bundle (runs/NAME).",
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's.")] = None,
    steps: Annotated[int | None, typer.Option(help="In place of the recipe's.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=JSON", help="Change a setting, as network.width=64."),
    ] = None,
    device: Annotated[str, typer.Option(help="A torch device, such as cuda.")] = "cpu",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="BUNDLE", help="With --data: start from these weights."),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="LABELS", help="With --data: shipped labels to keep beside yours."),
    ] = None,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
) -> None:
    """Train a recipe to a checkpoint, or `default` or your own recordings to a bundle."""
    from handcue.model.training import trainer
    from handcue.model.training.bundles import BUNDLES
    from handcue.model.training.recipes import RECIPES, recipe_named

    settings = dict(map(_setting, changes or ()))
    settings |= {name: v for name, v in {"seed": seed, "steps": steps}.items() if v is not None}
    source = options.source_fields(layout, mirrored, image_size)
    if data is not None:
        if recipe or resume:
            raise InputError("bad_option", "--data takes neither a recipe nor --resume.")
        _check_device(device)
        bundle = out or Path("runs", data.resolve().name)
        _train_own(data, source, fps, start, options.labels(include), settings, device, bundle)
        return
    if any(value is not None for value in (start, include or None, fps, *source.values())):
        raise InputError(
            "bad_option", "--from, --include, --fps and the layout's options go with --data."
        )
    if recipe is None:
        rows = [
            *((name, "its recipes below, to a bundle", "") for name in BUNDLES),
            *(
                (name, ", ".join(known.model_dump().get("data", ())), str(known.steps))
                for name, known in RECIPES.items()
            ),
        ]
        print_table(("recipe", "data", "steps"), rows, n_left=2)
        return
    if recipe in BUNDLES:
        _check_device(device)
        _train_bundle(recipe, settings, device, out or Path("runs", recipe))
        return
    chosen = recipe_named(recipe, settings)
    _check_device(device)
    path = out or Path("runs", f"{recipe}.pt")
    manifest = trainer.train(chosen, path, device, resume).manifest
    if manifest and manifest.scores:
        print_table(("validation", ""), [(name, f"{v:g}") for name, v in manifest.scores.items()])
    command = shlex.join(
        ["handcue", "export", str(path), "--out", f"{path.with_suffix('')}-bundle"]
    )
    typer.echo(f"Saved {path}. Next: {command}")


def _train_bundle(name: str, settings: dict[str, Any], device: str, out: Path) -> None:
    from handcue.exporters.bundle import check_replaceable, export_bundle
    from handcue.model.training.bundles import train_parts

    check_replaceable(out)
    stem = Path("runs", out.resolve().name)
    checkpoints = train_parts(name, settings, stem, device)
    export_bundle(checkpoints, out)
    if all(one.judged_weights for one in checkpoints):
        judged = [replace(one, best_weights=one.judged_weights) for one in checkpoints]
        export_bundle(judged, left_out := stem.with_name(f"{stem.name}-left-out"))
        typer.echo(f"Saved {left_out}, as it was before the validation people joined.")
    typer.echo(f"Saved {out}. Next: handcue eval {shlex.quote(str(out))} --dataset shrec22")


def _train_own(
    folder: Path,
    source: dict[str, Any],
    fps: float | None,
    start: Path | None,
    include: list[str],
    settings: dict[str, Any],
    device: str,
    out: Path,
) -> None:
    from handcue.exporters.bundle import check_replaceable, export_bundle
    from handcue.model.datasets.user import load_user_data
    from handcue.model.training import trainer
    from handcue.model.training.finetune.report import REPORT_FILE, report
    from handcue.model.training.finetune.task import finetune_recipe
    from handcue.model.training.finetune.weights import Start
    from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle

    check_replaceable(out)
    data = load_user_data(folder, source, fps)
    recipe = finetune_recipe(data, Start.load(start or DEFAULT_BUNDLE), settings, include)
    people = ", ".join(data.people_held_out)
    typer.echo(
        f"Learning {', '.join(data.labels)} from {len(data.train)} files. Checking on "
        f"{len(data.validation)} others, {f'those of {people}' if people else 'drawn at random'}."
    )
    with tempfile.TemporaryDirectory() as scratch:
        export_bundle([trainer.train(recipe, Path(scratch, "own.pt"), device)], out)
    figures = report(Bundle.load(out), data)
    text = json.dumps(figures, indent=2, ensure_ascii=False)
    (out / REPORT_FILE).write_text(text + "\n", encoding="utf-8")
    _print_report(figures)
    typer.echo(f"Saved {out / REPORT_FILE}. Next: handcue serve --model {shlex.quote(str(out))}")


def _print_report(figures: dict[str, Any]) -> None:
    columns = ["trained_on", "checked_on", "detected", "false_positives", "classified"]
    columns = [name for name in columns if figures["overall"][name] is not None]
    kinds = {True: "pose", False: "movement", None: ""}
    rows = [
        (label, kinds[counts.get("held")], *(str(counts[name]) for name in columns))
        for label, counts in (*figures["labels"].items(), ("all", figures["overall"]))
    ]
    print_table(("label", "kind", *(name.replace("_", " ") for name in columns)), rows, n_left=2)
    rate = figures["synthetic_false_alarms_per_minute"]
    typer.echo(f"False alarms a minute on a synthetic hand that makes no gesture: {rate:g}")
    if undetected := figures["undetected"]:
        typer.echo(
            f"Warning: {', '.join(undetected)} never fired in the recordings that were held out. "
            "Record more, or raise --steps.",
            err=True,
        )


def export(
    checkpoints: Annotated[
        list[Path], typer.Argument(metavar="CHECKPOINT...", help="From `handcue train`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The bundle's folder.")],
) -> None:
    """Write a bundle, if ONNX and torch agree on it."""
    from handcue.exporters.bundle import export_bundle
    from handcue.model.training.recipes import load_checkpoint

    differences = export_bundle([load_checkpoint(path) for path in checkpoints], out)
    rows = [(f"{name}.onnx", f"{difference:.1e}") for name, difference in differences.items()]
    print_table(("graph", "largest difference from torch"), rows)
    typer.echo(f"Saved {out}. Next: handcue serve --model {shlex.quote(str(out))}")


def _setting(change: str) -> tuple[str, Any]:
    key, _, value = change.partition("=")
    try:
        return key, json.loads(value)
    except ValueError:
        raise InputError(
            "bad_option", f"--set takes KEY=JSON, such as batch_size=16, not {change!r}."
        ) from None


def _check_device(device: str) -> None:
    import torch

    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError("bad_option", f"Cannot use the device {device!r}: {reason}") from None
