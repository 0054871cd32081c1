"""Shows tensors in the Variables view without allocating. PyTorch's own repr makes temporaries, or never returns."""

import sys
import threading
from collections.abc import Callable
from typing import Any

from .. import imports
from ..sizes import size_text

_MAX_VALUES_SHOWN = 8
_PLAIN_ATTRIBUTES = ("dtype", "device", "layout", "requires_grad", "grad_fn")


def _values_text(tensor: Any) -> str:
    """A few values, where reading them makes no tensor and runs no pending work but the device's queue."""
    if tensor.device.type not in ("cpu", "cuda") or tensor.is_conj() or tensor.is_neg():
        return ""
    if tensor.numel() == 1:
        return f"{tensor.item():.6g}, "
    if tensor.is_cpu and tensor.dim() == 1 and tensor.numel() <= _MAX_VALUES_SHOWN:
        return f"[{', '.join(f'{value:.6g}' for value in tensor.tolist())}], "
    return ""


def summary(tensor: Any) -> str:
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction():
        dtype = str(tensor.dtype).removeprefix("torch.")
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
            shape = "nested" if tensor.is_nested else list(tensor.shape)
            return f"{type(tensor).__name__}(shape={shape}, {dtype}, {tensor.device}, {tensor.layout})"
        try:
            values = _values_text(tensor) if type(tensor) in (torch.Tensor, torch.nn.Parameter) else ""
        except RuntimeError:
            values = ""  # Inside vmap, or after a CUDA error.
        size = size_text(tensor.numel() * tensor.element_size())
        return f"{type(tensor).__name__}({values}shape={list(tensor.shape)}, {dtype}, {tensor.device}, {size})"


class _TensorChildren:
    """pydevd's resolver interface. Its default reads every property, and `T`, `real` and `data` make tensors."""

    def can_provide(self, kind: type, name: str) -> bool:
        tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
        return tensor_type is not None and issubclass(kind, tensor_type)

    def get_contents_debug_adapter_protocol(self, tensor: Any, fmt: object = None) -> list[tuple[str, Any, str | None]]:
        torch = sys.modules["torch"]
        with torch._C.DisableTorchFunction():
            names = [*([] if tensor.is_nested else ["shape"]), *_PLAIN_ATTRIBUTES]
            if tensor.layout == torch.strided:
                names.append("nbytes")
            if tensor.is_leaf or tensor.retains_grad:
                names.append("grad")
            if tensor._base is not None:
                names.append("_base")
            children = {name: getattr(tensor, name) for name in names} | vars(tensor)
        return [(name, value, f".{name}") for name, value in children.items()]


def install(variable_details: Any) -> None:
    """Takes pydevd's module that describes values. Only the console and Copy Value still print a tensor's data."""
    handler = variable_details._TYPE_RESOLVE_HANDLER
    handler._initialize()
    handler._resolve_providers = [_TensorChildren(), *handler._resolve_providers]
    describing = threading.local()

    def summarise_in_views(printer: Any) -> None:
        plain_str = printer._str

        # Replaced beneath `__repr__`, so that tensors inside lists, dataclasses and model outputs are covered too.
        def tensor_str(tensor: Any, **options: Any) -> str:
            return summary(tensor) if getattr(describing, "active", False) else str(plain_str(tensor, **options))

        printer._str = tensor_str

    def describing_values(describe: Callable[..., Any]) -> Callable[..., Any]:
        def get_variable_details(value: Any, *args: Any, context: str | None = None, **options: Any) -> Any:
            describing.active = context not in ("repl", "clipboard")
            try:
                return describe(value, *args, context=context, **options)
            finally:
                describing.active = False

        return get_variable_details

    def wrap(suspended_frames: Any) -> None:
        suspended_frames.get_variable_details = describing_values(suspended_frames.get_variable_details)

    imports.when_defined("torch._tensor_str", "_str", summarise_in_views)
    imports.when_defined("_pydevd_bundle.pydevd_suspended_frames", "get_variable_details", wrap)
