"""Many small arrays of indices, sent to a device in one transfer."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def uploaded(device: torch.device, *arrays: ArrayLike) -> list[Tensor]:
    """Each as int64 in its own shape. Every transfer makes the host wait for a GPU.

    >>> uploaded(torch.device("cpu"), [[1, 2]], [True])
    [tensor([[1, 2]]), tensor([1])]
    """
    whole = [np.asarray(array).astype(np.int64, copy=False) for array in arrays]
    flat = torch.as_tensor(np.concatenate([array.ravel() for array in whole]), device=device)
    parts = flat.split([array.size for array in whole])
    return [part.view(array.shape) for part, array in zip(parts, whole, strict=True)]
