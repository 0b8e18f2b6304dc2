"""The one training loop: any recipe, seeded, validated as it goes, and resumable."""

import copy
from pathlib import Path

import torch
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from torch import nn

from handcue.errors import InputError
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.task import Recipe, Task


def train(recipe: Recipe, path: Path, device: str = "cpu", resume: bool = False) -> Checkpoint:
    """Fit, then finish the weights that validation liked best. `path` is saved all along."""
    checkpoint = _starting_point(recipe, path, resume)
    if checkpoint.manifest is None:
        torch.manual_seed(recipe.seed)
        task = recipe.task(torch.device(device))
        fit(task, checkpoint, path)
        task.network.load_state_dict(checkpoint.best_weights)
        manifest = task.finish(task.network.eval())
        training = manifest.training | {
            "recipe": recipe.model_dump(mode="json"),
            "validation": checkpoint.best_figures,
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
    checkpoint = Checkpoint.load(path)
    if checkpoint.recipe != recipe:
        raise InputError("other_recipe", f"{path} was trained with other settings than these.")
    return checkpoint


def fit(task: Task, checkpoint: Checkpoint, path: Path) -> None:
    """Take the recipe's remaining steps, keeping the best of the averaged weights."""
    recipe, network = checkpoint.recipe, task.network
    if checkpoint.step == recipe.steps:
        return
    average = copy.deepcopy(network).eval()
    optimizer = task.optimizer()
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "average": average,
        "optimizer": optimizer,
    }
    for name, state in checkpoint.progress.items():
        parts[name].load_state_dict(state)
    # The first batch after each validation is reseeded, so a resumed run repeats an unbroken one.
    interval = max(1, recipe.steps // recipe.validations)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
    with Progress(*columns, TimeRemainingColumn(), refresh_per_second=1) as progress:
        bar = progress.add_task("training", total=recipe.steps, completed=checkpoint.step)
        for step in range(checkpoint.step, recipe.steps):
            if step % interval == 0:
                torch.manual_seed(hash((recipe.seed, step)) % 2**63)
                network.train()
            for group in optimizer.param_groups:
                group["lr"] = recipe.learning_rate * task.rate_factor(step)
            optimizer.zero_grad()
            loss = task.loss(step)
            loss.backward()
            if recipe.clip_norm:
                nn.utils.clip_grad_norm_(network.parameters(), recipe.clip_norm)
            optimizer.step()
            _follow(average, network, min(recipe.averaging, step / (step + 10)))
            progress.advance(bar)
            if (step + 1) % interval == 0 or step + 1 == recipe.steps:
                with torch.no_grad():
                    figures = {} if task.is_refitting(step) else task.validate(average)
                shown = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
                progress.console.print(
                    f"step {step + 1}: loss {loss.item():.4f}; validation {shown}", soft_wrap=True
                )
                checkpoint.record(step + 1, figures, average.state_dict())
                checkpoint.progress = {name: part.state_dict() for name, part in parts.items()}
                checkpoint.save(path)


@torch.no_grad()
def _follow(average: nn.Module, network: nn.Module, decay: float) -> None:
    def tensors(module: nn.Module) -> list[torch.Tensor]:
        return [t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()]

    torch._foreach_lerp_(tensors(average), tensors(network), 1 - decay)
