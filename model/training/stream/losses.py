"""What the streaming network and its TDN are taught at each step."""

import torch
from torch import Tensor
from torch.nn import functional

from handcue.model.networks.streaming import HOP, MAX_LAG, TDN
from handcue.model.training.data.corpus import IGNORED, Crops

# Head 1 is put where it would be had the last boundary gone unnoticed for up to this many steps.
_MOST_UNNOTICED = 12
_MOST_LATE = 6
_TEMPERATURE = 0.1
_FIRING_STEPS = 2


def as_steps(joints: Tensor) -> Tensor:
    """Ticks (batch, HOP * n + 1, 21, 3) to overlapping steps (batch, n, HOP + 1, 21, 3)."""
    return joints.unfold(1, HOP + 1, HOP).movedim(-1, 2)


def at_steps(ticks: Tensor) -> Tensor:
    """The value (batch, n) at each step's newest tick."""
    return ticks[:, HOP::HOP]


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def accepted_for_none(crops: Crops, unannotated_weight: float) -> Tensor:
    """The weight (batch, steps, labels + 1) with which each label may stand for "no gesture"."""
    resting = functional.one_hot(at_steps(crops.resting_ids), crops.unannotated.shape[1])
    accepted = (crops.unannotated[:, None] * unannotated_weight).maximum(resting)
    return functional.pad(accepted[..., 1:], (1, 0)) * (at_steps(crops.class_ids) == 0)[..., None]


def label_loss(logits: Tensor, class_ids: Tensor, accepted: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy in which other labels are `accepted` too, each with its weight."""
    log_scores = logits.log_softmax(-1)
    accepted = accepted + functional.one_hot(class_ids.clamp(min=0), logits.shape[-1])
    losses = -(log_scores + (accepted + 1e-30).log()).logsumexp(-1)
    return masked_mean(losses - smoothing * log_scores.mean(-1), class_ids != IGNORED)


def false_event_loss(logits: Tensor, class_ids: Tensor, accepted: Tensor) -> Tensor:
    """Of each crop's likeliest false event: one bad moment fires, however rare its steps are."""
    shown = functional.one_hot(class_ids.clamp(min=0), logits.shape[-1]).amax(1, keepdim=True)
    is_false = (shown == 0) & (accepted == 0) & (class_ids != IGNORED)[..., None]
    scores = (logits.softmax(-1) * is_false)[..., 1:]
    worst = scores.unfold(1, _FIRING_STEPS, 1).mean(-1).amax((1, 2))
    return -(1.001 - worst).log().mean()


def agreement_loss(first: Tensor, second: Tensor) -> Tensor:
    """Two views of a crop must get the same scores, also where nobody knows its label."""
    logs = [logits.log_softmax(-1) for logits in (first, second)]
    return ((logs[0].exp() - logs[1].exp()) * (logs[0] - logs[1])).sum(-1).mean() / 2


def contrastive_loss(first: Tensor, second: Tensor) -> Tensor:
    """Each step of a crop must find itself in a second view of it: (crops, steps, size) each."""
    views = [functional.normalize(view[:, 4::4], dim=-1) for view in (first, second)]
    n_crops, n_steps, _ = views[0].shape
    logits = views[0].flatten(0, 1) @ views[1].flatten(0, 1).T / _TEMPERATURE
    steps = torch.arange(n_crops * n_steps, device=logits.device)
    # Other steps of the same crop may well show the same thing.
    is_own = (steps[:, None] // n_steps == steps // n_steps) & (steps[:, None] != steps)
    return functional.cross_entropy(logits.masked_fill(is_own, -1e4), steps)


def in_other_sets(scores: Tensor, crops: Crops, accepted: Tensor) -> tuple[Tensor, Crops]:
    """Scores and truth as they would be in sets that lack some labels, a set for each crop.

    So the TDN cannot learn from the embeddings which movements are gestures. The scores must say.
    """
    share = torch.rand(len(scores), 1, device=scores.device) * 1.2 - 0.6
    is_absent = torch.rand_like(scores[:, 0]) < share
    moved = scores * (is_absent[:, None] | (accepted > 0))
    scores = scores - moved + functional.pad(moved.sum(-1, True), (0, scores.shape[-1] - 1))
    is_gone = is_absent.gather(1, crops.class_ids.clamp(min=0)) & (crops.class_ids != IGNORED)
    class_ids = crops.class_ids.masked_fill(is_gone, 0)
    segments = crops.segments.masked_fill(class_ids == 0, -1)
    return scores, crops._replace(class_ids=class_ids, segments=segments)


def as_if_taught(embeddings: Tensor, share: float) -> Tensor:
    """A `share` of the crops get another's embeddings, which do not know their gestures."""
    is_swapped = torch.rand_like(embeddings[:, :1, :1]) < share
    return torch.where(is_swapped, embeddings.detach().roll(1, 0), embeddings)


def tdn_loss(tdn: TDN, encodings: Tensor, crops: Crops) -> Tensor:
    """Compare each step, as head 2, with places at which head 1 could be waiting."""
    batch, n_steps, size = encodings.shape
    device = encodings.device
    ticks = torch.arange(crops.segments.shape[1], device=device)
    is_new = functional.pad(crops.segments.diff(dim=1) != 0, (1, 0))
    began = at_steps(torch.where(is_new, ticks, 0).cummax(1).values)
    lags = ((at_steps(ticks[None]) - began) / HOP).clamp(max=MAX_LAG)
    opened = ((began + HOP - 1) // HOP - 1).clamp(min=0)

    head2 = torch.arange(1, n_steps, device=device).repeat(batch, 1)
    seen = (head2 - torch.randint_like(head2, 1, _MOST_UNNOTICED + 1)).clamp(min=0)
    head1 = (opened.gather(1, seen) + torch.randint_like(head2, _MOST_LATE)).minimum(seen)

    def at(values: Tensor, head: Tensor) -> Tensor:
        return values.gather(1, head if values.ndim == 2 else head[..., None].expand(-1, -1, size))

    class_ids, segments = at_steps(crops.class_ids), at_steps(crops.segments)
    class_id1, class_id2 = at(class_ids, head1), at(class_ids, head2)
    differs = (at(segments, head1) != at(segments, head2)) & ((class_id1 != 0) | (class_id2 != 0))
    is_known = (class_id1 != IGNORED) & (class_id2 != IGNORED)
    logits, lag = tdn.logits(at(encodings, head1), at(encodings, head2), (head2 - head1).float())
    cuts = functional.binary_cross_entropy_with_logits(logits, differs.float(), reduction="none")
    dating = functional.smooth_l1_loss(lag, at(lags, head2), reduction="none")
    return masked_mean(cuts, is_known) + 0.1 * masked_mean(dating, is_known & differs)
