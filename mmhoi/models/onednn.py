"""oneDNN's float32 kernels for frozen networks on x86.

Eager PyTorch sends matrix products to MKL, which runs at under half of oneDNN's speed on recent
AMD processors, and fuses nothing. These operators are the ones that `torch.compile` emits. They
have no gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

AVAILABLE = (
    torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
)


def applies_to(x: Tensor) -> bool:
    """An exported or compiled graph keeps the plain operators, for its runtime to optimise."""
    eager = not (torch.compiler.is_compiling() or torch.jit.is_tracing())
    plain = not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    return eager and plain and AVAILABLE and x.is_cpu and x.dtype == torch.float32


def convolve(x: Tensor, conv: nn.Conv2d, shortcut: Tensor | None, relu: bool) -> Tensor:
    """`conv(x)`, plus `shortcut`, which it overwrites, then the ReLU, in one pass over memory."""
    layer = conv.weight, conv.bias, conv.padding, conv.stride, conv.dilation, conv.groups
    activation = "relu" if relu else "none"
    if shortcut is None:
        return torch.ops.mkldnn._convolution_pointwise(x, *layer, activation, [], "")
    add = torch.ops.mkldnn._convolution_pointwise_.binary
    return add(shortcut, x, *layer, "add", 1.0, activation, [], "")


class FastLinears(TorchFunctionMode):
    """Within this context, in this thread, linear layers run on oneDNN."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and len(args) == 3 and applies_to(args[0]):
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))
