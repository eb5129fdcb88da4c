"""From an annotated argument, or a counterfactual, to a clause that can follow a connective.

Originals and counterfactuals pass through the same function, so that neither keeps a mark of
where it came from.
"""

import re
from collections import Counter

from cudr.discourse.build.lexicon import common_spellings
from cudr.discourse.build.typography import plain, trimmed


def _any_of(phrases: str) -> str:
    return "|".join(sorted(re.split(r",\s+", phrases.strip()), key=len, reverse=True))


_ALWAYS = _any_of(
    """and, but, or, plus, yet(?! another), so(?! far| many| much| few| little| long), then,
    however, therefore, thus, hence, consequently, as a result(?! of), for example, for instance,
    e\\.g\\., i\\.e\\., in other words, in short, in particular, specifically, in fact, indeed,
    also, in addition(?! to), additionally, moreover, furthermore, nevertheless, nonetheless,
    instead(?! of), rather(?! than), on the other hand, on the contrary, by contrast,
    in contrast(?! to| with), by comparison, in comparison(?! to| with), conversely, meanwhile,
    in the meantime, at the same time(?! as), previously, subsequently, afterwards?, finally,
    that said, even so, simply put, namely, similarly, likewise, accordingly, whereas,
    because(?! of), 'cause, cuz, coz, cos, anyways?, actually, basically, bah, oh+, ah+, aw+, ooh,
    yeah, yea, yeh, yep, yup, yes, nope, nah, okay, ok, kk, wow, hey, oops"""
)
# These are words of the clause unless a comma sets them off.
_BEFORE_COMMA = _any_of(
    """well, like, now, no, right, you know, I mean, still, again, next, later, earlier, first,
    second, that is, after that, after all, besides, though, of course, overall, sorry, sure"""
)
_BEFORE_PRONOUN = _any_of("well, like, cause, that, for, later, after that")
_PRONOUN = r"(?:I|you|he|she|it|we|they|there)\b"
_OPENER = re.compile(
    rf"(?:(?:{_ALWAYS})(?![\w'-])|(?:{_BEFORE_COMMA})[,.!:]|(?:{_BEFORE_PRONOUN}) (?={_PRONOUN})"
    r"|well (?=that|this)"
    r"|that (?=(?:the|an?|my|your|his|her|its|our|their|this|these|no|all|some|most|if)\b))",
    re.IGNORECASE,
)
_SUBORDINATORS = _any_of(
    """although, even though, though, altho, while, whilst, when, whenever, since, as soon as, as,
    even as, just as, now that, given that, seeing as, in that, after, before, once, until, till"""
)
_SUBORDINATOR = re.compile(rf"(?:{_SUBORDINATORS}) (?!of\b|if\b|well\b|for\b|to\b)", re.IGNORECASE)
_CONNECTIVE = re.compile(f"{_ALWAYS}|{_BEFORE_COMMA}|{_SUBORDINATORS}|if|unless|despite")
_SET_OFF = _any_of(
    """however, though, for example, for instance, in other words, in short, in particular,
    in fact, therefore, on the other hand, by contrast, in contrast, meanwhile, as a result"""
)
_PARENTHETICAL = re.compile(
    rf", (?:{_SET_OFF})(?:,|$)| (?:though|tho|however)$|, so$| (?:and|but|or)$"
)
# Adverbs that name the relation from inside the clause.
_ADVERBS = {
    "Comparison.Concession.Arg2-as-denier": "however|nevertheless|nonetheless",
    "Comparison.Contrast": "however|on the other hand",
    "Contingency.Cause.Result": "therefore|thus|consequently|as a result(?! of)",
    "Expansion.Conjunction": "also|as well$",
    "Expansion.Instantiation.Arg2-as-instance": "for example|for instance",
    "Expansion.Substitution.Arg2-as-subst": "instead(?! of)",
    "Temporal.Asynchronous.Precedence": "(?<!by )(?<!since )(?<!until )(?<!back )then|subsequently",
    "Temporal.Asynchronous.Succession": "previously",
}
_SENTENCE_END = re.compile(r"(?:(?<=[a-z]{3})(?<!Mrs)(?<!Prof)\.|[!?]) ")
_COMMON_ENDING = re.compile(
    r"(?:ly|ing|ed|tions?|ments?|ity|ness|ive|ous|ers|ful|able|ize|cy|like)$"
)


def clean(
    text: str,
    in_document: Counter[str],
    sense: str = "",
    split_hyphens: bool = False,
    connective_inside: bool = False,
) -> str:
    """`in_document` counts the document's spellings, which tell names from other words.

    >>> clean("But they , however , did n't go .", Counter())
    "they didn't go"
    """
    clause = _PARENTHETICAL.sub("", _without_openers(plain(text, split_hyphens)))
    # With a comma inside and a capital, it is a whole sentence that starts with a subclause.
    if connective_inside and (found := _SUBORDINATOR.match(clause)):
        whole = "," in clause and text.lstrip('"“( ')[:1].isupper()
        clause = clause if whole else _without_openers(clause[found.end() :])
    if sense in _ADVERBS:
        clause = re.sub(rf",? (?:{_ADVERBS[sense]})(?![\w-]),?", "", clause)
    sentences = _SENTENCE_END.split(trimmed(clause))
    return ", ".join(_uncapitalised(sentence, in_document) for sentence in sentences)


def _without_openers(clause: str) -> str:
    while found := _OPENER.match(clause):
        clause = trimmed(clause[found.end() :])
    return clause


def _uncapitalised(sentence: str, in_document: Counter[str]) -> str:
    found = re.match(r"[^\W\d_]+", sentence)
    if not found or found[0].islower() or found[0] in ("I", "US", "IT", "WHO"):
        return sentence
    word, lower = found[0], found[0].lower()
    common = common_spellings()
    # The package's own clauses hardly hold connectives, however common they are.
    everyday = common[lower] > 100 or _CONNECTIVE.fullmatch(lower)
    if not word.istitle():  # an acronym, or shouting
        is_name = not everyday or sentence.isupper()
    elif everyday or in_document[lower] > in_document[word]:
        is_name = False
    elif in_document[word] > in_document[lower] or re.match(r"\.? [A-Z]\w", sentence[len(word) :]):
        is_name = bool(in_document[word]) or common[lower] < 5
    else:
        is_name = common[word] >= common[lower] and not (
            common[word] == 0 and _COMMON_ENDING.search(word)
        )
    return sentence if is_name else lower + sentence[len(word) :]
