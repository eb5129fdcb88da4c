"""Options that are text stay text.

jsonargparse reads every value as YAML before it looks at the option's type. A system prompt such
as `Task: finish the sentence.` would become a mapping, and `# Task` a comment.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from jsonargparse import get_loader, set_dumper, set_loader

PARSER_MODE = "cudr"
_OPTION = re.compile(r"(--model|--data)\.(?:init_args\.)?(\w+)(?:=(.*))?", re.DOTALL)
_NO_ARGUMENTS = ("class_path", "init_args", "dict_kwargs", "help")
_load_yaml = get_loader("yaml")


def as_typed(args: Sequence[str]) -> Iterator[str]:
    """The same command line, with values quoted until they reach the parser that knows their type.

    >>> print(*as_typed(["--data.template", "{arg1}", "--out", "here"]))
    --data={"init_args": {"template": "{arg1}"}} --out here
    """
    rest = list(args)
    while rest:
        option = _OPTION.fullmatch(arg := rest.pop(0))
        if not option or option[2] in _NO_ARGUMENTS or (option[3] is None and not rest):
            yield arg
            continue
        owner, name, value = option.groups()
        given = {name: rest.pop(0) if value is None else value}
        yield f"{owner}={json.dumps({'init_args': given}, ensure_ascii=False)}"


def _load(text: str) -> Any:
    """YAML in which only `null` stands for no value."""
    value = _load_yaml(text)
    return text if value is None and text.strip() not in ("null", "") else value


set_loader(PARSER_MODE, _load, exceptions=(yaml.YAMLError,))
set_dumper(PARSER_MODE, lambda data: yaml.safe_dump(data, allow_unicode=True, sort_keys=False))
