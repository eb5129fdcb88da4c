import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from cudr.causality.annotation import annotate
from cudr.causality.design.columns import LABEL_COLUMNS, REQUIRED_COLUMNS
from cudr.causality.languages import GERMAN, registry
from cudr.commands.annotate import main
from cudr.errors import InputError
from cudr.files.tables import read_table

CSV = """model,connective,subject,object,subject_gender,prompt,continuation
a,weil,Lea,Tim,f,"Lea mochte Tim, weil"," er
nett war"
b,,Tim,Lea,m,"Tim mochte Lea,",als sie sang.
c,weil,Tim,Lea,m,"Tim mochte Lea, weil",
d,,Tim,Lea,m,"Tim warf Lea um,",=1+1
"""


def run(tmp_path, text, language="de"):
    (tmp_path / "in.csv").write_text(text, encoding="utf-8")
    main([str(tmp_path / "in.csv"), "--language", language, "--out", str(tmp_path / "out.csv")])
    return read_table(tmp_path / "out.csv", LABEL_COLUMNS)


def test_columns_pass_through_and_labels_follow(tmp_path, capsys):
    table = run(tmp_path, CSV)
    assert table.columns == ["model", *REQUIRED_COLUMNS, *LABEL_COLUMNS]
    assert [row["continuation"] for row in table.rows] == [
        " er\nnett war",
        "als sie sang.",
        "",
        "=1+1",
    ]
    assert [[row[name] for name in LABEL_COLUMNS] for row in table.rows] == [
        ["object", "", "", "", ""],
        ["object", "als", "temporal", "explanation", ""],
        ["", "", "", "", "empty"],
        ["", "", "", "", "empty"],
    ]
    assert "50.0%" in capsys.readouterr().out


def test_annotating_the_output_changes_nothing(tmp_path):
    first = run(tmp_path, CSV)
    assert run(tmp_path, (tmp_path / "out.csv").read_text(encoding="utf-8")) == first


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("subject_gender", "sex", "line 1: missing column 'subject_gender'"),
        ("b,,Tim,Lea,m", "b,,Tim,Lea,x", "line 4: the gender is 'x'"),
        ("b,,Tim,Lea", "b,,Tim,Mia", "line 4: the object 'Mia' is not in"),
        ("b,,Tim,Lea", "b,,Tim,Tim", "line 4: subject and object are both"),
        ("b,,", "b,weil,", "line 4: connective is 'weil', but"),
        ("c,weil", "c,", "line 5: connective is empty"),
        ("c,weil", "c,sodass", "line 5: connective is 'sodass', but .* ends in 'weil'"),
        ("c,weil,Tim,Lea,m", "c,weil,Tim,Lea,f", "line 5: .*Tim the woman.*line 2 has it"),
        ("model", "prompting", "line 2: prompting is 'a'"),
        ("model", "Relation", "'relation' would be overwritten"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, CSV.replace(old, new))
    assert not (tmp_path / "out.csv").exists()


def test_the_wrong_language_is_refused(tmp_path):
    with pytest.raises(InputError, match="'weil' belongs to language 'de'"):
        run(tmp_path, CSV, "en")


def test_the_input_is_not_overwritten(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(CSV, encoding="utf-8")
    with pytest.raises(InputError, match="is an input"):
        main([str(path), "--language", "de", "--out", str(path)])


def test_missing_cells_of_a_data_frame(label):
    assert label("de", "weil", float("nan"))["excluded"] == "empty"
    assert label("de", "", "weil er kam", prompting=None)["relation"] == "explanation"


def test_a_missing_pipeline_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(registry._LANGUAGES, "de", replace(GERMAN, pipeline="absent_pipeline"))
    with pytest.raises(InputError, match="-m spacy download absent_pipeline"):
        annotate([], "de")


def test_checking_for_a_pipeline_does_not_import_spacy():
    code = (
        "import sys; from cudr.causality.languages.pipelines import require_pipeline;"
        "require_pipeline('de'); sys.exit('spacy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


WORDS = (
    "er|sie|ihr|diese|der|die|beiden|Mann|Lea|Tims|und|als|da|so|zu|um|dass|wenn|war|traute|noch|"
    "he|the|two|and|as|of|for|her|man|'s|,|.|...|\n|-|(|\"|5|🙂"
)


@pytest.mark.parametrize(("language", "word"), [("de", "weil"), ("en", "because")])
def test_nonsense_gets_a_label_or_a_reason(language, word):
    random = Random(0)
    rows = [
        {
            "connective": connective,
            "subject": "Lea",
            "object": "Tim",
            "subject_gender": "f",
            "prompt": f"Lea mochte Tim, {connective}",
            "continuation": " ".join(random.choices(WORDS.split("|"), k=random.randrange(7))),
        }
        for connective in [word, ""] * 1000
    ]
    for row in annotate(rows, language):
        has_referent = row["coreference"] in {"subject", "object"}
        usable = has_referent if row["connective"] else bool(row["relation"])
        assert usable == (row["excluded"] == "")


def test_a_pronoun_cannot_tell_two_women_apart(label):
    assert label("de", "weil", "sie sang", object_gender="m")["coreference"] == "subject"
    row = label("de", "weil", "sie sang", object_gender="weiblich")
    assert (row["coreference"], row["excluded"]) == ("", "same gender")
    assert label("de", "", "weil sie sang", object_gender="f")["relation"] == "explanation"


def test_the_command_does_not_load_torch(tmp_path):
    (tmp_path / "in.csv").write_text(CSV, encoding="utf-8")
    code = "import sys; from cudr.cli import main; main(); sys.exit('torch' in sys.modules)"
    arguments = ["annotate", tmp_path / "in.csv", "--language", "de", "--out", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert read_table(tmp_path / "out.csv", LABEL_COLUMNS).rows[0]["coreference"] == "object"
