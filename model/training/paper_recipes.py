"""The recipes of the two papers' systems, and of our network on the 2021 paper's streams."""

from typing import Any

from handcue.model.datasets.shrec17 import SHREC17_LABELS
from handcue.model.training.augment import Variation
from handcue.model.training.paper_offline import PaperRecipe
from handcue.model.training.paper_online import OnlineRecipe
from handcue.model.training.paper_streams import EndToEndRecipe
from handcue.model.training.task import Recipe

# Both papers' settings.
_PLAIN: dict[str, Any] = {
    "batch_size": 30,
    "learning_rate": 0.01,
    "weight_decay": 0,
    "clip_norm": 0,
    "averaging": 0,
}
# In steps, on SHREC'17 without the validation people.
_EPOCH = 50
_DATASETS = {14: "shrec17", 28: "shrec17-28"}

PAPER_RECIPES: dict[str, Recipe] = {
    **{
        f"fg2019-{n_classes}": PaperRecipe(
            paper="fg2019",
            dataset=name,
            n_frames=171,
            network={"palm_length": 1.0},
            steps=20 * _EPOCH,
            validations=4,
            **_PLAIN,
        )
        for n_classes, name in _DATASETS.items()
    },
    **{
        f"fg2021-{n_classes}": PaperRecipe(
            paper="fg2021",
            dataset=name,
            n_frames=500,
            network={"n_pieces": 15, "palm_length": 1.0},
            steps=3 * _EPOCH,
            validations=3,
            **_PLAIN,
        )
        for n_classes, name in _DATASETS.items()
    },
    "fg2021-online": OnlineRecipe(
        dataset="shrec17", steps=300, validations=1, tdn_steps=1500, **_PLAIN
    ),
    "fg2021-online-shrec22": OnlineRecipe(
        dataset="shrec22", rate_hz=20, steps=100, validations=1, tdn_steps=500, **_PLAIN
    ),
    "shrec17-stream": EndToEndRecipe(
        labels=SHREC17_LABELS,
        data={"shrec17": 1},
        variation=Variation(mirrored=0),
        delay_budget_ms=1500,
        steps=1500,
        batch_size=32,
        validations=5,
    ),
}
