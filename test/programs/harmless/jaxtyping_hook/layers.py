# ruff: noqa: F722
import numpy
from jaxtyping import Float


def project(batch: Float[numpy.ndarray, "rows inner"], weight: Float[numpy.ndarray, "inner columns"]):
    product = batch @ weight
    return product
