"""The commands that need torch: recipe to checkpoint, and checkpoint to bundle."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from handcue.cli.output import print_table
from handcue.errors import InputError


def train(
    recipe: Annotated[
        str | None, typer.Argument(metavar="[RECIPE]", help="Leave it out to list the recipes.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The checkpoint. Default: runs/RECIPE.pt.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the recipe's.")] = None,
    steps: Annotated[int | None, typer.Option(help="In place of the recipe's.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=JSON", help="Change a setting, as network.width=64."),
    ] = None,
    device: Annotated[str, typer.Option(help="A torch device, such as cuda.")] = "cpu",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
) -> None:
    """Train a recipe, and save a checkpoint."""
    from handcue.model.training import trainer
    from handcue.model.training.recipes import RECIPES, recipe_named

    if recipe is None:
        rows = [
            (name, ", ".join(known.model_dump().get("data", ())), str(known.steps))
            for name, known in RECIPES.items()
        ]
        print_table(("recipe", "data", "steps"), rows, n_left=2)
        return
    settings = dict(map(_setting, changes or ()))
    settings |= {name: v for name, v in {"seed": seed, "steps": steps}.items() if v is not None}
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


def export(
    checkpoints: Annotated[
        list[Path], typer.Argument(metavar="CHECKPOINT...", help="From `handcue train`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The bundle's folder.")],
) -> None:
    """Write a bundle, if ONNX and torch agree on it."""
    from handcue.exporters.bundle import export_bundle
    from handcue.model.training.checkpoint import Checkpoint

    differences = export_bundle([Checkpoint.load(path) for path in checkpoints], out)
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
