import numpy
from jaxtyping import TypeCheckError, install_import_hook

with install_import_hook("layers", "typeguard.typechecked"):
    import layers

print(layers.project(numpy.ones((2, 3)), numpy.ones((3, 4))).shape)
try:
    layers.project(numpy.ones((2, 3)), numpy.ones((5, 4)))
except (TypeCheckError, ValueError) as error:
    print(type(error).__name__)
