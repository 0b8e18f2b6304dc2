"""Runs the streaming network for many hands at once, keeping each hand's state in its own row."""

import numpy as np

from handcue.arrays import Array, grown
from handcue.compiling import compiled
from handcue.detector.batch import Batch
from handcue.hands.tracker import FIRST_STEP, HAND_GONE, NEXT_STEP
from handcue.runtime.bundle import Runnable, zero_states
from handcue.runtime.calls import Calls

# Steps in one call. More would only spill out of the processor's cache.
_MOST_STEPS = 128


class Encoder:
    """The graph takes `joints` and states. Its first outputs are of `widths`, its last states."""

    def __init__(self, graph: Runnable, *widths: int) -> None:
        self._calls = Calls(graph)
        self._widths = widths
        self._states = [*zero_states(graph, 0).values()]

    def resize(self, n_tracks: int) -> None:
        self._states = [grown(state, n_tracks) for state in self._states]

    def encode(self, batch: Batch) -> list[Array]:
        """Each output (steps, width), valid until the next call; zero where a hand has gone."""
        if batch.is_live and len(batch.steps) <= _MOST_STEPS:
            return [one[:, 0] for one in self._run(batch.joints[:, None], batch.tracks)]
        outputs = [np.zeros((len(batch.steps), width), np.float32) for width in self._widths]
        cursors, is_more = batch.starts.copy(), True
        while is_more:
            runs, tracks, fresh, is_more = _next_runs(batch.steps, cursors, batch.stops)
            if not len(runs):
                break
            for state in self._states:
                state[fresh] = 0
            results = self._run(batch.joints.take(runs, axis=0), tracks)
            for output, result in zip(outputs, results, strict=True):
                output[runs] = result
        return outputs

    def _run(self, joints: Array, tracks: Array) -> list[Array]:
        n_runs, length = joints.shape[:2]
        call, states = self._calls.sized(n_runs, length, length == 1), self._states
        fed_joints, *fed_states = call.inputs
        fed_joints[...] = joints
        for state, fed in zip(states, fed_states, strict=True):
            state.take(tracks, 0, fed, "clip")
        results = call.run()
        # A plain index is several times quicker than an array of one.
        rows = tracks if n_runs > 1 else tracks.item()
        for state, result in zip(states, results[len(results) - len(states) :], strict=True):
            state[rows] = result
        return results[: len(self._widths)]


@compiled
def _next_runs(steps: Array, cursors: Array, stops: Array) -> tuple[Array, Array, Array, bool]:
    """Take equally long runs of steps, at most one for each hand, and move `cursors` past them.

    Returns their indices (runs, length), their tracks, the tracks that start afresh, and whether
    any step is left.
    """
    starts = np.empty(_MOST_STEPS, np.int64)
    n_runs, length, is_more = 0, 0, False
    for hand in range(len(cursors)):
        at, stop = cursors[hand], stops[hand]
        while at < stop and steps[at].kind == HAND_GONE:
            at += 1
        if at < stop and (n_runs + 1) * length <= _MOST_STEPS:
            end = at + 1
            while end < min(stop, at + _MOST_STEPS) and steps[end].kind == NEXT_STEP:
                end += 1
            if n_runs == 0 or end - at == length:
                starts[n_runs], length, at = at, end - at, end
                n_runs += 1
        cursors[hand] = at
        is_more |= at < stop

    runs = np.empty((n_runs, length), np.int64)
    tracks, fresh = np.empty(n_runs, np.int64), np.empty(n_runs, np.int64)
    n_fresh = 0
    for run in range(n_runs):
        tracks[run] = fresh[n_fresh] = steps[starts[run]].track
        n_fresh += steps[starts[run]].kind == FIRST_STEP
        for position in range(length):
            runs[run, position] = starts[run] + position
    return runs, tracks, fresh[:n_fresh], is_more
