"""One way of writing for corpus text and counterfactuals, so that spelling tells neither."""

import re
from functools import lru_cache

_CHARACTERS = str.maketrans("‘’`´–", "''''—", '"“”„«»*|\u200b\ufeff')
_NEGATED = "do|does|did|is|are|was|were|has|have|had|would|could|should|ca|wo|ai"
_FILLERS = "u+h?m+|u+h+|erm|hm+|lol|(?:ha){2,}h?|(?:he){2,}"
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        # What only corpus text has: gaps, quotation marks, citations, asides and fillers.
        (r"<>|''", " "),
        (r"\[[^\[\]]*\](?: ?[,—-] ?(?=\[))?", " "),
        (r"(?<!\S)(?:[:;=][-']?[()0DPpOoSs/\\|]+|[xX]D|\^_?\^|<3)(?!\S)", " "),
        (r"(?<=\w)([^\w(]*)\([^()]*\)", r"\1 "),
        (r"[()\[\]<>~]", " "),
        (
            rf"(?i)(?:, )?(?<![\w-])(?:{_FILLERS})(?![\w-])(?: ?,)?",
            " ",
        ),
        (r"(?<!\S)[a-z]{1,3}-(?: ?,)?(?= (?!and |or |to ))", " "),
        (r"\s+", " "),
        # Tokenisation.
        (r"(?i) (n't|'(?:s|re|ve|ll|d|m))\b", r"\1"),
        (rf"(?i)\b({_NEGATED}) ?nt\b", r"\1n't"),
        (r"(?i)\b(gon|wan) (na)\b|\b(got) (ta)\b|\b(can) (not)\b", r"\1\2\3\4\5\6"),
        (r"(^| )' ([^']*(?:\w'\w[^']*)*?) '(?= |$)", r"\1\2"),
        (r"(?<=s) '(?= )", "'"),
        (r"(?:^| )'(?= |$)", ""),
        (r"(?<=[$£€#]) (?=\d)|(?<=\d) (?=%)", ""),
        (r"(?<=\w) / (?=\w)", "/"),
        (r"(?<=\d) ?— ?(?=\d)", "-"),
        # Chat spelling.
        (r"\b[iI] ?(m|ve)\b", r"I'\1"),
        (r"(?<![\w.-])i(?![\w-]|\.\w)", "I"),
        (r"(?i)\b(that|there|what) ?s\b", r"\1's"),
        (r"(?i)\b(you|they) ?(re|ve|ll)\b", r"\1'\2"),
        (
            r"(?i)\b(s?he)s\b|\b(it)s(?= (?:an?|the|not|been|just|all|so|my|your|too|ok)\b)",
            r"\1\2's",
        ),
        # Breaks inside an argument.
        (r" ?(?:—|--+| - ) ?", " , "),
        (r" ?(?:\.{2,}|…)", " ,"),
        (r" +([,.;:!?])(?!\w)", r"\1"),
        (r"([,;:!?])(?:[,.;:!?]+)", r"\1"),
        (r"\.[,.]+(?<!\.\w\.,)", "."),
    ]
]
_SPLIT_HYPHEN = re.compile(r"(?<=\w) - (?=\w)")
_EDGE = " ,.;:!?-/&"


@lru_cache(maxsize=4096)  # a unit is an argument of several relations of its document
def plain(text: str, split_hyphens: bool = False) -> str:
    """Untokenised text without quotation marks, asides, or punctuation at either end.

    >>> plain("“ We ca n’t pay $ 5 ( see below ) for long - term care . ”", split_hyphens=True)
    "We can't pay $5 for long-term care"
    """
    text = " ".join(text.translate(_CHARACTERS).split())
    if split_hyphens:
        text = _SPLIT_HYPHEN.sub("-", text)
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return trimmed(text)


def trimmed(text: str) -> str:
    return " ".join(text.split()).strip(_EDGE)


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", text)
