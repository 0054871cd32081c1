import mlx.core as mx

kept = []
for step in range(20):
    lazy = mx.zeros((512, 512))
    mx.eval(lazy)
    kept.append(lazy)
print(mx.get_active_memory())
