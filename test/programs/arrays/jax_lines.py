import time

import jax
import numpy as np
from jax._src import xla_bridge

for _ in range(50):
    time.sleep(0.01)
assert not xla_bridge.backends_are_initialized()
jax.config.update("jax_num_cpu_devices", 2)
donating = jax.jit(lambda x: x + 1, donate_argnums=0)
halves = jax.sharding.NamedSharding(jax.make_mesh((2,), ("rows",)), jax.P("rows"))

first = jax.numpy.ones((512, 512)).block_until_ready()
alias = jax.device_put(first, first.device)
second = (first * 2).block_until_ready()
second = donating(second).block_until_ready()
sharded = jax.device_put(np.ones((1024, 512), "float32"), halves).block_until_ready()
shards = sharded.addressable_shards
del first
del alias
second.delete()


def slowly(x):
    time.sleep(0.2)
    return x


# Asking a queued array for its address would wait with the GIL held, and the callback would never run.
calling_back = jax.jit(lambda x: jax.pure_callback(slowly, x, x @ x))
queued = calling_back(calling_back(jax.numpy.ones((512, 512)))) + 1
print(float(queued[0, 0]))
