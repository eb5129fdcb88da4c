"""Options that are text stay text.

jsonargparse reads every value as YAML before it looks at the option's type. A system prompt such
as `Task: finish the sentence.` would become a mapping, and `# Task` a comment.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from jsonargparse import get_loader, set_dumper, set_loader

PARSER_MODE = "cudr"
_NESTED = ("--model.", "--data.", "--analysis.")
_load_yaml = get_loader("yaml")


class _AsTyped(str):
    """jsonargparse hands a subclass of `str` on unread, to the parser that knows its type."""


def as_typed(args: Sequence[str]) -> Iterator[str]:
    """The same command line, with the values of nested options marked."""
    follows_flag = False
    for arg in args:
        flag, equals, value = arg.partition("=")
        looks_like_flag = value.startswith("-") and " " not in value
        if follows_flag:
            yield _AsTyped(arg)
        elif flag.startswith(_NESTED) and equals and not looks_like_flag:
            yield from (flag, _AsTyped(value))
        else:
            yield arg
        follows_flag = not follows_flag and flag.startswith(_NESTED) and not equals


def _load(text: str) -> Any:
    """YAML in which only `null` stands for no value."""
    value = _load_yaml(text)
    return text if value is None and text.strip() not in ("null", "") else value


set_loader(PARSER_MODE, _load, exceptions=(yaml.YAMLError,))
set_dumper(PARSER_MODE, lambda data: yaml.safe_dump(data, allow_unicode=True, sort_keys=False))
