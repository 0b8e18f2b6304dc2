"""Makes what a trained stream network needs in order to be taught."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from handcue.arrays import Array
from handcue.hands.variation import Variation
from handcue.labels import NONE, ON_REQUEST, POSES
from handcue.model.datasets.annotated import Span
from handcue.model.datasets.hand_sets import load_hand_set
from handcue.model.networks.streaming import HOP, RATE_HZ
from handcue.model.training.data.augment import varied
from handcue.model.training.data.corpus import Corpus, Part
from handcue.model.training.data.labelled import UNSURE, Labelled, in_palm_lengths, labelled_tracks
from handcue.model.training.stream.losses import as_steps, at_steps
from handcue.model.training.stream.task import StreamRecipe
from handcue.runtime.bundle import Runnable, zero_states
from handcue.runtime.perceptron import Lesson, Perceptron, fitted
from handcue.runtime.primer import Primer
from handcue.synthetic import Performer, improvise, invent
from handcue.synthetic.sampling import pick
from handcue.synthetic.skeleton import rotation

_SIZE, _CROP_STEPS, _N_MEMORIES = 80, 40, 64
_INVENTED_SHARE, _SIGNS_SHARE = 0.15, 0.2
# Real hands that are busy with something else are what sets a taught label off.
_MORE_OF = {"washing": 4, "signs": 3}
# How one person's hand differs from another's before the same sensor.
_PEOPLE = Variation(viewpoint=8, wrist=8, reach=0.25, anatomy=0.8, glitches=0.1)
# What embeddings are to overlook: those changes, and how two real takes of one gesture differ.
# Teaching must still tell apart two poses that the network gives one name, so these weigh little.
_OVERLOOKED = {"varied": 0.6, "movement": 0.6, "pose": 0.1, "sign": 0.15, "invented": 0.3}
_RIDGE = 0.03
_LOCATOR_OFFSETS = np.array([-12, -7, -3, 0, 2, 4, 7, 11, 16])
# In ticks: an example for the locator, and the most that it has before or after its gesture.
_CLIP_TICKS, _MOST_MARGIN = 101, 30
_CPU = torch.device("cpu")


class _Piece(NamedTuple):
    """A gesture, with the ticks at which the one before it has ended and the next not begun."""

    track: Labelled
    span: Span
    earliest: int
    latest: int
    is_pose: bool


def primer_for(recipe: StreamRecipe, graph: Runnable) -> Primer:
    """From the training split alone, whatever the network has seen since."""
    n_crops, rng = recipe.primer_crops, np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    minutes = min(recipe.synthetic_minutes, n_crops / 4)
    data = {name: weight * _MORE_OF.get(name, 1) for name, weight in recipe.data.items()}
    task = recipe.model_copy(update={"synthetic_minutes": minutes, "data": data}).task(_CPU)
    parts, poses = task.parts("train"), {*POSES, NONE, *task.poses}
    invented = _invented(n_crops // 8 + 1, poses, rng)
    parts.append(Part(invented, _INVENTED_SHARE * sum(part.weight for part in parts), (), True))
    pieces = [_pieces(part.tracks, poses) for part in parts]
    signs = _signs() if "signs" in recipe.data else []

    corpus, n_ticks = Corpus(parts, task.class_names, _CPU), HOP * _CROP_STEPS + 1
    kinds: dict[str, list[list[_Piece]]] = defaultdict(list)
    kinds["invented"], kinds["sign"] = _by_label(pieces[-1]), _by_label(signs)
    for part, own in zip(parts, pieces, strict=True):
        for same in () if part.is_synthetic else _by_label(own):
            kinds["pose" if same[0].is_pose else "movement"].append(same)
    first, second = _two_views(graph, corpus.draw(2 * n_crops, n_ticks, 0.2, 0.5).joints)
    differences = {"varied": first - second} | {
        kind: _between_takes(graph, groups, n_crops, rng)
        for kind, groups in kinds.items()
        if groups
    }
    centre, projection = first.mean(0), _projection(first, differences)

    crops = corpus.draw(n_crops, n_ticks, recipe.variation.tempo, recipe.variation.mirrored)
    scores, features, memories = _read(graph, varied(crops.joints, _PEOPLE))
    background, truth = (features - centre) @ projection, at_steps(crops.class_ids).numpy()
    # Coarse, which halves the file: the noise that a head is fitted with is far larger.
    grain = np.float32(max(0.25, np.abs(background).max() / 127))
    # Sets of poses annotate every label, and those of unknown gestures none.
    n_unannotated = crops.unannotated.sum(1, keepdim=True).numpy()
    is_everyday = (n_unannotated < len(recipe.labels)) & (n_unannotated >= n_unannotated.any())
    # Where the network sees a gesture that nobody marked, there may well be one.
    usual = [1 + at for at, label in enumerate(recipe.labels) if label not in ON_REQUEST]
    is_plain = np.pad((truth == 0) & (scores[..., usual].sum(-1) < 0.3), ((0, 0), (5, 3)))
    is_quiet = sliding_window_view(is_plain, 9, axis=1).all(-1)
    sources = [*zip([part.weight for part in parts], pieces, strict=True), (_SIGNS_SHARE, signs)]
    sources.append((parts[-1].weight, pieces[-1]))
    return Primer(
        centre,
        projection,
        memories[:_N_MEMORIES],
        (background / grain).round().astype(np.int8),
        np.array(grain),
        np.where(truth > 0, truth, scores.argmax(-1)).astype(np.int16),
        is_quiet & is_everyday,
        _locator(graph, centre, projection, sources, 5 * n_crops, rng),
    )


def _invented(n_families: int, poses: set[str], rng: np.random.Generator) -> list[Labelled]:
    """A few gestures at a time, each by three right hands. Adds the held ones to `poses`."""
    tracks = []
    for _ in range(n_families):
        gestures = [invent(rng) for _ in range(3)]
        poses.update(one.label for one in gestures if one.forms[0].held)
        for _ in range(3):
            take = improvise(rng, 30, gestures, RATE_HZ, performer=Performer.random(rng))
            joints = in_palm_lengths(take.joints * (-1 if take.side == "left" else 1, 1, 1))
            tracks.append(Labelled(joints, tuple(Span(*span) for span in take.spans)))
    return tracks


def _signs() -> list[_Piece]:
    """They have no spans, but the hand is raised for the first fifth and lowered for the last."""
    pieces = []
    for clip in load_hand_set("signs", "train"):
        tracks = sorted(labelled_tracks([clip], RATE_HZ), key=lambda track: len(track.joints))
        if tracks and (n := len(tracks[-1].joints)) > 12:
            span = Span(clip.spans[0].label, n // 5, n - 1 - n // 6)
            pieces.append(_Piece(tracks[-1], span, 0, n - 1, False))
    return pieces


def _pieces(tracks: Sequence[Labelled], poses: set[str]) -> list[_Piece]:
    pieces = []
    for track in tracks:
        spans = [Span(UNSURE, -1, -1), *track.spans, Span(UNSURE, *[len(track.joints)] * 2)]
        for (before, span), (_, after) in pairwise(pairwise(spans)):
            if span.label != UNSURE and span.last - span.first > HOP:
                is_pose = span.label in poses
                pieces.append(_Piece(track, span, before.last + 1, after.first - 1, is_pose))
    return pieces


def _by_label(pieces: Sequence[_Piece]) -> list[list[_Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.span.label].append(piece)
    return [group for label, group in groups.items() if label != NONE and len(group) > 1]


def _read(graph: Runnable, joints: Tensor) -> list[Array]:
    """The scores, the features and the last memory of each crop (crops, ticks, 21, 3)."""
    outputs = []
    for some in joints.split(16):
        feeds = zero_states(graph, len(some)) | {"joints": as_steps(some).contiguous().numpy()}
        scores, _, features, *_, memory = graph.run(feeds)
        outputs.append((scores, features, memory))
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def _two_views(graph: Runnable, joints: Tensor) -> list[Array]:
    """Features (n, size) twice. One begins later, so that the distant past comes not to count."""
    views = [_read(graph, varied(joints[:, HOP * n :], _PEOPLE))[1][:, 16 - n :] for n in (0, 8)]
    return [view.reshape(-1, view.shape[2]) for view in views]


def _between_takes(
    graph: Runnable, groups: Sequence[Sequence[_Piece]], n_pairs: int, rng: np.random.Generator
) -> Array:
    """How steps (n, size) differ from the likest at about that point of another take."""

    def features(piece: _Piece) -> Array:
        (_, first, last), joints = piece.span, piece.track.joints
        ticks = np.arange(max(0, first - 10), min(last, first + 50) + 5).clip(max=len(joints) - 1)
        steps = _read(graph, torch.from_numpy(joints[None, ticks]))[1][0]
        return steps[(first - ticks[0]) // HOP + 1 :]

    differences = []
    for group in (pick(rng, groups) for _ in range(n_pairs)):
        one, other = (features(group[at]) for at in rng.choice(len(group), 2, replace=False))
        apart = np.abs(np.linspace(0, 1, len(one))[:, None] - np.linspace(0, 1, len(other)))
        costs = ((one[:, None] - other) ** 2).sum(-1) + 1e6 * (apart > 0.25)
        differences.append(rng.choice(one - other[costs.argmin(1)], 8))
    return np.concatenate(differences)


def _projection(features: Array, differences: dict[str, Array]) -> Array:
    """Linear discriminants: where movements differ most, beside how two takes of one do."""
    total = np.cov(features.T)
    within = _RIDGE * np.diag(total.diagonal() + 0.1 * total.diagonal().mean())
    for kind, some in differences.items():
        within += _OVERLOOKED[kind] * some.T.astype(float) @ some / len(some) / 2
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    directions = np.linalg.eigh(whitening.T @ total @ whitening)[1]
    size = min(_SIZE, len(total) // 4 * 4)
    return np.ascontiguousarray((whitening @ directions)[:, ::-1][:, :size], np.float32)


def _locator(
    graph: Runnable,
    centre: Array,
    projection: Array,
    sources: Sequence[tuple[float, Sequence[_Piece]]],
    n_clips: int,
    rng: np.random.Generator,
) -> Perceptron:
    """It learns on clips that are cut as people cut examples."""
    odds = np.array([weight * bool(pieces) for weight, pieces in sources])
    chosen = rng.choice(len(sources), n_clips, p=odds / odds.sum())
    clips, kinds = zip(*(_clip(pick(rng, sources[at][1]), rng) for at in chosen), strict=True)
    joints = np.array([clip[np.arange(_CLIP_TICKS).clip(max=len(clip) - 1)] for clip in clips])
    embeddings = (_read(graph, varied(torch.from_numpy(joints), _PEOPLE))[1] - centre) @ projection
    lessons = []
    for steps, ticks in zip(embeddings, kinds, strict=True):
        answers = ticks[None, HOP::HOP]
        odds = np.full(answers.shape, answers.size**-0.5)
        lessons.append(Lesson(steps[None, : answers.size], answers, odds))
    return fitted(lessons, np.eye(3), _LOCATOR_OFFSETS, 96, n_clips // 2, 0.7, 0.3)


def _clip(piece: _Piece, rng: np.random.Generator) -> tuple[Array, Array]:
    """Joints (n, 21, 3), and at each tick 0 for no gesture, 1 for a stroke or 2 for a pose."""
    track, (label, first, last), earliest, latest, is_pose = piece
    before, after = (_MOST_MARGIN * rng.random(2) ** 2 * (rng.random() < 0.85)).astype(int)
    start = min(first, max(earliest, first - before))
    ticks = np.arange(start, max(last, min(latest, last + after)) + 1)
    if rng.random() < 0.12 and first - earliest > 2 * _MOST_MARGIN:
        ticks = np.arange(first - 2 * _MOST_MARGIN, first - _MOST_MARGIN // 2)
    elif rng.random() < 0.25:
        ticks = np.pad(ticks, rng.integers(0, _MOST_MARGIN // 2, 2), "edge")
    ticks = ticks[:_CLIP_TICKS]
    is_inside = (first <= ticks) & (ticks <= last)
    kinds = 2 * is_inside if is_pose else 1 * (is_inside & (np.gradient(ticks) > 0))
    joints = track.joints[ticks] * (pick(rng, (-1, 1)), 1, 1)
    # Turned or reversed, a real gesture is one that the network does not know.
    if rng.random() < 0.3:
        joints = joints @ rotation(rng.normal(0, (30, 30, 70)))
    if rng.random() < 0.12 and not label.startswith("swipe"):
        joints, kinds = joints[::-1], kinds[::-1]
    return joints.astype(np.float32), kinds
