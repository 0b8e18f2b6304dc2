"""The papers' training on whole gestures: softmax and plain SGD, then an SVM in its place."""

import copy
from collections.abc import Iterable
from typing import Literal

import torch
from geoopt import Stiefel
from geoopt.optim import RiemannianSGD
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from torch.nn import functional

from handcue.model.networks.fg2019 import FG2019
from handcue.model.networks.fg2021 import FG2021
from handcue.model.networks.paper_layers import PaperNetwork
from handcue.model.spd import BiMap
from handcue.model.training.clip.clips import Clips
from handcue.model.training.clip.task import ClipRecipe, ClipTask, clip_figures
from handcue.model.training.task import Task
from handcue.runtime.manifest import Manifest

# An SVM's margins lie near ±1. Scaled by this, their softmax reads as a confidence.
_MARGIN_GAIN = 5.0


class _StiefelDescent(RiemannianSGD):  # type: ignore[misc]
    """Huang and Van Gool's step: the gradient's tangent part, then a retraction by QR."""

    _default_manifold = Stiefel(canonical=False)


class PlainDescent(Task):
    """SGD at a constant rate, which for BiMap's weights is Riemannian."""

    def optimizers(self) -> list[torch.optim.Optimizer]:
        bimaps = [layer.free_weight for layer in self.network.modules() if isinstance(layer, BiMap)]
        others = [p for p in self.network.parameters() if p not in {*bimaps}]
        plain = torch.optim.SGD(others, weight_decay=self.recipe.weight_decay)
        return [plain, _StiefelDescent(bimaps, lr=0)]

    def rate_factor(self, step: int) -> float:
        return 1.0


def summed_loss(network: PaperNetwork, joints: Tensor, classes: Tensor) -> Tensor:
    """The softmax's loss, summed over the batch: on its mean, the papers' rate moves nothing.

    The vectors are centred, which only shifts the bias. Their common part is four times the rest,
    and would make that rate diverge.
    """
    vectors = network.encode(network.prepare(joints))
    logits = network.classify(vectors - vectors.mean(0))
    return functional.cross_entropy(logits, classes, reduction="sum")


class PaperRecipe(ClipRecipe):
    paper: Literal["fg2019", "fg2021"]

    def build_network(self) -> PaperNetwork:
        kind = FG2019 if self.paper == "fg2019" else FG2021
        return kind(len(self.labels), self.n_frames, is_riemannian=True, **self.network)

    def task(self, device: torch.device) -> "PaperTask":
        return PaperTask(self, device)


class PaperTask(PlainDescent, ClipTask):
    recipe: PaperRecipe
    network: PaperNetwork

    def loss(self, step: int) -> Tensor:
        joints, _, class_ids = self.draw(step)
        return summed_loss(self.network, joints, class_ids - 1)

    def validate(self, network: PaperNetwork) -> dict[str, float]:  # type: ignore[override]
        """Of the SVM, which is what is tested, and of the softmax, which is what is trained."""
        training = self._encoded(network, self.training)
        vectors = encoded(network, (batch.joints for batch in self.validation))
        classes = torch.cat([batch.class_ids for batch in self.validation]) - 1
        fold_svm(svm := copy.deepcopy(network.classify), training, self.training.class_ids - 1)
        guesses = network.classify(vectors - training.mean(0)).argmax(1)
        softmax_accuracy = (guesses == classes).float().mean().item()
        return clip_figures(svm(vectors).softmax(1), classes) | {"softmax": softmax_accuracy}

    def finish(self, network: PaperNetwork) -> Manifest:  # type: ignore[override]
        vectors = self._encoded(network, self.everything)
        fold_svm(network.classify, vectors, self.everything.class_ids - 1)
        return super().finish(network)

    def _encoded(self, network: PaperNetwork, clips: Clips) -> Tensor:
        batches = clips.whole(self.recipe.n_frames, self.recipe.batch_size)
        return encoded(network, (batch.joints for batch in batches))


@torch.no_grad()
def encoded(network: PaperNetwork, batches: Iterable[Tensor]) -> Tensor:
    """The vectors (n, size) of batches of joints."""
    return torch.cat([network.encode(network.prepare(joints)) for joints in batches])


@torch.no_grad()
def fold_svm(layer: nn.Linear, vectors: Tensor, classes: Tensor) -> None:
    """Make `layer` the papers' SVM (L2 loss, dual, C = 1, no bias) of `vectors` (n, size).

    The dual problem sees only inner products. So LIBLINEAR is given the vectors in a basis of
    their own span: the same problem, and up to ten times smaller.
    """
    basis, coordinates = torch.linalg.qr(vectors.cpu().T)
    svm = LinearSVC(C=1, tol=0.1, dual=True, fit_intercept=False, max_iter=10_000, random_state=0)
    svm.fit(coordinates.T.numpy(), classes.cpu().numpy())
    weights = torch.as_tensor(svm.coef_, dtype=basis.dtype) @ basis.T
    layer.weight.copy_(_MARGIN_GAIN * weights)
    layer.bias.zero_()
