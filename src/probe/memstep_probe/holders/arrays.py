"""What holds device memory in either framework: PyTorch's tensors and JAX's arrays."""

from math import prod
from typing import Any

from ..memory import jax
from . import tensors


def is_array(value: object) -> bool:
    return tensors.is_tensor(value) or jax.is_array_type(type(value))


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple((tensors.read(array, "shape") or ()) if tensors.is_tensor(array) else array.aval.shape)


def is_scalar(array: Any) -> bool:
    return (tensors.tensor_base().numel(array) if tensors.is_tensor(array) else prod(shape_of(array))) == 1


def visible_bytes(array: Any) -> int:
    if tensors.is_tensor(array):
        return tensors.visible_bytes(array)
    return int(prod(shape_of(array)) * array.aval.dtype.itemsize)
