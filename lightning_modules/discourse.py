"""The one LightningModule: fine-tuning on pairs, accuracy, and generation."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Literal

import torch
from lightning import LightningModule
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase
lazy from transformers import get_linear_schedule_with_warmup  # it brings PEFT

from cudr.causality.decoding import Decoding
from cudr.causality.generation.generator import Continuation, ContinuationGenerator, PromptBatch
from cudr.causality.generation.scoring import Score, ScoreBatch, score
from cudr.circuits.objective import deciding_logits, logit_diffs, task_loss
from cudr.errors import InputError
from cudr.held_model import HeldModel, weights_digest
from cudr.lightning_modules.metrics import GroupAccuracies
from cudr.nn.adapters import with_lora
from cudr.nn.own_forward import wide_logits, without_dropout
from cudr.nn.parts import without_autocast
from cudr.nn.precision import (
    bfloat16_is_harmless,
    default_device,
    has_fast_bfloat16,
    require_trusted_device,
)
from cudr.nn.verification import description_if_exact
from cudr.pairs.first_token import AUTO
from cudr.pairs.types import PairBatch, TokenPair

_PROBE = "The harbour was quiet that morning, because most of the boats had left before dawn."
# What a fine-tuned model's config says of its prompts. A checkpoint carries it too.
_PROMPT_SETTINGS = ("cudr_prompt_format", "cudr_first_token")


class DiscourseModule(LightningModule):
    """A Hugging Face causal language model. The data decide what a step does with it.

    No step uses dropout, and logits are always computed in float32.

    Args:
        name: A model or a PEFT adapter on huggingface.co, or a folder such as the `model/` of an
            earlier run.
        dtype: The type of the weights. `auto` is bfloat16 on a GPU and float32 elsewhere.
        learning_rate: AdamW's peak rate, after a linear warm-up and before a linear decay.
        warmup: The share of the steps that warm up.
        weight_decay: AdamW's decay, on matrices only.
        freeze_embeddings: Leave the token, position and output embeddings as they are. By default
            true, except for a loaded `model`, of which all is trained that you left trainable.
        autocast: Fine-tune with bfloat16 products on hardware that has them. `auto` does so if the
            model's predictions stay near float32's. Validation and analysis never do.
        decoding: How continuations are generated.
        revision: A branch, tag or commit of `name`, such as Pythia's `step3000`.
        first_token: What stands before a prompt: `auto`, `none`, or the text of a token.
        lora_rank: Train only a new LoRA adapter of this rank, on each linear layer of the blocks.
        model: A loaded model or a PeftModel, in place of `name`.
        tokenizer: Needed only for a loaded model that came from no name or folder.
        lazy: Load the weights only when a Trainer has checked the data.
    """

    def __init__(
        self,
        name: str = "openai-community/gpt2",
        dtype: Literal["float32", "bfloat16", "auto"] = "float32",
        learning_rate: float = 1e-4,
        warmup: float = 0.1,
        weight_decay: float = 0.01,
        freeze_embeddings: bool | None = None,
        autocast: bool | Literal["auto"] = "auto",
        decoding: Decoding | None = None,
        revision: str | None = None,
        first_token: str = AUTO,
        lora_rank: int | None = None,
        model: nn.Module | None = None,
        tokenizer: PreTrainedTokenizerBase | None = None,
        lazy: bool = False,
    ) -> None:
        super().__init__()
        if lora_rank is not None and lora_rank < 1:
            raise InputError(f"lora_rank must be positive, not {lora_rank}.")
        self.held = HeldModel.of(name if model is None else model, tokenizer, revision, first_token)
        came_loaded = self.held.network is not None
        if came_loaded and dtype != "float32":
            raise InputError("A loaded model keeps the type of its weights. Leave out dtype.")
        self.decoding = (
            Decoding(**decoding) if isinstance(decoding, dict) else decoding or Decoding()
        )
        self.save_hyperparameters(ignore=["model", "tokenizer", "lazy"])
        # Plain values only, so that a checkpoint loads with `weights_only`.
        plain: dict[str, Any] = {"name": self.held.name, "decoding": asdict(self.decoding)}
        plain["freeze_embeddings"] = (
            not came_loaded if freeze_embeddings is None else freeze_embeddings
        )
        self.hparams.update(plain)
        self._hparams_initial: Any = deepcopy(self.hparams)  # what loggers are given

        self.network: Any = None
        self.accuracy: list[dict[str, Any]] = []  # of the last validation or test epoch
        self.trains_in_bfloat16 = False
        self._described = False  # whether cudr's faster forward pass is exact for the model
        self._generator: ContinuationGenerator | None = None
        if not lazy:
            self.configure_model()

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self.held.tokenizer

    def configure_model(self) -> None:
        """Load the weights and choose which are trained. You can change that afterwards."""
        if self.network is not None:
            return
        device = self.trainer.strategy.root_device.type if self._trainer else default_device()
        dtype = self.hparams["dtype"]
        narrow = dtype == "bfloat16" or (dtype == "auto" and device == "cuda")
        network = self.held.load(torch.bfloat16 if narrow else torch.float32)
        if self.hparams["freeze_embeddings"]:
            for part in network.modules():
                if isinstance(part, nn.Embedding) or part is network.get_output_embeddings():
                    part.requires_grad_(False)
        if rank := self.hparams["lora_rank"]:
            network = self.held.network = with_lora(network, rank)
        self.network = network

    def setup(self, stage: str) -> None:
        require_trusted_device(self.trainer.strategy.root_device)
        self.configure_model()

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **options: Any
    ) -> Any:
        """The Hugging Face model's output, with `logits` [batch, tokens, vocabulary]."""
        with without_dropout(self.network), wide_logits(self.network):
            return self.network(input_ids=input_ids, attention_mask=attention_mask, **options)

    # Fine-tuning

    def on_fit_start(self) -> None:
        self.network.train()  # only so that Lightning does not warn: no step uses dropout
        self._described = description_if_exact(self.network, merge=False) is not None
        wanted = self.hparams["autocast"] and has_fast_bfloat16(self.device)
        if wanted and self.hparams["autocast"] == "auto":
            wanted = bfloat16_is_harmless(self._probe_logits, self.device)
        self.trains_in_bfloat16 = self.trainer.strategy.broadcast(bool(wanted))
        self.held.config.cudr_first_token = self.held.pair_tokenizer.first_token.text

    def configure_optimizers(self) -> Any:
        if not (trained := [weight for weight in self.parameters() if weight.requires_grad]):
            raise InputError("Every weight of the model is frozen, so there is nothing to train.")
        matrices: dict[str, Any] = {"params": [weight for weight in trained if weight.ndim > 1]}
        others = {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0}
        optimizer = torch.optim.AdamW(
            [matrices, others],
            lr=self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
            # Lightning's mixed precision cannot clip the gradients of a fused optimizer.
            fused="mixed" not in self.trainer.precision,
        )
        steps = int(self.trainer.estimated_stepping_batches)
        warmup_steps = int(self.hparams["warmup"] * steps)
        schedule = get_linear_schedule_with_warmup(optimizer, warmup_steps, steps)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def training_step(self, batch: PairBatch, batch_idx: int = 0) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.trains_in_bfloat16):
            loss, accuracy = task_loss(self.network, batch, self._described)
        self.log("train/accuracy", accuracy, batch_size=1)
        self.log("train/loss", loss, prog_bar=True, batch_size=1)
        return loss * batch.weight

    def on_train_epoch_end(self) -> None:
        # Checked once an epoch, since reading a value makes the host wait for the device.
        loss = self.trainer.callback_metrics.get("train/loss")
        if loss is not None and not loss.isfinite():
            raise InputError("Training diverged: the loss is not finite. Lower the learning rate.")

    def on_train_end(self) -> None:
        self.held.weights_id = weights_digest(self.network)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        config = vars(self.held.config)
        checkpoint["cudr_prompts"] = {n: config[n] for n in _PROMPT_SETTINGS if n in config}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        vars(self.held.config).update(checkpoint.get("cudr_prompts", {}))
        if not (self._trainer and self.trainer.state.fn == "fit"):
            self.held.weights_id = weights_digest(checkpoint["state_dict"])

    def _probe_logits(self) -> Tensor:
        """After each word of a plain sentence."""
        (tokens,) = self.held.pair_tokenizer.prompts([_PROBE], ["The probe"])
        starts = [tokens[:end] for end in range(2, len(tokens))][
            : self.held.pair_tokenizer.context - 1
        ]
        pairs = [TokenPair(start, start, [], []) for start in starts]
        return deciding_logits(self.network, pairs, self._described, directions=1)

    # Accuracy

    def on_validation_epoch_start(self) -> None:
        self._generator, self._accuracies = None, GroupAccuracies()
        self._is_checked = self.trainer.state.fn == "fit"

    def validation_step(
        self, batch: PairBatch | PromptBatch | ScoreBatch, batch_idx: int = 0
    ) -> Any:
        if isinstance(batch, PromptBatch | ScoreBatch):
            return self.predict_step(batch, batch_idx)
        if batch.pairs:
            if not self._is_checked:
                self._described = description_if_exact(self.network, merge=False) is not None
                self._is_checked = True
            with without_autocast(self.device):
                differences = logit_diffs(self.network, batch.pairs, self._described)
            self._accuracies.update(batch.group, *differences)
        return None

    def on_validation_epoch_end(self) -> None:
        self._generator = None
        stage = "test" if self.trainer.testing else "val"
        self.accuracy = self._accuracies.compute(self.device)
        for figures in self.accuracy:
            names = figures.keys() - {"group", "pairs"}
            prefix = f"{stage}/{figures['group']}/"
            self.log_dict({prefix + n: figures[n] for n in sorted(names)}, sync_dist=True)

    test_step = validation_step
    on_test_epoch_start = on_validation_epoch_start
    on_test_epoch_end = on_validation_epoch_end

    # Generation

    def predict_step(
        self, batch: PromptBatch | ScoreBatch | Sequence[str], batch_idx: int = 0
    ) -> list[Continuation] | list[Score]:
        """Continue or score a DataModule's prompts, or continue a list of texts as they are."""
        if not isinstance(batch, PromptBatch | ScoreBatch):
            texts = [text for text in batch for _ in range(self.decoding.samples)]
            tokens = self.tokenizer(texts)["input_ids"]
            lengths = self.decoding.new_tokens(), self.decoding.least_tokens()
            batch = PromptBatch(range(len(texts)), tokens, [{}] * len(texts), *lengths)
        with without_autocast(self.device):
            if self._generator is None:
                self._generator = ContinuationGenerator(self.network, self.tokenizer, self.decoding)
            if isinstance(batch, ScoreBatch):
                return score(self._generator.model, batch)
            return self._generator(batch)

    def on_predict_start(self) -> None:
        self._generator = None  # it holds copies of the weights, which may have changed

    on_predict_end = on_predict_start

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        """Our batches are lists of token numbers, which each step packs on the device itself."""
        if isinstance(batch, PairBatch | PromptBatch | ScoreBatch):
            return batch
        return super().transfer_batch_to_device(batch, device, dataloader_idx)
