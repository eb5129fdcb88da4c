import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from cudr.causality.design import stimuli

CHAT_TEMPLATE = (
    "<s>{% for turn in messages %}{{ turn.role }}: {{ turn.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@pytest.fixture(scope="session")
def tiny_model():
    def build(family="llama", vocab_size=24, **options):
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
        if family in ("llama", "mistral", "qwen2", "qwen3", "gemma2", "gpt_neox"):
            sizes |= {"intermediate_size": 24, "max_position_embeddings": 256}
        if family in ("llama", "mistral", "qwen2", "qwen3", "gemma2"):
            sizes |= {"num_key_value_heads": 2, "head_dim": 4}
        tokens = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
        config = AutoConfig.for_model(family, vocab_size=vocab_size, **sizes, **tokens, **options)
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
        for weight in model.parameters():  # large enough for the context to matter
            if weight.ndim == 2:
                weight.normal_(std=0.35)
        return model

    return build


@pytest.fixture(scope="session")
def tiny_tokenizer():
    def build(chat_template=CHAT_TEMPLATE):
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = decoders.ByteLevel()
        core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
        trainer = trainers.BpeTrainer(
            vocab_size=300,
            special_tokens=["<s>", "</s>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        core.train_from_iterator([f" he {verb.past}" for verb in stimuli.load_verbs("en")], trainer)
        return PreTrainedTokenizerFast(
            tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=chat_template
        )

    return build
