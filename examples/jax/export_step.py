"""Writes a training step to step.mlir as StableHLO, and JAX's numbers for it to expected.npz."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, x, y):
    return jnp.mean((jnp.tanh(x @ weights[0]) @ weights[1] - y) ** 2)


def step(weights, x, y):
    value, gradients = jax.value_and_grad(loss)(weights, x, y)
    return [w - 0.1 * g for w, g in zip(weights, gradients, strict=True)], value


random = np.random.default_rng(0)
shapes = (32, 64), (64, 8), (16, 32), (16, 8)
w0, w1, x, y = (random.normal(0, 0.3, shape).astype(np.float32) for shape in shapes)

exported = jax.export.export(jax.jit(step, donate_argnums=0))([w0, w1], x, y)
Path("step.mlir").write_text(exported.mlir_module())

(new_w0, new_w1), value = step([w0, w1], x, y)
np.savez("expected.npz", w0=w0, w1=w1, x=x, y=y, new_w0=new_w0, new_w1=new_w1, loss=value)
