"""The eigen kernel against `torch.linalg.eigh` and log, in float32 on one thread.

Run alone, it prints its figures as JSON: Numba chooses its target once in each process.
"""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from timeit import Timer

import numpy as np
import torch

from handcue.arrays import Array
from handcue.model.networks.blocks import RIDGE
from handcue.model.spd import gaussian_map
from handcue.runtime.eigen import lapack_log, load_kernel_log

FLOOR = 1e-4
# The default network has five matrices for each stream in a step.
COUNTS = (320, 5)


def torch_log(matrices: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(matrices)
    return (vectors * values.clamp(min=FLOOR).log().unsqueeze(-2)) @ vectors.mT


def best_times_us(
    calls: Sequence[Callable[[], object]], n_rounds: int, n_calls: int = 1
) -> list[float]:
    """CPU time for a call. The calls take turns, so a busy machine slows them alike."""
    timers = [Timer(call, timer=time.process_time) for call in calls]
    rounds = [[timer.timeit(n_calls) for timer in timers] for _ in range(n_rounds)]
    return (np.min(rounds, axis=0) / n_calls * 1e6).tolist()


def kernel_figures() -> list[dict[str, float]]:
    """For each of `COUNTS`, on 10×10 Gaussians of synthetic clips. Errors are against float64."""
    torch.manual_seed(0)
    write_logs, figures = load_kernel_log(), []

    def kernel_log(matrices: Array) -> Array:
        write_logs(matrices, FLOOR, logs := np.empty_like(matrices))
        return logs

    for count in COUNTS:
        clips = 3 * torch.randn(count, 1, 9) + 0.3 * torch.randn(count, 10, 9).cumsum(1)
        tensor = gaussian_map(clips, ridge=RIDGE)
        calls = [partial(torch_log, tensor), partial(kernel_log, tensor.numpy())]
        exact = lapack_log(tensor.numpy(), FLOOR)
        errors = [float(np.abs(np.asarray(call()) - exact).max()) for call in calls]
        times = best_times_us(calls, n_rounds=9, n_calls=1600 // count)
        names = ("torch_us", "kernel_us", "torch_error", "kernel_error")
        figures.append(dict(zip(names, times + errors, strict=True)))
    return figures


if __name__ == "__main__":
    print(json.dumps(kernel_figures()))
