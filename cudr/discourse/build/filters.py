"""What makes an original or a counterfactual unfit for the task. No model's score enters here."""

import re
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile

from cudr.discourse.build.lexicon import finite_verbs, nominals
from cudr.discourse.build.typography import words
from cudr.discourse.readers.annotated_relation import Annotation

MAX_WORDS = 60
MAX_SIMILARITY = 0.8

_AUXILIARY = re.compile(
    r"am|is|are|was|were|has|have|had|do|does|did|will|would|can|cannot|could|shall|should|may"
    r"|might|must|\w+n't"
)
_SUBJECT = re.compile(r"(?:i|you|he|she|it|we|they|there)(?:'\w+)?|(?:that|here|what|let)'s")
_ADVERB = re.compile(
    r"\w{3,}ly|not|never|still|just|even|only|often|now|later|soon|always|sometimes|already|maybe"
)
_DEPENDENT = re.compile(r"which|who|whom|whose|where|whereby|than|of|rather|instead|due|nor")
_SUBORDINATOR = re.compile(r"if|unless|until|when|while|whether|because|although|after|before")
_SUBCLAUSE = re.compile(r"that|which|who|whose|where|when|what|how|if|because")
_PREPOSITION = re.compile(
    r"in|on|at|for|from|to|by|with|without|about|during|despite|like|over|through|under|as"
)
_PARTICIPLE = re.compile(r"(?!\w*thing|during|bring)\w{2,}ing|\w{2,}[^e]ed|shown|given|seen")
_OBJECT = re.compile(r"the|an?|my|your|his|her|its|our|their|them|him|me|us|out|up")
_NO_VERB = re.compile(r"all|both|each|half|such|today|yesterday|tomorrow|perhaps|here|once")
_PRESENT_TENSE = re.compile(r" [a-z]+[^su' ]s (?!in\b|of\b|and\b|or\b)")
_DANGLING = re.compile(r"the|an?|my|your|their|our|and|or|but|if|because|than|whether|i|we|they")


def fault(annotation: Annotation, arg1: str, arg2: str) -> str:
    """Why an original is left out, given its cleaned arguments; empty if it is kept."""
    first, second = words(arg1.lower()), words(arg2.lower())
    chat = annotation.framework == "sdrt"
    if max(len(first), len(second)) > MAX_WORDS:
        return "too long"
    if re.search(r"\?\W*$", annotation.arg2):
        return "question"
    if min(len(first), len(second)) < 2 or any(
        _DANGLING.fullmatch(argument[-1]) for argument in (first, second)
    ):
        return "fragment"
    if _DEPENDENT.fullmatch(second[0]) and "," not in arg2:
        return "fragment"
    if chat:  # it drops subjects, and so do its counterfactuals
        return "fragment" if second[0] in ("if", "without") and "," not in arg2 else ""
    # A whole sentence may be an imperative, which needs no subject.
    if _is_sentence(annotation.arg2) and not _PARTICIPLE.fullmatch(second[0]):
        return ""
    return "" if _has_subject_and_verb(arg2) else "fragment"


def too_alike(original: str, counterfactual: str) -> bool:
    """Options that are nearly the same, or of which one starts the other, leave no choice.

    >>> too_alike("it rained", "it rained all day"), too_alike("it rained", "it was dry")
    (True, False)
    """
    one, other = original.lower(), counterfactual.lower()
    if one.startswith(other) or other.startswith(one):
        return True
    return SequenceMatcher(None, words(one), words(other)).ratio() >= MAX_SIMILARITY


def _is_sentence(untouched: str) -> bool:
    return bool(re.fullmatch(r"\W*[A-Z].*[.!]\W*", untouched, re.DOTALL))


def _has_subject_and_verb(clause: str) -> bool:
    tokens = list(dropwhile(_ADVERB.fullmatch, words(clause)))
    if len(tokens) < 2 or _DEPENDENT.fullmatch(tokens[0]):
        return False
    if _SUBJECT.fullmatch(tokens[0].lower()):
        return True
    # A verb inside a relative or other subclause is not the clause's own.
    opening, *rest = tokens[0], *takewhile(lambda word: not _SUBCLAUSE.fullmatch(word), tokens[1:])
    auxiliary = [bool(_AUXILIARY.fullmatch(word)) for word in rest]
    pronoun = any(_SUBJECT.fullmatch(word.lower()) for word in rest[:-1])
    if _SUBORDINATOR.fullmatch(opening):
        return "," in clause
    if _PREPOSITION.fullmatch(opening):
        return pronoun or any(auxiliary) or any(map(_is_verb, words(clause.partition(",")[2])))
    if _PARTICIPLE.fullmatch(opening) and opening.islower():
        return any(auxiliary[:7]) and not pronoun
    if _AUXILIARY.fullmatch(opening):
        return False
    if _is_verb(opening):
        return opening in nominals() and any(auxiliary[:3])
    if (
        rest
        and opening.islower()
        and _OBJECT.fullmatch(rest[0])
        and not _NO_VERB.fullmatch(opening)
    ):
        return "," in clause.split()[0]
    return any(map(_is_verb, tokens[1:])) or pronoun or bool(_PRESENT_TENSE.search(clause))


def _is_verb(word: str) -> bool:
    if not word.islower() or _ADVERB.fullmatch(word) or _NO_VERB.fullmatch(word):
        return False
    known = {word, word.removesuffix("s")} & finite_verbs()
    return bool(known or _AUXILIARY.fullmatch(word) or word.endswith("ed"))
