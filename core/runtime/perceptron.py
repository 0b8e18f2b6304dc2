"""A small network over nearby steps' embeddings, fitted in NumPy since serving has no torch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from handcue.arrays import Array
from handcue.blas import one_blas_thread

_BATCH = 384
# The hidden weights are many and small, so they learn more slowly.
_LEARNING_RATES = (1.8e-3, 6e-3, 6e-3, 6e-3)
# From three examples, it must be held back hard: by decay, and by losing whole steps of a window.
_DECAY, _DROPOUT = 0.012, 0.4
# So many times, steps are weighed anew by their doubt. Past the cap, the lesson may be wrong.
_ROUNDS, _SHORTEST_ROUND, _MOST_DOUBT = 5, 40, 0.3


class Perceptron(NamedTuple):
    """One hidden layer, over the embeddings at some steps' `offsets` from the one in question."""

    offsets: Array  # (taps,)
    hidden_weights: Array  # (taps * size, width)
    hidden_biases: Array  # (width,)
    weights: Array  # (width, columns)
    biases: Array  # (columns,)

    def hidden(self, windows: Array) -> Array:
        """Of embeddings (n, taps, size)."""
        inputs = windows.reshape(len(windows), -1)
        hidden = inputs @ self.hidden_weights
        hidden += self.hidden_biases
        return np.maximum(hidden, 0, out=hidden)

    def logits(self, windows: Array) -> Array:
        return self.hidden(windows) @ self.weights + self.biases

    @one_blas_thread()
    def along(self, embeddings: Array) -> Array:
        """The logits (..., n, columns) at each of a hand's steps (..., n, size)."""
        *takes, n_steps, _ = embeddings.shape
        windows = embeddings.take(_windows(n_steps, self.offsets), axis=-2)
        return self.logits(windows.reshape(-1, *windows.shape[-2:])).reshape(*takes, n_steps, -1)


class Lesson(NamedTuple):
    """Takes of one hand, and what to answer at each step."""

    embeddings: Array  # (takes, steps, size)
    answers: Array  # (takes, steps): a row of the table that says which columns are right
    odds: Array  # (takes, steps): how often to draw each step
    is_mined: bool = False  # whether to draw its mistakes more often


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


@one_blas_thread()
def fitted(
    lessons: Sequence[Lesson],
    table: Array,
    offsets: Array,
    width: int,
    n_steps: int,
    spread: float,
    restraint: float = 1,
) -> Perceptron:
    """By AdamW. `table` is (answers, columns). Each window is shifted by noise of this `spread`.

    Lessons that are many need less `restraint`.
    """
    rng, size = np.random.default_rng(0), lessons[0].embeddings.shape[2]
    n_inputs, n_columns = len(offsets) * size, table.shape[1]
    weights = [
        rng.standard_normal((n_inputs, width), np.float32) * 0.1 / n_inputs**0.5,
        np.zeros(width, np.float32),
        rng.standard_normal((width, n_columns), np.float32) / width**0.5,
        np.zeros(n_columns, np.float32),
    ]
    perceptron = Perceptron(offsets, *weights)
    means, squares = ([np.zeros_like(one) for one in weights] for _ in range(2))
    shifts = spread * rng.standard_normal((4 * _BATCH, 1, size), np.float32)
    decay, dropout = restraint * _DECAY * min(1, 300 / n_steps), restraint * _DROPOUT
    batches = _batches(lessons, table.astype(np.float32), perceptron, n_steps, rng)
    for step, (inputs, is_right) in enumerate(batches):
        inputs += shifts[rng.integers(3 * _BATCH) :][:_BATCH]
        inputs *= (rng.random((_BATCH, len(offsets), 1)) > dropout) / np.float32(1 - dropout)
        hidden = perceptron.hidden(inputs)
        scores = softmax(hidden @ perceptron.weights + perceptron.biases)
        right = (scores + np.float32(1e-20)) * is_right
        errors = (scores - right / right.sum(1, keepdims=True)) / _BATCH
        back = errors @ perceptron.weights.T * (hidden > 0)
        flat = inputs.reshape(_BATCH, -1)
        gradients = flat.T @ back, back.sum(0), hidden.T @ errors, errors.sum(0)

        left = 1 - step / n_steps
        correction = (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        for weight, gradient, mean, square, rate in zip(
            weights, gradients, means, squares, _LEARNING_RATES, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            weight *= 1 - left * decay
            weight -= left * rate * correction * mean / (np.sqrt(square) + 1e-8)
    return perceptron


def _batches(
    lessons: Sequence[Lesson],
    table: Array,
    learner: Perceptron,
    n_steps: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Array, Array]]:
    """Windows (batch, taps, size), and which columns are right (batch, columns) for each."""
    steps = [one.embeddings.reshape(one.odds.size, -1) for one in lessons]
    embeddings = np.concatenate(steps, dtype=np.float32)
    lengths = [one.odds.shape[1] for one in lessons for _ in one.odds]
    of_length = {n: _windows(n, learner.offsets) for n in set(lengths)}
    firsts = np.cumsum([0, *lengths])
    windows = np.concatenate([at + of_length[n] for at, n in zip(firsts, lengths, strict=False)])
    answers = np.concatenate([one.answers.ravel() for one in lessons])
    odds = np.concatenate([one.odds.ravel() for one in lessons])
    mined = np.flatnonzero(np.concatenate([one.odds.ravel() * one.is_mined for one in lessons]))
    drawn, n_rounds = odds.copy(), min(_ROUNDS, 1 + n_steps // _SHORTEST_ROUND)
    for index, some in enumerate(np.array_split(range(n_steps), n_rounds)):
        if index and len(mined):
            parts = np.array_split(windows[mined], len(mined) // _BATCH + 1)
            scores = softmax(
                np.concatenate([learner.logits(embeddings.take(part, 0)) for part in parts])
            )
            doubt = (1 - (scores * table[answers[mined]]).sum(1)).clip(0, _MOST_DOUBT)
            hard = odds[mined] * (doubt + doubt.mean() + 1e-9)
            drawn[mined] = hard * odds[mined].sum() / hard.sum()
        for rows in rng.choice(len(drawn), (len(some), _BATCH), p=drawn / drawn.sum()):
            yield embeddings.take(windows[rows], 0), table[answers[rows]]


def _windows(n_steps: int, offsets: Array) -> Array:
    """The steps (n_steps, taps) that each step reads. The first and last stand for those beyond."""
    return (np.arange(n_steps)[:, None] + offsets).clip(0, n_steps - 1)
