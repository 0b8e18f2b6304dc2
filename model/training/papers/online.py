"""The 2021 paper's online system, in its three steps.

1. Deep SPDNet learns to name 10-frame clips.
2. It encodes every clip, and the encodings are z-scored.
3. The TDN learns, from balanced pairs of those, whether two clips are of different gestures.
"""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from handcue.hands.joints import N_JOINTS
from handcue.model.datasets.annotated import Split
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.fg2021 import CLIP_FRAMES, FG2021, OnlineFG2021, PaperTDN
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.data.labelled import Labelled
from handcue.model.training.papers.offline import PlainDescent, encoded, summed_loss
from handcue.model.training.papers.streams import gestures_in_clips
from handcue.model.training.task import Recipe, Task
from handcue.model.training.trainer import fit
from handcue.runtime.manifest import Manifest, StreamSpec, Thresholds

_VALIDATION_PAIRS = 4000
# With nothing to gather, a segment takes the best label of its first clip.
_ONCE_PER_SEGMENT = Thresholds(floor=0, evidence=0)


class GestureClips:
    """Gestures cut into `joints` (n, 10, 21, 3), with the `classes` (n,) of those clips."""

    def __init__(self, gestures: Sequence[Labelled], labels: Sequence[str]) -> None:
        joints = np.concatenate([gesture.joints for gesture in gestures])
        counts = torch.tensor([len(gesture.joints) // CLIP_FRAMES for gesture in gestures])
        classes = torch.tensor([labels.index(gesture.spans[0].label) for gesture in gestures])
        self.joints = torch.from_numpy(joints).view(-1, CLIP_FRAMES, N_JOINTS, 3)
        self.classes = classes.repeat_interleave(counts)
        ends = counts.cumsum(0).repeat_interleave(counts)
        self._n_later = ends - 1 - torch.arange(len(ends))

    def pairs(self, n_each: int) -> tuple[Tensor, Tensor]:
        """Indices (2, 2 * n_each) of random pairs, and whether each is of different gestures.

        A pair of one gesture is a clip and any later one. The others differ in their label.
        """
        firsts = torch.multinomial((self._n_later > 0).float(), n_each, replacement=True)
        later = firsts + 1 + (torch.rand(n_each) * self._n_later[firsts]).long()
        others = torch.multinomial((self.classes != self.classes[firsts, None]).float(), 1)[:, 0]
        indices = torch.stack([firsts.repeat(2), torch.cat([later, others])])
        return indices, torch.arange(2 * n_each) >= n_each


class OnlineRecipe(Recipe):
    """`steps`, `batch_size` and `learning_rate` are those of the first step."""

    dataset: str
    rate_hz: float = Field(30, gt=0)
    tdn_steps: int = Field(gt=0)
    tdn_pairs: int = Field(128, ge=2, description="In a batch, half of each kind.")
    tdn_learning_rate: float = Field(3e-3, gt=0)
    tdn_weight_decay: float = Field(0.5, ge=0)

    @property
    def labels(self) -> tuple[str, ...]:
        return dataset(self.dataset).labels

    def clips(self, split: Split) -> GestureClips:
        return GestureClips(gestures_in_clips(self.dataset, split, self.rate_hz), self.labels)

    def build_network(self) -> OnlineFG2021:
        return OnlineFG2021(len(self.labels), is_riemannian=True, **self.network)

    def task(self, device: torch.device) -> "OnlineTask":
        return OnlineTask(self, device)


class OnlineTask(PlainDescent):
    recipe: OnlineRecipe
    network: OnlineFG2021

    @cached_property
    def training(self) -> GestureClips:
        return self.recipe.clips("train")

    @cached_property
    def validation(self) -> GestureClips:
        return self.recipe.clips("validation")

    def _encoded(self, spdnet: FG2021, clips: GestureClips) -> Tensor:
        return encoded(spdnet, clips.joints.to(self.device).split(self.recipe.batch_size))

    def loss(self, step: int) -> Tensor:
        spdnet, clips = self.network.spdnet, self.training
        chosen = torch.randint(len(clips.joints), (self.recipe.batch_size,))
        joints, classes = clips.joints[chosen], clips.classes[chosen]
        return summed_loss(spdnet, joints.to(self.device), classes.to(self.device))

    def validate(self, network: OnlineFG2021) -> dict[str, float]:
        vectors = self._encoded(network.spdnet, self.validation)
        logits = network.spdnet.classify(vectors - vectors.mean(0)).cpu()
        return {"error": (logits.argmax(1) != self.validation.classes).float().mean().item()}

    def finish(self, network: OnlineFG2021) -> Manifest:
        tdn = network.cpu().tdn
        spdnet = network.spdnet.to(self.device)
        training, validation = (
            (clips, self._encoded(spdnet, clips).cpu())
            for clips in (self.training, self.validation)
        )
        tdn.mean, tdn.deviation = training[1].mean(0), training[1].std(0) + 1e-6

        task = PairTask(self.recipe, tdn, training, validation)
        checkpoint = Checkpoint(task.recipe)
        with tempfile.TemporaryDirectory() as scratch:
            fit(task, checkpoint, Path(scratch, "tdn.pt"))
        tdn.load_state_dict(checkpoint.best_weights)
        return task.finish(tdn.eval())


class PairTask(Task):
    """The third step. It also fits the softmax layer anew, to the z-scored encodings."""

    recipe: OnlineRecipe
    network: PaperTDN

    def __init__(
        self,
        recipe: OnlineRecipe,
        tdn: PaperTDN,
        training: tuple[GestureClips, Tensor],
        validation: tuple[GestureClips, Tensor],
    ) -> None:
        settings = {
            "steps": recipe.tdn_steps,
            "learning_rate": recipe.tdn_learning_rate,
            "weight_decay": recipe.tdn_weight_decay,
            "averaging": 0.98,
            "validations": 10,
        }
        super().__init__(recipe.model_copy(update=settings), torch.device("cpu"))
        self.network, self.training, self.validation = tdn, training, validation
        self.validation_pairs = validation[0].pairs(_VALIDATION_PAIRS // 2)

    def loss(self, step: int) -> Tensor:
        clips, encodings = self.training
        pairs, is_different = clips.pairs(self.recipe.tdn_pairs // 2)
        chosen, places = pairs.unique(return_inverse=True)
        logits, heads = self.network.read(encodings[chosen])
        return functional.binary_cross_entropy_with_logits(
            self.network.logits(*heads[places]), is_different.float()
        ) + functional.cross_entropy(logits, clips.classes[chosen])

    def validate(self, network: PaperTDN) -> dict[str, float]:
        (clips, encodings), (pairs, is_different) = self.validation, self.validation_pairs
        logits, heads = network.read(encodings)
        pair = ((network.logits(*heads[pairs]) > 0) == is_different).float().mean().item()
        clip = (logits.argmax(1) == clips.classes).float().mean().item()
        return {"error": 1 - (pair + clip) / 2, "pair_accuracy": pair, "clip_accuracy": clip}

    @torch.no_grad()
    def finish(self, network: PaperTDN) -> Manifest:
        recipe = self.recipe
        return Manifest(
            labels=recipe.labels,
            stream=StreamSpec(
                rate_hz=recipe.rate_hz, hop=CLIP_FRAMES, thresholds=_ONCE_PER_SEGMENT
            ),
            training={"data": [dataset(recipe.dataset).credit]},
            scores={name: round(value, 4) for name, value in self.validate(network).items()},
        )
