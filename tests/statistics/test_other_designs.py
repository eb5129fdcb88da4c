"""Other people's studies: their classes, norms, columns and endings."""

import json

import pytest

from cudr.causality.statistics.analysis import analyze
from cudr.causality.statistics.human_norms import read_norms
from cudr.causality.statistics.own_columns import ColumnRoles
from cudr.causality.statistics.reading import read_datasets
from cudr.commands.analyze import main
from cudr.errors import InputError
from cudr.files.tables import read_table
from cudr.report.causality.sections import causality_sections
from cudr.report.page import Table


@pytest.fixture
def command(save, tmp_path):
    def run(rows, *options):
        main([str(save(rows)), "--out", str(tmp_path / "out"), "--overwrite", *map(str, options)])
        statistics = json.loads((tmp_path / "out/statistics.json").read_bytes())
        return statistics["models"], read_table(tmp_path / "out/tidy.csv", []).rows

    return run


def tables(document):
    blocks = (block for section in causality_sections([document]) for block in section.blocks)
    return {b.name.removeprefix("causality/"): b for b in blocks if isinstance(b, Table)}


def test_verbs_without_classes_are_correlated_with_norms(simulate, save, command, tmp_path):
    rows = simulate(repeats=2)
    verbs = {row["verb"]: row["verb_type"][0] == "s" for row in rows}
    norms = [{"Verb": v.title(), "bias": "62,5" if first else "−80"} for v, first in verbs.items()]
    bare = [{name: cell for name, cell in row.items() if name != "verb_type"} for row in rows]
    (result,) = command(bare, "--norms", save(norms, "mine.csv"))[0].values()
    found = result["people_correlations"]["People (mine)"]["bias"]["cause"]
    assert found["r"] > 0.8 and found["verbs"] == 38
    assert {verb["norm"] for verb in result["verbs"]} == {0.8125, 0.1}
    assert result["interaction_chi2"] is None and result["bias_correlation"] < -0.7
    assert result["experiment_2"]["relation"]["tests"]["intercept"]["significant"]
    assert (tmp_path / "out/figures/causality--norms_bias.pdf").exists()


@pytest.mark.parametrize(
    ("norms", "message"),
    [
        ([{"verb": "hasste", "bias": "high"}], "line 2: the bias is 'high'"),
        ([{"verb": "hasste", "bias": 1}, {"verb": "hassen", "bias": 0}], "line 3: .*stands twice"),
        ([{"verb": "hated", "bias": 1}], "None of the verbs"),
        ([{"verb": "hasste", "score": 1}], "has no figure in a column bias"),
    ],
)
def test_bad_norms_are_named(simulate, save, norms, message):
    datasets = list(read_datasets([save(simulate(repeats=1))]).values())
    with pytest.raises(InputError, match=message):
        read_norms(save(norms, "norms.csv"), datasets)


def test_four_classes_are_tested_together_and_apart_from_the_papers_table(simulate, save):
    rows = simulate(repeats=1)
    for row in rows:
        if row["verb"] > "m":
            row["verb_type"] = "AP" if row["verb_type"][0] == "s" else "Agent  evocator"
    document = analyze(read_datasets([save(rows)]))
    test = document["models"]["model"]["experiment_1"]["tests"]["interaction"]
    assert (len(test["terms"]), test["significant"], test["as_people"]) == (3, True, None)
    shown = tables(document)
    assert "coreference" not in shown and shown["classes"].rows[0][2] == 3
    assert "Interaction χ²" not in shown["headline"].columns


def test_own_columns(simulate, command, capsys):
    def rows(context, strength):
        return simulate(strength, 2, context=context, y="mine", cat="x")

    both = rows("Plain", 0.95) + rows("=reversing", 0.05)
    both[0]["context"] = " plain"
    models, tidy = command(both)
    assert models["model"]["pooled"] == {"context": ["=reversing", "plain"]}
    assert "pool the values of 'context'" in capsys.readouterr().out
    assert (tidy[1]["context"], tidy[1]["own_y"], tidy[-1]["context"]) == (
        "Plain",
        "mine",
        "=reversing",
    )

    names = ["model [context = plain]", "model [context = =reversing]"]
    models, tidy = command(both, "--by", "context", "--compare", *names)
    assert [models[name]["bias_correlation"] < -0.7 for name in names] == [True] * 2
    assert not any(model["pooled"] for model in models.values())

    models, _ = command([row for row in both if row["connective"]], "--factor", "context")
    (factors,) = models["model"]["factors"]
    significant = [name for name, test in factors["tests"].items() if test["p"] < 0.001]
    assert significant == ["verb_type × connective × context"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (ColumnRoles(by=["lists"]), "No table has a column 'lists' of your own. Those are: 'list'"),
        (ColumnRoles(by=["list"], participants="List"), "named twice"),
        (ColumnRoles(participants="gap"), "line 2: gap is empty"),
        (ColumnRoles(factors=["list"]), "152 conditions, and the limit is 16"),
    ],
)
def test_a_misnamed_column(simulate, save, roles, message):
    rows = [row | {"list": n, "gap": "x" * bool(n)} for n, row in enumerate(simulate(repeats=1))]
    with pytest.raises(InputError, match=message):
        analyze(read_datasets([save(rows)], column_roles=roles))


def test_a_column_that_one_file_lacks_is_not_pooled_in_silence(simulate, save):
    plain = simulate(repeats=1, model="m", excluded="empty")
    rich = [row | {"prompt": f"Es war spät. {row['prompt']}", "context": "late"} for row in plain]
    paths = [save(plain, "plain.csv"), save(rich, "rich.csv")]
    assert analyze(read_datasets(paths))["models"]["m"]["pooled"] == {"context": ["", "late"]}
    apart = read_datasets(paths, column_roles=ColumnRoles(by=["context", "subject_gender"]))
    assert list(apart)[::2] == ["m [context = late, subject_gender = f]", "m [subject_gender = f]"]


def test_kinds_of_prompts_are_never_pooled(simulate, command):
    rows = simulate(repeats=1, object_gender="", pronoun_preference="0.3", name_preference="0.6")
    commas = [row for row in rows if not row["connective"]]
    stops = [row | {"prompt": row["prompt"][:-1] + "."} for row in commas]
    stops[0] |= {"relation": "", "relation_broad": ""}
    given = [row | {"prompt": row["prompt"] + " er"} for row in rows if row["connective"]]
    alike = [row | {"object_gender": row["subject_gender"]} for row in given]
    models, tidy = command(rows + stops + given + alike)
    conditions = ["", " [full stop]", " [pronoun given]", " [pronoun given, one gender]"]
    assert list(models) == [f"model{condition}" for condition in conditions]
    _, stop, pronoun, one_gender = models.values()
    assert stop["next_mention"]["tests"]["verb_type"]["significant"]
    experiments = [row["experiment"] for row in tidy if row["model"] == "model [full stop]"]
    assert (experiments.count("3"), experiments.count("2")) == (76, 75)
    assert pronoun["bias_correlation"] is None and one_gender["bias_correlation"] < 0
    preferences = [m["verbs"][0]["cause_pronoun_preference"] for m in (pronoun, one_gender)]
    assert preferences == [0.3, 0.6]


def test_a_comma_that_misleads_and_the_broad_coding_earn_no_tick(simulate, save):
    rows = simulate(0.1, model="german", relation_broad="explanation")
    english = simulate(language="en", model="english")
    document = analyze(read_datasets([save(rows), save(english, "en.csv")]))
    shown = tables(document)
    assert "coherence_broad" not in shown
    (row,) = [row for row in shown["coherence"].rows if "People" not in row[0]]
    assert (row[0], row[2][0]) == ("german", "↔")
    column = shown["headline"].columns.index("Explanations after a comma")
    assert [row[column] for row in shown["headline"].rows if row[0] == "english"] == ["–"]
    assert "explanations" not in document["models"]["english"]["effects"]

    table = {row[0]: row[1:] for row in shown["coreference"].rows}
    assert table["Llama 8B foundation, as published"] == ["✗ -0.08", "✓ 27.2", "✗ 1.1", "✓ 39.7"]
    assert table["People (German norms)"] == ["✓ -0.94", "✓", "✓", "✓"]
