"""The oneDNN paths, which only float32 and large enough matrices take."""

import pytest
import torch
import torch.nn.functional as F

from cudr.nn.linear import by_head, linear, mixed, tanh_gelu


def random(*shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) / 4 for shape in shapes]


def assert_same(ours, plain, inputs):
    with torch.no_grad():
        torch.testing.assert_close(ours(*inputs), plain(*inputs), atol=1e-4, rtol=1e-4)
    inputs = [x.requires_grad_() for x in inputs]
    found, expected = (
        torch.autograd.grad(f(*inputs).square().sum(), inputs) for f in (ours, plain)
    )
    torch.testing.assert_close(found, expected, atol=1e-2, rtol=1e-4)


def test_a_fused_activation():
    assert_same(
        lambda *args: linear(*args, tanh_gelu),
        lambda *args: F.gelu(F.linear(*args), approximate="tanh"),
        random((2, 5, 24), (40, 24), (40,)),
    )


@pytest.mark.parametrize(("readers", "writers"), [(1, 3), (9, 1), (9, 5)])
def test_mixed_rows(readers, writers):
    inputs = random((70,), (readers, writers), (writers, 70))
    assert_same(mixed, lambda start, shares, rows: start + shares @ rows, inputs)


@pytest.mark.parametrize("width", [8, 512])
def test_products_by_head(width):
    heads = torch.tensor([2, 0, 2])
    assert_same(
        lambda x, weights: by_head(x, weights, heads, torch.sin),
        lambda x, weights: x.sin() @ weights[heads],
        random((3, 5, width), (4, width, 64)),
    )
