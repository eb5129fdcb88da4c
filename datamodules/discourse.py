"""The CuDR task, and next-sentence prediction in the same prompt."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader

from cudr.datamodules.base import MinimalPairsDataModule, require_positive
from cudr.datamodules.sharding import step_loader
from cudr.datamodules.training import ChoiceStream, Mixture
from cudr.discourse.task.accuracy_groups import accuracy_groups
from cudr.discourse.task.corpus import BUNDLED_CORPUS, BUNDLED_TWINS, FRAMEWORKS, read_corpus
from cudr.discourse.task.other_arguments import OtherArguments
from cudr.discourse.task.prompts import CudrEncoder, PromptFormat
from cudr.discourse.task.samples import Sampler, unusable
from cudr.discourse.task.side_tasks import bias_samples, control_samples
from cudr.discourse.task.splits import split
from cudr.discourse.task.tasks import chosen_tasks, decidable
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint, fingerprint
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import TWINS, PairBatch


class CudrDataModule(MinimalPairsDataModule):
    """Choose between two continuations by the connective, in both directions.

    Args:
        path: A corpus in JSON Lines. By default, the bundled grid and twins.
        extra_path: A second corpus to use beside it, such as one from `cudr corpus build`.
        relations: Analyse only these relations, by full or short name.
        frameworks: Analyse only these of pdtb, grid, gdtb, rst, sdrt and twins.
        controls: Tasks whose circuits the relations' are compared with: ioi, antonymy, synonymy,
            negation, coreference, modality.
        bias_probe: Also destroy circuits on underspecified sentence pairs.
        discovery_pairs: The pairs that one circuit is found on.
        evaluation_pairs: The pairs that it is tested on.
        repeats: How many times both are drawn.
        accuracy_pairs: The pairs of each framework that a test epoch measures accuracy on. No
            other option changes them. Validation during fit takes a quarter as many, from the
            discovery split.
        batch_size: The pairs of one training step, over all processes.
        steps_per_epoch: The training steps of one epoch.
        train_frameworks: Fine-tune on these frameworks' training documents.
        real_share: The share of training pairs from annotated corpora, when there are others too.
        twin_share: The share of twins among the other pairs, when there is a grid too.
        curriculum_steps: The first steps train on twins alone, and on their original prompts only.
        crossed: In training, also set a real record's counterfactuals against each other.
        template: The prompt before the connective. By default, the model's own or the paper's.
        seed: Draws the samples and the training order. The training split does not depend on it.
    """

    both_directions = True

    def __init__(
        self,
        path: Path | None = None,
        extra_path: Path | None = None,
        relations: list[str] | None = None,
        frameworks: list[str] | None = None,
        controls: Sequence[str] = ("ioi",),
        bias_probe: bool = False,
        discovery_pairs: int = 32,
        evaluation_pairs: int = 32,
        repeats: int = 5,
        accuracy_pairs: int = 512,
        batch_size: int = 16,
        steps_per_epoch: int = 100,
        train_frameworks: Sequence[str] = ("grid", TWINS, "pdtb", "gdtb"),
        real_share: float = 0.25,
        crossed: bool = False,
        template: str | None = None,
        seed: int = 0,
        twin_share: float = 0.5,
        curriculum_steps: int = 0,
    ) -> None:
        super().__init__()
        require_positive(
            discovery_pairs=discovery_pairs,
            evaluation_pairs=evaluation_pairs,
            repeats=repeats,
            batch_size=batch_size,
            steps_per_epoch=steps_per_epoch,
        )
        for name, count in (
            ("accuracy_pairs", accuracy_pairs),
            ("curriculum_steps", curriculum_steps),
        ):
            if count < 0:
                raise InputError(f"--data.{name} must be 0 or more, not {count}.")
        for name, share in ("real_share", real_share), ("twin_share", twin_share):
            if not 0 <= share <= 1:
                raise InputError(f"--data.{name} must be between 0 and 1, not {share}.")
        if unknown := {*(frameworks or ()), *train_frameworks} - {*FRAMEWORKS}:
            raise InputError(f"Unknown framework {min(unknown)!r}. Known: {', '.join(FRAMEWORKS)}.")
        files = [path] if path else [BUNDLED_CORPUS, BUNDLED_TWINS]
        self.paths = [Path(file) for file in (*files, extra_path) if file]
        self.relations, self.frameworks = relations, frameworks or FRAMEWORKS
        self.controls, self.bias_probe = list(dict.fromkeys(controls)), bias_probe
        self.sample_sizes, self.repeats = (discovery_pairs, evaluation_pairs), repeats
        self.accuracy_pairs, self.batch_size = accuracy_pairs, batch_size
        self.steps_per_epoch, self.train_frameworks = steps_per_epoch, train_frameworks
        self.real_share, self.twin_share = real_share, twin_share
        self.curriculum_steps, self.crossed = curriculum_steps, crossed
        self.template, self.seed = template, seed

    def load(self, tokenizer: PairTokenizer) -> None:
        prompt_format = PromptFormat.of(tokenizer.config)
        prompt_format = replace(prompt_format, template=self.template or prompt_format.template)
        self.encode = CudrEncoder(tokenizer, prompt_format)
        records = read_corpus(*self.paths)
        fixed = split(records)  # takes no seed, so that one model has one accuracy
        sampler = Sampler(
            self.encode, OtherArguments(fixed.discovery + fixed.evaluation), self.seed
        )
        sampler.require_fit(records)
        tasks = chosen_tasks(records, self.frameworks, self.relations)
        splits = [split(records, repeat, self.seed) for repeat in range(self.repeats)]

        pairs = self.accuracy_pairs
        self.training = [r for r in fixed.training if r.framework in self.train_frameworks]
        self.monitored = accuracy_groups(sampler, fixed.discovery, self.frameworks, pairs // 4)
        self.tested = accuracy_groups(sampler, fixed.evaluation, self.frameworks, pairs)
        self.discovery, self.evaluation = sampler.by_relation(tasks, splits, self.sample_sizes)
        if not (sampled := {sample.task for sample in self.discovery}):
            raise InputError(
                f"{self._files}: no relation has records in both the discovery and the evaluation "
                "split, which get 15% of the first arguments each. Give more records."
            )
        leaking = sorted({record.where for parts in splits for record in parts.leaking})
        thin = [task.name for task in tasks if task not in sampled]
        self.set_aside = [
            *dict.fromkeys(unusable(records)),
            *((where, "its first argument or document is in another split") for where in leaking),
            *((name, "too few records for discovery and evaluation") for name in thin),
        ]
        for name in self.controls:
            found = control_samples(name, tokenizer, self.sample_sizes, self.repeats, self.seed)
            self.discovery += found[0]
            self.evaluation += found[1]
        if self.bias_probe:
            self.evaluation += bias_samples(self.encode, self.repeats)
        self.description = {
            "data": [path.name for path in self.paths],
            "data_fingerprint": fingerprint([content_fingerprint(path) for path in self.paths]),
            "bundled_corpus": BUNDLED_CORPUS in self.paths,
            "prompt_format": asdict(prompt_format),
            "seed": self.seed,
            "in_sample": False,
        }

    def fine_tuning_loader(self) -> DataLoader[PairBatch]:
        records = [
            replace(r, sense="") if self.crossed and not r.twin else r for r in self.training
        ]
        if not (usable := decidable(records)):
            raise InputError(
                f"{self._files}: no record of {', '.join(self.train_frameworks)} falls into the "
                "training split. Give more records, or change --data.train_frameworks."
            )
        mixture = Mixture(self.batch_size, self.real_share, self.twin_share, self.curriculum_steps)
        stream = ChoiceStream(usable, mixture, self.seed)
        choose = stream.batch if self.both_directions else stream.mismatched

        def batch(step: int) -> PairBatch:
            pairs = [pair for pair in self.encode(choose(step)) if pair]
            both_directions = self.both_directions and step >= stream.curriculum_steps
            return PairBatch(pairs, both_directions=both_directions)

        return step_loader(batch, self.steps_per_epoch, self.trainer)

    def training_settings(self) -> dict[str, Any]:
        names = (*Mixture._fields, "both_directions", "train_frameworks", "crossed", "seed")
        return {name: getattr(self, name) for name in names}

    @property
    def _files(self) -> str:
        return " and ".join(map(str, self.paths))


class NspDataModule(CudrDataModule):
    """Next-sentence prediction: the wrong option continues another first argument.

    Validation and testing stay on CuDR, as in the paper's Table 13.
    """

    both_directions = False
