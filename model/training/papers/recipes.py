"""The recipes of the two papers' systems, and of our network on the 2021 paper's streams."""

from typing import Any

from handcue.hands.variation import Variation
from handcue.model.datasets.shrec17 import SHREC17_LABELS
from handcue.model.training.papers.offline import PaperRecipe
from handcue.model.training.papers.online import OnlineRecipe
from handcue.model.training.papers.streams import EndToEndRecipe
from handcue.model.training.task import Recipe

# Both papers' settings. Patience ends a run long before its `steps`.
_PLAIN: dict[str, Any] = {
    "batch_size": 30,
    "learning_rate": 0.01,
    "weight_decay": 0,
    "clip_norm": 0,
    "averaging": 0,
    "patience": 3,
}
# In steps, on SHREC'17 without the validation people.
_EPOCH = 50

PAPER_RECIPES: dict[str, Recipe] = {
    **{
        f"fg2019-{n_classes}": PaperRecipe(
            paper="fg2019",
            dataset=name,
            n_frames=171,
            steps=60 * _EPOCH,
            validations=30,
            **_PLAIN,
        )
        for n_classes, name in ((14, "shrec17"), (28, "shrec17-28"))
    },
    **{
        f"fg2021-{n_classes}": PaperRecipe(
            paper="fg2021",
            dataset=name,
            n_frames=500,
            network={"n_pieces": 15},
            steps=60 * _EPOCH,
            validations=30,
            **_PLAIN,
        )
        for n_classes, name in ((14, "shrec17"), (28, "shrec17-28"))
    },
    "fg2021-online": OnlineRecipe(
        dataset="shrec17", steps=12_000, validations=40, tdn_steps=3000, **_PLAIN
    ),
    "shrec17-stream": EndToEndRecipe(
        labels=SHREC17_LABELS,
        data={"shrec17": 1},
        variation=Variation(mirrored=0),
        label_delay_steps=2,
        delay_budget_ms=1500,
        steps=1000,
        batch_size=32,
        validations=5,
    ),
}
