# What Triton, Taichi and Warp do with a kernel: read its source, walk its names, and hash its code for a cache key.
import ast
import dis
import hashlib
import inspect

import kernels


def local_kernel(values):
    for value in values:
        yield value + kernels.BLOCK


for function in (kernels.add, local_kernel):
    code = function.__code__
    print(inspect.getsourcelines(function)[1], ast.dump(ast.parse(inspect.getsource(function))))
    print(hashlib.sha1(code.co_code).hexdigest(), code.co_names, code.co_varnames, code.co_stacksize)
    print([type(constant).__name__ for constant in code.co_consts], list(dis.findlinestarts(code)))
    print(sorted(inspect.getclosurevars(function).globals))
print(sorted(vars(kernels)), type(kernels.__loader__).__name__, kernels.__cached__)
print(kernels.add([1], [2]), list(local_kernel([1])))
