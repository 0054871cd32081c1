import collections
import sys

import jax
import jax.numpy as jnp


@jax.jit
def step(weights, batch):
    for part in (batch[:4], batch[4:]):
        loss, gradient = jax.value_and_grad(lambda w: jnp.mean((part @ w) ** 2))(weights)
        weights = weights - 0.01 * gradient
    return weights, loss


data = []
for index in range(20):
    data.append(jnp.full((8, 16), index / 20))
weights, losses, recent = jnp.ones((16, 16)), [], collections.deque(maxlen=500)
for epoch in range(3):
    for batch in data:
        weights, loss = step(weights, batch)
        if sys.argv[1] == "losses":
            losses.append(loss)
        elif sys.argv[1] == "window":
            recent.append(weights)
        elif sys.argv[1] == "cycle":
            state = {"weights": weights}
            state["self"] = state
