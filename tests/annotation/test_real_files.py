"""Files as other programs and people write them, and files that must not be lost."""

import json

import pandas as pd
import pytest
from datasets import Dataset

from cudr.causality.annotation import annotate
from cudr.causality.statistics.reading import read_datasets
from cudr.commands.annotate import main
from cudr.errors import InputError

MAPPING = {
    "connective": "con",
    "subject": "np1",
    "object": "np2",
    "subject_gender": "female",
    "verb_type": "cat",
}


@pytest.fixture
def sample(fixtures):
    return lambda name: fixtures / "annotation" / f"{name}.csv"


def outcomes(rows):
    return [row["excluded"] or row["coreference"] or row["relation"] for row in rows]


def run(source, out, *options):
    main([str(source), "--language", "de", "--out", str(out), *options])


def test_swapped_names_stop_the_run(sample):
    with pytest.raises(InputError, match=r"line 2: the subject is 'Edgar' .* the other way round"):
        annotate(sample("swapped-names"), "en")
    rows = annotate(sample("swapped-names"), "en", {"subject": "object", "object": "subject"})
    assert outcomes(rows) == ["object", "object"]


def test_another_spelling_of_our_name_does_not_stand_twice(sample):
    frame = pd.read_csv(sample("german-restarts")).rename(columns={"prompt": "Prompt"})
    assert "Prompt" not in annotate(frame, "de", {"prompt": "Prompt"})[0]


def test_names_are_compared_in_the_last_sentence(label):
    prompt = "Tim kam herein. Lea mochte Tim, weil"
    assert label("de", "weil", "er sang", prompt=prompt)["coreference"] == "object"
    with pytest.raises(InputError, match="the other way round"):
        label("de", "", "weil er sang", prompt="Lea kam herein. Tim mochte Lea,")
    cells = {"subject": "Lena", "object": "Jan Lena", "prompt": "Lena mochte Jan Lena, weil"}
    assert label("de", "weil", "Jan Lena sang", **cells)["coreference"] == "object"


def test_german_restarts(sample):
    assert outcomes(annotate(sample("german-restarts"), "de")) == ["rewords the prompt"] * 3


def test_german_labels(sample):
    """In the third row the first anaphor counts, as it does for the coders after other subjects."""
    assert outcomes(annotate(sample("german-labels"), "de")) == [
        "another language",
        "refers to neither",
        "object",
        "complement clause",
        "subject",
    ]


def test_other_column_names(sample, tmp_path):
    with pytest.raises(InputError, match="--columns"):
        run(sample("other-column-names"), tmp_path / "m.csv")
    run(sample("other-column-names"), tmp_path / "m.csv", "--columns", json.dumps(MAPPING))
    assert pd.read_csv(tmp_path / "m.csv")["female"].tolist() == [True, False]
    for columns in (None, MAPPING):
        rows = read_datasets([tmp_path / "m.csv"], columns=columns)["m"].rows
        assert [(row.verb_type[0], row.subject_gender, row.coreference) for row in rows] == [
            ("e", "f", "object"),
            ("s", "m", "object"),
        ]


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, Dataset.from_pandas, lambda f: f.to_dict("records")]
)
@pytest.mark.parametrize("prompting", [None, "foundation", "instruction"])
def test_tables_in_memory_keep_their_cells(sample, kind, prompting):
    frame = pd.read_csv(sample("other-column-names")).assign(trial=[7, 8], prompting=prompting)
    rows = annotate(kind(frame), "de", columns=MAPPING)
    assert [(row["trial"], row["female"], row["coreference"]) for row in rows] == [
        (7, True, "object"),
        (8, False, "object"),
    ]


@pytest.mark.parametrize(
    ("column", "values"),
    [("is_male", [0, 1]), ("np1Female", ["T", "F"]), ("weiblich", ["WAHR", "FALSCH"])],
)
def test_a_yes_or_no_column_means_what_its_name_says(sample, column, values):
    frame = pd.read_csv(sample("other-column-names")).assign(**{column: values})
    rows = annotate(frame, "de", MAPPING | {"subject_gender": column})
    assert [row["subject_gender"] for row in rows] == ["f", "m"]


def test_yes_or_no_under_another_name_is_refused(sample):
    frame = pd.read_csv(sample("other-column-names")).rename(columns={"female": "sex"})
    with pytest.raises(InputError, match="row 1: the gender is 'True'"):
        annotate(frame, "de", MAPPING | {"subject_gender": "sex"})


def test_corrected_labels_are_never_replaced(sample, tmp_path, monkeypatch):
    out = tmp_path / "out.csv"
    run(sample("german-labels"), out)
    run(sample("german-labels"), out)
    with pytest.raises(InputError, match="another job"):
        run(sample("german-restarts"), out)
    original = out.read_bytes()
    out.write_bytes(corrected := original.replace(b",object,", b",other,"))
    with monkeypatch.context() as patch, pytest.raises(InputError, match="was changed"):
        patch.setattr("cudr.causality.annotation.labeller.label", None)  # the work must not start
        run(sample("german-labels"), out)
    assert out.read_bytes() == corrected != original
    run(sample("german-labels"), out, "--overwrite")
    assert out.read_bytes() == original


def test_the_output_is_not_named_as_another_format(sample, tmp_path):
    with pytest.raises(InputError, match="written as CSV"):
        run(sample("german-labels"), tmp_path / "out.xlsx")
