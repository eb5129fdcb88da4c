import os
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from cudr.discourse.task.corpus import BUNDLED_CORPUS
from cudr.discourse.task.prompts import PromptFormat
from cudr.files.tables import write_table
from cudr.models import load_model, load_tokenizer

NOUNS = (
    "train bus letter company game doctor city school team storm river road book town price door"
)
_GEMMA = {"sliding_window": 3, "query_pre_attn_scalar": 5, "attn_implementation": "eager"}
_GRANITE = {"embedding_multiplier": 3.0, "residual_multiplier": 0.6, "logits_scaling": 2.0}
_GRANITE |= {"attention_multiplier": 0.3, "head_dim": 4}
_DENSE = {"num_local_experts": 0, "shared_intermediate_size": 24, "mamba_n_heads": 4}
_DENSE |= {"layer_types": ["attention"] * 2}
FAMILIES = {
    "gpt2": ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
    "neox": ("gpt_neox", {"rotary_pct": 0.5}),
    "neox-serial": ("gpt_neox", {"use_parallel_residual": False, "rotary_pct": 1.0}),
    "llama": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "mistral": ("mistral", {"sliding_window": 3}),
    "qwen2": ("qwen2", {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1}),
    "qwen3": ("qwen3", {}),
    "gemma2": ("gemma2", _GEMMA | {"attn_logit_softcapping": 1.5, "final_logit_softcapping": 2.0}),
    "gemma3": ("gemma3_text", _GEMMA | {"layer_types": ["sliding_attention", "full_attention"]}),
    "granite": ("granite", _GRANITE),
    "granite4": ("granitemoehybrid", _GRANITE | _DENSE | {"position_embedding_type": "rope"}),
}


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent / "fixtures"


@pytest.fixture(scope="session")
def outside():
    """Public data that others made, which cannot be kept in this repository."""
    folder = os.environ.get("CUDR_OUTSIDE_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CUDR_OUTSIDE_DATA names no folder")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_model():
    """Builds a random model of a family, with every weight and bias far from its default."""

    def build(family, vocabulary=50, **options):
        shape = {"vocab_size": vocabulary, "hidden_size": 16, "num_attention_heads": 4}
        shape |= {"num_hidden_layers": 2, "max_position_embeddings": 128}
        shape |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": None}
        if family != "gpt2":
            shape["intermediate_size"] = 24
        if family not in ("gpt2", "gpt_neox"):
            shape |= {"num_key_value_heads": 2, "head_dim": 6}
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **shape | options))
        for weight in model.parameters():
            weight.data += 0.3 * torch.randn_like(weight)
        return model.eval()

    return build


@pytest.fixture(scope="session", params=FAMILIES)
def model(request, tiny_model):
    family, options = FAMILIES[request.param]
    return tiny_model(family, **options).double()


@pytest.fixture(scope="session")
def tiny_folder(tiny_model, tmp_path_factory):
    """A small random GPT-2 with a small tokenizer, as a user's model folder."""
    folder = tmp_path_factory.mktemp("tiny")
    text = BUNDLED_CORPUS.read_text().splitlines()[:60] + [PromptFormat().template] * 50
    tokenizer = load_tokenizer("openai-community/gpt2").train_new_from_iterator(text, 1500)
    tokenizer.save_pretrained(folder)
    tiny_model("gpt2", len(tokenizer), max_position_embeddings=256).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def gpt2():
    return load_model("openai-community/gpt2"), load_tokenizer("openai-community/gpt2")


@pytest.fixture(scope="session")
def rows():
    return [
        {"clean": f"the {noun} was {state} because", "corrupt": f"the {noun} was {state} so"}
        | {"answer": "it", "wrong_answer": "we"}
        for noun in NOUNS.split()
        for state in ("late", "old")
    ]


@pytest.fixture
def here(tmp_path, monkeypatch, rows):
    """An empty working folder, but for pairs.csv."""
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "pairs.csv", list(rows[0]), rows)
    return tmp_path
