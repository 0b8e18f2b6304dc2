"""Time the eigen kernel against `torch.linalg.eigh` and log, in float32 on one thread.

python benchmarks/eigen_kernel.py
"""

import time
from collections.abc import Callable
from functools import partial
from timeit import Timer

import numpy as np
import torch

from handcue.model.spd import gaussian_map
from handcue.runtime.eigen import lapack_log, load_kernel_log

FLOOR = 1e-4
# The default network has five matrices for each stream in a step.
COUNTS = (5, 20, 80, 320, 2560)
N_ROUNDS = 9


def torch_log(matrices: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(matrices)
    return (vectors * values.clamp(min=FLOOR).log().unsqueeze(-2)) @ vectors.mT


def best_times_us(calls: list[Callable[[], object]], n_calls: int) -> list[float]:
    """CPU time for a call. The calls take turns, so a busy machine slows them alike."""
    timers = [Timer(call, timer=time.process_time) for call in calls]
    rounds = [[timer.timeit(n_calls) for timer in timers] for _ in range(N_ROUNDS)]
    return (np.min(rounds, axis=0) / n_calls * 1e6).tolist()


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    kernel_log = load_kernel_log()
    print("10×10 Gaussians of synthetic 10-frame clips. Errors are the largest against float64.")
    print("matrices   torch µs  kernel µs   ratio   torch error  kernel error")
    for count in COUNTS:
        clips = 3 * torch.randn(count, 1, 9) + 0.3 * torch.randn(count, 10, 9).cumsum(1)
        tensor = gaussian_map(clips, ridge=0.03)
        calls = [partial(torch_log, tensor), partial(kernel_log, tensor.numpy(), FLOOR)]
        torch_us, kernel_us = best_times_us(calls, n_calls=max(3, 3000 // count))
        exact = lapack_log(tensor.numpy(), FLOOR)
        torch_error, kernel_error = (np.abs(np.asarray(call()) - exact).max() for call in calls)
        print(
            f"{count:8} {torch_us:10.1f} {kernel_us:10.1f} {torch_us / kernel_us:6.1f}×"
            f" {torch_error:13.1e} {kernel_error:13.1e}"
        )


if __name__ == "__main__":
    main()
