"""The products of both kinds of CPU, whichever this one is."""

import pytest
import torch
import torch.nn.functional as F

from cudr.nn.linear import PackedWeight, by_head, linear, mixed, tanh_gelu


@pytest.fixture(autouse=True, params=[False, True])
def has_avx512(request, monkeypatch):
    monkeypatch.setattr("cudr.nn.linear._HAS_AVX512", request.param)
    return request.param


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


@pytest.mark.parametrize("tokens", [5, 200, 600])  # all heads at once, by twos, and one by one
@pytest.mark.parametrize("heads", [torch.tensor([2, 0, 2]), None])
def test_products_by_head(tokens, heads):
    assert_same(
        lambda x, weights: by_head(x, weights, heads, torch.sin),
        lambda x, weights: x.sin() @ (weights if heads is None else weights[heads]),
        random((3, tokens, 512), (3, 512, 16)),
    )


def test_the_gelu_far_from_zero():
    x = torch.tensor([-1e20, -300, -6, -0.5, 0, 0.5, 6, 300, 1e20])
    torch.testing.assert_close(tanh_gelu(x), F.gelu(x, approximate="tanh"))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch has no oneDNN here")
@pytest.mark.parametrize("rows", [4, 100])
@torch.no_grad()
def test_a_weight_is_packed_only_where_that_gains(rows, has_avx512):
    x, weight = random((rows, 24), (40, 24))
    packed = PackedWeight(weight)
    torch.testing.assert_close(linear(x, weight, packed=packed), x @ weight.T)
    assert ("copy" in vars(packed)) == (has_avx512 or rows == 4)
