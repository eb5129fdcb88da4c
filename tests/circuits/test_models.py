"""Adapters, altered models, precision, the first token, and models that cannot be used."""

import copy
import json
import shutil

import numpy as np
import pytest
import torch
from peft import IA3Config, LoraConfig, PromptTuningConfig, get_peft_model
from transformers import AutoModel

from cudr import DiscourseModule, InputError, find_circuit
from cudr.circuits.engine.engine import Engine
from cudr.held_model import HeldModel
from cudr.models import load_model, load_tokenizer
from cudr.nn.precision import require_trusted_device
from cudr.pairs.first_token import FirstToken
from cudr.pairs.types import TokenPair

PAIRS = [TokenPair([0, 1, 2, 3], [0, 1, 4, 3], [7], [8]), TokenPair([0, 5], [0, 6], [1], [2])]
ROWS = [
    {"clean": "it was late because", "corrupt": "it was late so", "answer": "it", "wrong": "we"}
]
ADAPTERS = {
    "lora": lambda: LoraConfig(r=2, target_modules="all-linear"),
    "dora": lambda: LoraConfig(r=2, target_modules="all-linear", use_dora=True),
    "head": lambda: LoraConfig(r=2, target_modules="all-linear", modules_to_save=["lm_head"]),
    "ia3": lambda: IA3Config(),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def adapted(model, kind="lora"):
    model = get_peft_model(model, ADAPTERS[kind]()).eval()
    for weight in model.parameters():
        weight.data += 0.2 * weight.requires_grad * torch.randn_like(weight)
    return model


@torch.no_grad()
def their_gaps(model):
    logits = [model(torch.tensor([pair.original])).logits[0, -1].float() for pair in PAIRS]
    return [float(x[p.answers] - x[p.wrong_answers]) for x, p in zip(logits, PAIRS, strict=True)]


@pytest.mark.parametrize(
    ("family", "kind"),
    [("gpt2", "lora"), ("gpt_neox", "lora"), *(("llama", kind) for kind in ADAPTERS)],
)
def test_an_adapter_is_analysed_as_merged_and_stays_as_it_was(tiny_model, family, kind):
    model = adapted(tiny_model(family), kind)
    before, expected = copy.deepcopy(model.state_dict()), their_gaps(model)
    assert not np.allclose(expected, their_gaps(tiny_model(family)), atol=0.02)
    np.testing.assert_allclose(Engine(model).evaluate(PAIRS, [])[1, :, 0], expected, atol=1e-4)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert their_gaps(model) == expected


def test_an_adapter_counts_in_half_precision_too(tiny_model):
    model = adapted(tiny_model("llama"))
    expected = Engine(model).attribute(PAIRS).edges
    assert np.corrcoef(Engine(model.bfloat16()).attribute(PAIRS).edges, expected)[0, 1] > 0.99


def test_an_adapter_folder_is_its_merged_model(tiny_folder, tmp_path):
    model = adapted(load_model(str(tiny_folder)))
    model.save_pretrained(tmp_path)
    options = {"method": "eap", "sizes": [3]}
    found, base = (find_circuit(name, ROWS, **options) for name in (tmp_path, tiny_folder))
    expected = find_circuit(model.merge_and_unload(), ROWS, **options)
    np.testing.assert_allclose(found.result.scores, expected.result.scores, atol=1e-5)
    assert not np.allclose(found.result.scores, base.result.scores, atol=1e-2)
    assert found.results.description["revision"] != base.results.description["revision"]


def test_other_changes_are_refused_by_name_however_small(tiny_model):
    hooked, wrapped, patched = (tiny_model("llama") for _ in range(3))
    hooked.model.layers[1].mlp.register_forward_hook(lambda module, args, out: out * 1.0001)
    attention = wrapped.model.layers[0].self_attn
    attention.q_proj = torch.nn.Sequential(attention.q_proj)
    patched.model.norm.forward = lambda x: x
    prompted = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    for model, message in [
        (hooked, r"layers\.1\.mlp has the hook"),
        (wrapped, r"q_proj is a Sequential"),
        (patched, r"model\.norm has had its forward"),
        (get_peft_model(tiny_model("llama"), prompted), "virtual tokens"),
    ]:
        with pytest.raises(InputError, match=message):
            Engine(model)


def test_the_parity_check_is_not_blinded_by_a_large_mean_logit(tiny_model):
    model = tiny_model("gpt_neox")
    model.gpt_neox.final_layer_norm.bias.data[0] = 100
    model.get_output_embeddings().weight.data[:, 0] = 10
    Engine(model)
    model.gpt_neox.layers[0].use_parallel_residual = False  # which the config does not show
    with pytest.raises(InputError, match="differs from its logits"):
        Engine(model)


def test_a_real_model_passes_the_parity_check_in_bfloat16():
    assert Engine(load_model("HuggingFaceTB/SmolLM2-135M", torch.bfloat16)).graph.layers == 30


def test_the_engine_computes_no_gradients_for_the_weights(tiny_model):
    engine = Engine(tiny_model("gpt2"))
    assert not engine.transformer.blocks[0].mlp(torch.ones(3, 16)).requires_grad


def test_logits_are_float32_under_narrow_weights(tiny_folder):
    module = DiscourseModule(str(tiny_folder), dtype="bfloat16")
    logits = module(torch.tensor([[1, 2, 3]])).logits
    assert logits.dtype == torch.float32
    assert not torch.equal(logits, logits.bfloat16().float())


def test_apples_gpu_is_refused():
    with pytest.raises(InputError, match="MPS"):
        require_trusted_device(torch.device("mps"))


def test_the_first_token_is_the_one_between_documents():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    pairs = HeldModel.of(name).pair_tokenizer
    tokenizer = pairs.tokenizer
    chat = tokenizer.apply_chat_template([{"role": "user", "content": "Hi"}], tokenize=False)
    bare, templated = pairs.prompts(["Mary left", chat], ["", ""])
    assert tokenizer.decode(bare) == "<|endoftext|>Mary left"
    assert tokenizer.decode(templated) == chat
    tokenizer.bos_token = None  # as in Qwen's instruct models, whose EOS ends a turn
    assert FirstToken(tokenizer, pairs.config).text == "<|endoftext|>"


def test_granite_gets_no_first_token():
    assert HeldModel.of("ibm-granite/granite-4.0-350m").pair_tokenizer.first_token.ids == []


def test_the_first_token_can_be_chosen_and_is_recorded(tiny_folder):
    options = {"method": "eap", "sizes": [3]}
    usual, none = (
        find_circuit(tiny_folder, ROWS, first_token=t, **options) for t in ("auto", "none")
    )
    assert [c.results.description["first_token"] for c in (usual, none)] == [
        "<|endoftext|>",
        "none",
    ]
    assert usual.top(1) != none.top(1)
    with pytest.raises(InputError, match="Give the text of one token"):
        find_circuit(tiny_folder, ROWS, first_token="two words")


def cut_short(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-999])


def diverged(folder):
    model = load_model(str(folder))
    model.transformer.h[1].mlp.c_fc.weight.data[0, 0] = torch.nan
    model.save_pretrained(folder)


def without_head(folder):
    AutoModel.from_pretrained(folder, tie_word_embeddings=False).save_pretrained(folder)


def too_few_tokens(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": 20}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_short, "damaged, cut short"),
        (diverged, r"h\.1\.mlp\.c_fc\.weight is not a number"),
        (without_head, "without its head"),
        (too_few_tokens, "outside the model's 20 tokens"),
    ],
)
def test_a_broken_model_gets_a_plain_message(tiny_folder, tmp_path, damage, message):
    damage(folder := shutil.copytree(tiny_folder, tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        find_circuit(folder, ROWS)


def test_a_loaded_model_without_a_head_gets_one_too(tiny_folder):
    with pytest.raises(InputError, match="no language-model head"):
        find_circuit(AutoModel.from_pretrained(tiny_folder), ROWS)


def test_a_revision_reaches_every_download(tiny_folder, monkeypatch):
    asked = []

    def spy(*args, revision=None, **options):
        asked.append(revision)
        raise OSError("stop")

    monkeypatch.setattr("cudr.models._base_of_adapter", lambda *_: None)
    monkeypatch.setattr("cudr.models.load_config", lambda *_: None)
    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", spy)
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", spy)
    for load in (load_model, load_tokenizer):
        with pytest.raises(InputError):
            load("a/model", revision="step3000")
    assert asked == ["step3000"] * 2
