import os
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from cudr.discourse.task.corpus import BUNDLED_CORPUS
from cudr.discourse.task.prompts import PromptFormat
from cudr.models import load_model, load_tokenizer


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
