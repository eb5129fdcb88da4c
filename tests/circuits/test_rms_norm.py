import pytest
import torch
import torch.nn.functional as F

from cudr.nn.rms_norm import rms_norm


@pytest.mark.parametrize("shape", [(8,), (5, 8), (2, 3, 4, 8), (0, 8)])
def test_values_and_gradients_equal_pytorchs(shape):
    torch.manual_seed(0)
    x, weight = (torch.randn(s, dtype=torch.float64, requires_grad=True) for s in (shape, (8,)))
    upstream = torch.randn(shape, dtype=torch.float64)
    expected, found = F.rms_norm(x, (8,), weight, 0.01), rms_norm(x, weight, 0.01)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, (x, weight), upstream) for y in (found, expected))
    )
    with torch.no_grad():
        torch.testing.assert_close(rms_norm(x, weight, 0.01), expected)
