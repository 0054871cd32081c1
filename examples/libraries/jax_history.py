"""A JAX training loop that keeps each step's predictions on the device."""

import jax
import jax.numpy as jnp


def loss_of(weights, batch):
    predictions = jnp.tanh(batch @ weights["hidden"]) @ weights["out"]
    return jnp.mean((predictions - batch[:, :8]) ** 2), predictions


@jax.jit
def train_step(weights, batch):
    (_, predictions), gradients = jax.value_and_grad(loss_of, has_aux=True)(weights, batch)
    return jax.tree.map(lambda weight, gradient: weight - 0.1 * gradient, weights, gradients), predictions


key = jax.random.key(0)
weights = {"hidden": jax.random.normal(key, (32, 64)) / 8, "out": jnp.zeros((64, 8))}
history = []

for step in range(60):
    batch = jax.random.normal(jax.random.fold_in(key, step), (128, 32))
    weights, predictions = train_step(weights, batch)
    history.append(predictions)
