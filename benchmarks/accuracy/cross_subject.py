"""How the contests' thresholds were chosen, on people left out of training.

python -m benchmarks.accuracy.cross_subject [shrec22-alone] [--device cuda]

Trains a shorter `shrec22` three times, each without one person of the training set, and pools the
scores on the people left out. The test set plays no part.
"""

import argparse
from itertools import product
from pathlib import Path

from benchmarks.accuracy.rules import shown
from handcue.model.datasets.catalog import dataset
from handcue.model.datasets.shrec_streams import SHREC22_PEOPLE
from handcue.model.scoring.detection import Tally
from handcue.model.scoring.in_process import scored
from handcue.model.training.recipes import recipe_named
from handcue.model.training.trainer import train
from handcue.runtime.bundle import Bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default="shrec22")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    folds = []
    for name in (f"shrec22-{person}" for person in SHREC22_PEOPLE):
        whole = recipe_named(options.recipe)
        shorter = {"steps": 1500, "validations": 1, "refit_from": 1}
        shorter |= {"synthetic_minutes": whole.synthetic_minutes / 2}
        data = {name if source == "shrec22" else source: x for source, x in whole.data.items()}
        recipe = recipe_named(options.recipe, shorter | {"data": data})
        path = Path(f"runs/{options.recipe}-without-{name[-1]}.pt")
        run = train(recipe, path, options.device, resume=True)
        folds.append((Bundle(name, run.manifest, run.network().graphs()), dataset(name)))
    print("floor  patience  detection / false positives / delay")
    for floor, patience in product((0.7, 0.8, 0.85, 0.9), (0.05, 0.09, 0.12, 0.14, 0.17, 0.22)):
        tally = Tally()
        for bundle, data in folds:
            tried = bundle.with_thresholds(floor=floor, patience=patience)
            scored(tried, data, data.load("validation"), tally)
        print(f"{floor:5} {patience:9}  {shown(tally)}")


if __name__ == "__main__":
    main()
