import pytest

FAMILIES = {
    "gpt2": ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
    "neox": ("gpt_neox", {"rotary_pct": 0.5}),
    "neox-serial": ("gpt_neox", {"use_parallel_residual": False, "rotary_pct": 1.0}),
    "llama": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "mistral": ("mistral", {"sliding_window": 3}),
    "qwen2": ("qwen2", {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1}),
    "qwen3": ("qwen3", {}),
}


@pytest.fixture(scope="session", params=FAMILIES)
def model(request, tiny_model):
    family, options = FAMILIES[request.param]
    return tiny_model(family, **options).double()
