"""3 x 3 convolution with a quarter of the multiplications: F(4, 3) of Lavin and Gray, 2016.

PyTorch's CPU convolutions lack it, and these layers are half of a ResNet's arithmetic.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _on_both_axes(rows: list[list[int]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


# Polynomials are evaluated at 0, 1, -1, 2, -2 and infinity, multiplied, and interpolated.
_FILTER = _on_both_axes([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]])
_INPUT = _on_both_axes(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_OUTPUT = _on_both_axes(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)
_POINT_ONE = 7  # The product at (1, 1) reaches every output once, so it can carry the bias.


def pays_off(conv: nn.Conv2d) -> bool:
    """Whether it applies. Below 128 channels, the transforms cost what the products save."""
    shape = (conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups)
    return shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1) and conv.in_channels >= 128


def transform_filters(weight: Tensor) -> Tensor:
    """[K, C, 3, 3] -> [36, C, K]."""
    taps = weight.permute(2, 3, 1, 0).reshape(9, -1)
    return (_FILTER / 24**2 @ taps).view(36, weight.shape[1], weight.shape[0])


def convolve(x: Tensor, filters: Tensor, bias: Tensor) -> Tensor:
    """[B, C, H, W] -> [B, K, H, W] in channels-last memory, a 4 x 4 tile from each 6 x 6."""
    batch, channels, height, width = x.shape
    padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4))
    tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
    rows, columns = tiles.shape[3:5]
    products = (_INPUT @ tiles.reshape(36, -1)).view(36, -1, channels) @ filters
    products[_POINT_ONE] += bias
    out = (_OUTPUT @ products.view(36, -1)).view(4, 4, batch, rows, columns, -1)
    out = out.permute(2, 3, 0, 4, 1, 5).reshape(batch, 4 * rows, 4 * columns, -1)
    return out[:, :height, :width].contiguous().permute(0, 3, 1, 2)
