"""Forward and backward through our SPD layers, beside spd_learn's. Needs `pip install spd_learn`.

python -m benchmarks.speed.layers
"""

from functools import partial
from timeit import timeit

import torch
from spd_learn import modules as theirs
from torch import Tensor, nn

from handcue import spd as ours

SIZE, FLOOR, ROUNDS = 10, 1e-4, 15
BATCHES = (32, 256, 4096)


def pairs() -> dict[str, tuple[nn.Module, nn.Module]]:
    own = ours.BiMap(in_size=SIZE, out_size=SIZE), ours.ReEig(FLOOR)
    own += (nn.Sequential(ours.LogEig(FLOOR), ours.VecMat(SIZE)),)
    peer = theirs.BiMap(SIZE, SIZE), theirs.ReEig(FLOOR), theirs.LogEig()
    layers = dict(
        zip(("BiMap", "ReEig", "LogEig, VecMat"), zip(own, peer, strict=True), strict=True)
    )
    return layers | {"All in a row": (nn.Sequential(*own), nn.Sequential(*peer))}


def there_and_back(layer: nn.Module, matrices: Tensor) -> None:
    layer(matrices).square().sum().backward()


def times_faster(own: nn.Module, peer: nn.Module, batch: int) -> float:
    """They take turns, and each one's best round counts."""
    matrices = ours.GaussAgg(ridge=0.01)(torch.randn(batch, 30, SIZE - 1)).requires_grad_()
    runs = [partial(there_and_back, layer, matrices) for layer in (own, peer)]
    rounds = [[timeit(run, number=1 + 1000 // batch) for run in runs] for _ in range(ROUNDS)]
    own_s, peer_s = map(min, zip(*rounds, strict=True))
    return peer_s / own_s


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| Times faster, for a batch of |", " | ".join(f"{batch:,}" for batch in BATCHES), "|")
    print("| --- " * (1 + len(BATCHES)) + "|")
    for name, pair in pairs().items():
        print(f"| {name} |", " | ".join(f"{times_faster(*pair, n):.1f}" for n in BATCHES), "|")


if __name__ == "__main__":
    main()
