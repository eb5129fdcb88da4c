"""Input files of any size for commands.py, made from the bundled data."""

import random
from itertools import cycle, islice

from cudr.causality.design import stimuli
from cudr.causality.languages import ENGLISH
from cudr.discourse.task.corpus import BUNDLED_CORPUS, read_corpus
from cudr.files.tables import write_table


def clauses():
    records = read_corpus(BUNDLED_CORPUS)
    texts = [text for record in records for text in record.continuations.values()]
    return random.Random(0).sample(texts, len(texts))


def design(connectives):
    names = stimuli.load_couples("en")
    found = stimuli.factorial_design(stimuli.load_verbs("en"), names, connectives)
    return random.Random(0).sample(found, len(found))


def write_pairs(path, count):
    """The prompts differ in a name, which seven tokens follow."""
    rows = [
        {
            "clean": f"When {text}, {names.female} left the room early, and then",
            "corrupt": f"When {text}, {names.male} left the room early, and then",
            "answer": "she",
            "wrong_answer": "he",
        }
        for text, names in zip(clauses()[:count], cycle(ENGLISH.design.name_pairs))
    ]
    write_table(path, list(rows[0]), rows)


def write_prompts(path, count):
    rows = [item.cells for item in design(stimuli.load_connectives("en"))[:count]]
    write_table(path, list(rows[0]), rows)


def write_continuations(path, count):
    """Both experiments. No two rows have the same text."""
    chance, texts, rows = random.Random(0), clauses(), []
    items = design([*stimuli.load_connectives("en"), stimuli.BARE_COMMA])
    for item in islice(cycle(items), count):
        starts = ["she said", "he said", "it seemed"]
        starts = starts if item.experiment == 1 else ["because", "but", "so", "and"]
        text = f"{chance.choice(starts)} {chance.choice(texts)} on day {len(rows)}."
        own = {"who": chance.randrange(60), "context": chance.choice(["plain", "rich"])}
        rows.append(item.cells | {"continuation": text, "model": "made up"} | own)
    write_table(path, list(rows[0]), rows)
