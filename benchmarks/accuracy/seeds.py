"""Trains a clip recipe from three seeds, and scores each run's bundle on the test clips.

python -m benchmarks.accuracy.seeds RECIPE

Runs are kept in runs/, and are taken up where they stopped.
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import torch

from handcue import Bundle
from handcue.classification import classify
from handcue.detector.options import DetectorOptions
from handcue.exporters.bundle import export_bundle
from handcue.model.datasets.catalog import dataset
from handcue.model.training.recipes import recipe_named
from handcue.model.training.trainer import train


def figures(name: str, seed: int) -> dict[str, float]:
    recipe, folder = recipe_named(name, {"seed": seed}), Path(f"runs/{name}-seed{seed}")
    checkpoint = train(recipe, folder.with_suffix(".pt"), resume=True, title=folder.name)
    export_bundle([checkpoint], folder)
    torch.manual_seed(seed)
    with torch.no_grad():
        untrained = (task := recipe.task(torch.device("cpu"))).validate(task.network.eval())
    bundle, clips = Bundle.load(folder), dataset(recipe.merged_to or recipe.dataset).load("test")
    labels = [classify(bundle, clip.recording, DetectorOptions()).label for clip in clips]
    return {
        "validation, untrained": untrained["accuracy"],
        "validation": checkpoint.best_figures["accuracy"],
        "test": fmean(x == clip.spans[0].label for x, clip in zip(labels, clips, strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    runs = [figures(arguments.recipe, seed) for seed in range(arguments.seeds)]
    for name in runs[0]:
        values = [100 * run[name] for run in runs]
        spread = f" ± {stdev(values):.2f}" if len(values) > 1 else ""
        print(f"{name}: {fmean(values):.2f}{spread}", *(f"{value:.2f}" for value in values))


if __name__ == "__main__":
    main()
