"""`--help` with a config: the options of that job, and not the Trainer's hundreds."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from textwrap import fill
from typing import Any, get_args

import yaml
from docstring_parser import parse

from cudr.circuits.options import Analysis
from cudr.console import say
from cudr.datamodules.causality import CausalityDataModule
from cudr.files.text import read_text
from cudr.lightning_modules.discourse import DiscourseModule

_LOADING = ("name", "revision", "dtype", "first_token")
_TRAINING = (
    "learning_rate",
    "warmup",
    "weight_decay",
    "freeze_embeddings",
    "autocast",
    "lora_rank",
)
_RUN = """\
The run
  --out DIR
      The run's folder.
  --overwrite
      Also replace files that were edited, are your own, or are from another job.
  --config CONFIG
      A further config laid over this one, such as cpu, gpu or ddp.
  --ckpt_path FILE
      A checkpoint to resume from, or to take the weights from.
  --trainer.max_epochs, --trainer.devices, ...
      Any option of Lightning's Trainer. --help without a config lists them all.
  --print_config
      Show every setting as YAML, and stop."""


def print_job_help(args: Sequence[str]) -> bool:
    """Print the options of the job that the configs in `args` set up, if they name its data."""
    command = args[0]
    config: dict[str, Any] = {}
    for flag, path in pairwise(args):
        if flag in ("--config", "-c"):
            config |= yaml.safe_load(read_text(Path(path))) or {}
    data = config.get("data")
    if not (isinstance(data, dict) and "." in data.get("class_path", "")):
        return False
    data_class = resolve_name(data["class_path"])
    generates = issubclass(data_class, CausalityDataModule)
    of_model = [*_LOADING, *["decoding"] * generates, *_TRAINING * (command == "fit")]
    sections = {"The data": _options("data", data_class, data.get("init_args", {}))}
    if "analysis" in config:
        sections["The analysis"] = _options("analysis", Analysis, config["analysis"] or {})
    sections["The model"] = _options("model", DiscourseModule, config.get("model", {}), of_model)

    say(f"usage: cudr {command} --config CONFIG --out DIR [options]\n")
    say(fill(parse(inspect.getdoc(data_class) or "").short_description or "") + "\n")
    for title, lines in sections.items():
        say("\n".join([title, *lines, ""]))
    say(_RUN)
    return True


def _options(
    prefix: str,
    owner: Callable[..., Any],
    configured: Mapping[str, Any],
    only: Collection[str] | None = None,
) -> Iterator[str]:
    """Each argument of a class, with its default and what its docstring says of it."""
    docstrings = [parse(inspect.getdoc(base) or "") for base in reversed(owner.__mro__[:-1])]  # type: ignore[attr-defined]
    texts = {item.arg_name: item.description or "" for doc in docstrings for item in doc.params}
    for name, parameter in inspect.signature(owner).parameters.items():
        if only is not None and name not in only:
            continue
        kinds = (parameter.annotation, *get_args(parameter.annotation))
        if nested := next((k for k in kinds if isinstance(k, type) and is_dataclass(k)), None):
            yield from _options(f"{prefix}.{name}", nested, configured.get(name) or {})
            continue
        default = configured.get(name, parameter.default)
        if default is parameter.empty:
            shown = " (required)"
        else:
            is_plain = isinstance(default, str | int | float | list | tuple)
            shown = f" (default: {default})" if is_plain else ""
        yield f"  --{prefix}.{name}{shown}"
        yield fill(texts.get(name, ""), 94, initial_indent=" " * 6, subsequent_indent=" " * 6)
