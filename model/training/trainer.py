"""The one training loop: any recipe, seeded, validated as it goes, and resumable."""

from collections.abc import Callable
from pathlib import Path

import torch
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from handcue.errors import InputError
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.task import Recipe, Task


def train(
    recipe: Recipe, path: Path, device: str = "cpu", resume: bool = False, title: str = ""
) -> Checkpoint:
    """Fit, then finish the weights that validation liked best. `path` is saved all along.

    A run with a `title` shares the terminal, so it heads its lines with that and draws no bar.
    """
    checkpoint = _starting_point(recipe, path, resume)
    if checkpoint.manifest is None:
        torch.manual_seed(recipe.seed)
        task = recipe.task(torch.device(device))
        fit(task, checkpoint, path, title)
        task.network.load_state_dict(checkpoint.best_weights)
        manifest = task.finish(task.network.eval())
        training = manifest.training | {
            "recipe": recipe.model_dump(mode="json"),
            "validation": checkpoint.best_figures,
            "steps_taken": checkpoint.step,
        }
        checkpoint.manifest = manifest.model_copy(update={"training": training})
        checkpoint.best_weights, checkpoint.progress = task.network.state_dict(), {}
        checkpoint.save(path)
    return checkpoint


def _starting_point(recipe: Recipe, path: Path, resume: bool) -> Checkpoint:
    if not path.exists():
        return Checkpoint(recipe)
    if not resume:
        raise InputError("exists", f"{path} exists. Pass --resume to go on, or another --out.")
    checkpoint = Checkpoint.load(path, [type(recipe)])
    if checkpoint.recipe != recipe:
        raise InputError("other_recipe", f"{path} was trained with other settings than these.")
    return checkpoint


def fit(task: Task, checkpoint: Checkpoint, path: Path, title: str = "") -> None:
    """Take the recipe's remaining steps, keeping the best of the averaged weights."""
    recipe, network = checkpoint.recipe, task.network
    if checkpoint.is_trained:
        return
    averaged = AveragedModel(network, multi_avg_fn=_moving(recipe.averaging), use_buffers=True)
    averaged.n_averaged.fill_(checkpoint.step)
    average = averaged.module.eval()
    optimizers = task.optimizers()
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "average": average,
        **dict(zip(("optimizer", "second_optimizer"), optimizers, strict=False)),
    }
    for name, state in checkpoint.progress.items():
        parts[name].load_state_dict(state)
    # The first batch after each validation is reseeded, so a resumed run repeats an unbroken one.
    interval = max(1, recipe.steps // recipe.validations)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
    progress = Progress(*columns, TimeRemainingColumn(), refresh_per_second=1, disable=bool(title))
    with progress:
        bar = progress.add_task("training", total=recipe.steps, completed=checkpoint.step)
        for step in range(checkpoint.step, recipe.steps):
            if step % interval == 0:
                torch.manual_seed(hash((recipe.seed, step)) % 2**63)
                network.train()
            for group in (group for one in optimizers for group in one.param_groups):
                group["lr"] = recipe.learning_rate * task.rate_factor(step)
            network.zero_grad()
            loss = task.loss(step)
            loss.backward()
            if recipe.clip_norm:
                nn.utils.clip_grad_norm_(network.parameters(), recipe.clip_norm)
            for optimizer in optimizers:
                optimizer.step()
            averaged.update_parameters(network)
            progress.advance(bar)
            if (step + 1) % interval == 0 or step + 1 == recipe.steps:
                with torch.no_grad():
                    figures = {} if task.is_refitting(step) else task.validate(average)
                shown = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
                line = f"{title} step {step + 1} of {recipe.steps}: loss {loss.item():.4f}".strip()
                progress.console.print(line + (shown and f"; validation {shown}"), soft_wrap=True)
                checkpoint.record(step + 1, figures, average.state_dict())
                checkpoint.progress = {name: part.state_dict() for name, part in parts.items()}
                checkpoint.save(path)
                if checkpoint.is_trained:
                    return


def _moving(decay: float) -> Callable[..., None]:
    """An exponential average that is short at first, and leaves counts and indices alone."""

    def update(averages: list[torch.Tensor], currents: list[torch.Tensor], n_averaged: int) -> None:
        if averages[0].is_floating_point():
            n = int(n_averaged)
            get_ema_multi_avg_fn(min(decay, n / (n + 10)))(averages, currents, n)

    return update
