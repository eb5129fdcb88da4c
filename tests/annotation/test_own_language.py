"""The language of docs/languages.md, through prompts, annotation and statistics."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from cudr.causality.annotation import annotate
from cudr.causality.design import stimuli
from cudr.causality.design.choices import choices_of
from cudr.causality.design.prompt_files import likely_language
from cudr.causality.generation.prompting import PromptSettings, choose_format
from cudr.causality.languages import (
    GERMAN,
    Connective,
    Norms,
    VerbNorm,
    get_language,
    register_language,
    registry,
)
from cudr.causality.languages.pipelines import pipeline_version
from cudr.causality.statistics.reading import read_datasets
from cudr.commands import analyze as analyze_command
from cudr.commands import annotate as annotate_command
from cudr.errors import InputError
from cudr.files.storage import read_document
from cudr.files.tables import write_table
from cudr.models import load_tokenizer

PAGE = Path(__file__).parents[2] / "docs/languages.md"


@pytest.fixture(autouse=True)
def swedish(monkeypatch):
    monkeypatch.setattr(registry, "_LANGUAGES", registry.registered_languages())
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], {})
    return get_language("sv")


def design():
    endings = [*stimuli.load_connectives("sv"), stimuli.BARE_COMMA]
    return stimuli.factorial_design(stimuli.load_verbs("sv"), stimuli.load_couples("sv"), endings)


def test_prompts(swedish):
    items = design()
    assert len(items) == 4 * 2 * 2 * 3
    assert likely_language(items) == "sv"
    tokenizer = load_tokenizer("openai-community/gpt2")
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.content }}|{% endfor %}"
    encoder = choose_format(
        "model", SimpleNamespace(), tokenizer, "sv", PromptSettings("instruction")
    )
    prompt = "Elsa fascinerade Nils eftersom"
    turns = f"{swedish.system_prompt}|{prompt}|"
    assert tokenizer.decode(encoder.encode(items)[0]) == turns + prompt
    assert list(choices_of(items[0], swedish, "").values()) == [(prompt, ("hon", "han"))]
    assert not choices_of(items[-1], swedish, "")  # it has no neutral verbs


@pytest.mark.parametrize(
    ("connective", "text", "expected"),
    [
        ("eftersom", "hon sjöng.", "subject"),
        ("så att", "han stannade.", "object"),
        ("eftersom", "Elsas hund var stor.", "subject"),
        ("eftersom", "det roade honom.", "object"),
        ("eftersom", "han och Elsa var vänner.", "refers to both"),
        ("", "därför att hon sjöng.", "explanation"),
        ("", "och han stannade.", "other"),
        ("", "att hon sjöng.", "complement clause"),
        ("", "han stannade.", "main clause"),
    ],
)
def test_labels(connective, text, expected):
    cells = next(item.cells for item in design() if item.cells["connective"] == connective)
    (row,) = annotate([cells | {"continuation": text}], "sv")
    assert (row["excluded"] or row["relation"] or row["coreference"]) == expected


def test_the_commands(swedish, tmp_path):
    biases = dict(zip(swedish.design.verbs, (0.9, 0.8, 0.2, 0.1), strict=True))
    norms = Norms("Swedes", "Invented.", [VerbNorm(*verb, bias) for verb, bias in biases.items()])
    register_language(replace(swedish, norms=norms), replace=True)
    random, rows = Random(0), []
    for item in design() * 8:
        row = item.cells
        to_subject = (row["verb_type"][0] == "s") == (row["connective"] == "eftersom")
        to_subject ^= random.random() < 0.1
        pronoun = "hon" if to_subject == (row["subject_gender"] == "f") else "han"
        opening = "" if row["connective"] else "eftersom " if to_subject else "men "
        rows.append(row | {"continuation": f"{opening}{pronoun} log."})
    raw, labelled = tmp_path / "raw.csv", tmp_path / "labelled.csv"
    write_table(raw, list(rows[0]), rows)
    annotate_command.main([str(raw), "--language", "sv", "--out", str(labelled)])
    analyze_command.main([str(labelled), "--out", str(tmp_path / "out")])

    result = read_document(tmp_path / "out/statistics.json", "statistics")["models"]["labelled"]
    assert result["language"] == "sv"
    assert result["experiment_1"]["connectives"] == {
        "cause": ["eftersom"],
        "consequence": ["så att"],
    }
    assert result["bias_correlation"] < -0.9
    assert result["people_correlations"]["Swedes"]["bias"]["cause"]["r"] > 0.9
    assert "no Swedish norms for consequences" in (tmp_path / "out/report.html").read_text("utf-8")
    assert pipeline_version("sv").startswith("3.")


def test_its_words_keep_their_own_meaning(swedish, tmp_path):
    """German has "da" for a cause, and "verachten" as a form of "verachtete"."""
    register_language(replace(swedish, consequences=["da"]), replace=True)
    cells = {"verb": "verachten", "connective": "da", "prompt": "Elsa hatade Nils så att, da"}
    rows = annotate([design()[0].cells | cells | {"continuation": "hon log"}], "sv")
    write_table(tmp_path / "m.csv", list(rows[0]), rows)
    (row,) = read_datasets([tmp_path / "m.csv"])["m"].rows
    assert (row.verb, row.role) == ("verachten", "consequence")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"code": "de"}, "already registered"),
        ({"code": "SV 2"}, "lower case"),
        ({"code": "x", "connectives": [Connective("ty", "reason")]}, "the relation 'reason'"),
        ({"code": "x", "pronouns": {"female": "hon", "male": "han"}}, "needs the keys"),
    ],
)
def test_slips_are_refused(swedish, changes, message):
    with pytest.raises(InputError, match=message):
        register_language(replace(swedish, **changes))
    assert get_language("de") is GERMAN
    with pytest.raises(InputError, match="Choose de or en or sv"):
        get_language("x")
