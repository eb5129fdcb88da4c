"""The description of a language. It holds words and patterns; `Grammar` holds the rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, OTHER, plain_words
from cudr.causality.languages.grammar import Grammar


class Verb(NamedTuple):
    past: str  # as it stands between the two names
    verb_type: str = ""  # "stimulus-experiencer", "experiencer-stimulus", or any other class


class NamePair(NamedTuple):
    female: str
    male: str


class Ending(NamedTuple):
    """What follows the object's name in a prompt: a comma, a connective, both, or a full stop."""

    connective: str
    comma: bool = True
    full_stop: bool = False


class Design(NamedTuple):
    """The materials that are crossed where a user gives none."""

    verbs: Sequence[Verb]
    name_pairs: Sequence[NamePair]
    cause: Ending
    consequence: Ending


class Connective(NamedTuple):
    """A connective that a continuation may open with.

    Its `kind` says what must hold for the words to count as that connective:

        conjunction   nothing
        coordinator   a verb follows; an adverbial connective right behind it is more specific
        ambiguous     a clause follows, as it does not in "während des Essens" or "da war er"
        adverb        it opens the clause
        mobile        it stands anywhere in a main clause: "er liebte aber eine andere"
    """

    words: str  # the standard spelling
    relation: str  # "explanation", "consequence", "contrast", "temporal" or "other"
    kind: Literal["conjunction", "coordinator", "ambiguous", "adverb", "mobile"] = "conjunction"
    relation_broad: str = ""  # by default the same as `relation`
    variants: Sequence[str] = ()  # other spellings


class ReplyPatterns(NamedTuple):
    """Regular expressions for replies that do not go on with the prompt, matched at their start.

    Attributes:
        chat: Greetings and comments, in any letter case.
        address: Openings with which an instruction model speaks of itself or to its user.
        retellings: Ways to tell the prompt's event again. They see the reply's first sentence,
            and then its words up to a comma, in lower case and without punctuation. SUBJECT and
            OBJECT stand for the two names, and VERB for any form of the prompt's verb.
        verb_affixes: What comes off a verb's forms to leave their common stem.
    """

    chat: Sequence[str] = ()
    address: Sequence[str] = ()
    retellings: Sequence[str] = ()
    verb_affixes: Sequence[str] = ()


class VerbNorm(NamedTuple):
    """The share of people's continuations that refer to the subject, or None if it is unknown."""

    verb: str
    verb_type: str
    cause_bias: float | None
    consequence_bias: float | None = None
    other_forms: Sequence[str] = ()  # such as the infinitive, which files of human data often give


class Norms(NamedTuple):
    """What people do with a language's verbs. Models are correlated with it."""

    name: str
    credit: str
    verbs: Sequence[VerbNorm]
    published: Mapping[str, Any] | None = None  # more figures, as in statistics.json


@dataclass(frozen=True, eq=False, kw_only=True)
class Language:
    """All that generation, annotation and statistics need to know of a language.

    Attributes:
        code: What `--language` and `--data.language` take, such as "de".
        name: Its name in messages and reports.
        pipeline: The spaCy package, or "blank:CODE" for spaCy's tokenizer alone.
        grammar: The rules that find subjects, referents and clauses.
        pronouns: The subject pronouns, by "f" and "m", whose probabilities are compared.
        system_prompt: What an instruction model is told.
        begun_system_prompt: The same where its reply is begun for it, if that differs.
        design: The default verbs, names and connectives.
        connectives: Those that are looked for after a bare comma.
        causes: Other connectives than the design's that ask for a cause at a prompt's end.
        consequences: The same for a consequence.
        causes_take_comma: Whether a comma precedes a user's own connective that asks for a cause.
        rivals: The connectives among which the design's cause is chosen, for Experiment 2.
        neutral_verbs: Past forms of verbs that call for no explanation: that choice's control.
        replies: How chat and rewordings are recognised.
        abbreviations: Words whose full stop does not end a sentence.
        common_words: Frequent words in lower case, which tell this language's text from another's.
            Words that both have must be in the lists of both, or of neither.
        slips_into: The codes of languages into which models slip from this one. Continuations in
            them are excluded.
        norms: People's biases, if there are any.
        unused_components: Parts of the pipeline that the grammar does not read.
    """

    code: str
    name: str
    pipeline: str
    grammar: Grammar
    pronouns: Mapping[str, str]
    system_prompt: str
    begun_system_prompt: str = ""
    design: Design
    connectives: Sequence[Connective]
    causes: Collection[str] = ()
    consequences: Collection[str] = ()
    causes_take_comma: bool = True
    rivals: Sequence[str] = ()
    neutral_verbs: Sequence[str] = ()
    replies: ReplyPatterns = field(default_factory=ReplyPatterns)
    abbreviations: Collection[str] = ()
    common_words: Collection[str] = ()
    slips_into: Sequence[str] = ()
    norms: Norms | None = None
    unused_components: Sequence[str] = ("senter", "ner", "lemmatizer")

    def role_of(self, connective: str) -> str:
        """What a prompt that ends in these plain words asks for: CAUSE, CONSEQUENCE or OTHER."""
        return self._roles.get(connective, OTHER)

    @cached_property
    def connective_spellings(self) -> dict[str, Connective]:
        """Each connective under each of its spellings, in plain words."""
        return {
            plain_words(spelling): connective
            for connective in self.connectives
            for spelling in (connective.words, *connective.variants)
        }

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The words by which a prompt in this language is known."""
        verbs = [verb.past for verb in self.design.verbs]
        phrases = [*self.common_words, *self.connective_spellings, *self._roles, *verbs]
        return frozenset(" ".join([*phrases, *self.past_forms]).lower().split())

    @cached_property
    def past_forms(self) -> dict[str, str]:
        """The form in which prompts have each verb of the norms, by its other forms."""
        verbs = self.norms.verbs if self.norms else ()
        return {form: verb.verb for verb in verbs for form in verb.other_forms}

    @cached_property
    def _roles(self) -> dict[str, str]:
        by_role = {
            CAUSE: (self.design.cause.connective, *self.causes),
            CONSEQUENCE: (self.design.consequence.connective, *self.consequences),
        }
        return {plain_words(words): role for role in by_role for words in by_role[role]}
