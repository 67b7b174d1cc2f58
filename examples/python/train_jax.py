"""Fits a line with JAX: `python train_jax.py FOLDER`."""

import sys
from typing import Any

import jax
import numpy as np

import dtype as dt


def loss(weights: Any, batch: dict[str, Any]) -> Any:
    return ((batch["x"] @ weights - batch["y"]) ** 2).mean()


def main() -> None:
    x = np.random.default_rng(0).standard_normal((4096, 8), np.float32)
    dt.write(sys.argv[1], {"x": x, "y": x @ np.arange(8, dtype=np.float32)}, mode="replace")

    loader = dt.open(sys.argv[1]).shuffle(7).batches(64, format="jax")
    weights, step = jax.numpy.zeros(8), jax.jit(jax.value_and_grad(loss))
    for epoch in range(2):
        loader.set_epoch(epoch)
        for batch in loader:
            error, slope = step(weights, batch)
            weights -= 0.1 * slope
    print(f"Loss {error:.6f}")


if __name__ == "__main__":
    main()
