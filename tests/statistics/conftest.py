import itertools
import random

import pytest

from cudr.causality.statistics.human_norms import human_norms
from cudr.files.tables import write_table


def simulated_rows(strength=0.85, repeats=4, language="de", seed=0, **columns):
    """Annotated rows of both experiments, which follow people's pattern with chance `strength`."""
    chance = random.Random(seed)
    connectives = {"de": ("weil", "sodass", ""), "en": ("because", "and as a result", "")}[language]
    verbs = human_norms([language])[language]["verbs"]
    rows = []
    for verb, connective, gender, repeat in itertools.product(
        verbs, connectives, "fm", range(repeats)
    ):
        usual = chance.random() < strength
        to_subject = (verb["verb_type"][0] == "s") == (connective == connectives[0])
        found = "weil" if usual else chance.choice(["als", "aber"])
        relation = {"weil": "explanation", "als": "temporal", "aber": "contrast"}[found]
        first, second = ("Lea", "Tim") if gender == "f" else ("Tim", "Lea")
        row = {
            "verb": verb["verb"],
            "verb_type": verb["verb_type"],
            "connective": connective,
            "subject_gender": gender,
            "prompt": f"{first}{repeat} {verb['verb']} {second}, {connective}".strip(),
            "continuation": "sie lachte.",
            "coreference": "subject" if to_subject == usual else "object",
            "connective_found": "" if connective else found,
            "relation": "" if connective else relation,
            "relation_broad": "" if connective else relation.replace("temporal", "explanation"),
            "excluded": "",
        }
        rows.append(row | columns)
    return rows


@pytest.fixture
def simulate():
    return simulated_rows


@pytest.fixture
def save(tmp_path):
    def write(rows, name="model.csv"):
        write_table(tmp_path / name, list(rows[0]), rows)
        return tmp_path / name

    return write
