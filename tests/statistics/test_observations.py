import pytest

from cudr.causality.statistics.reading import read_datasets
from cudr.errors import InputError


def test_values_are_read_as_people_type_them(simulate, save):
    rows = simulate(repeats=1)
    respelled = {
        "stimulus-experiencer": " SE",
        "experiencer-stimulus": "Experiencer–Stimulus",
        "sodass": "So dass",
        "hasste": "Hassen ",
        "f": "weiblich",
        "subject": "Subject ",
        "": "NA",
    }
    typed = [{k.upper(): respelled.get(v, v) for k, v in row.items()} for row in rows]
    clean, other = (read_datasets([save(given)])["model"].rows for given in (rows, typed))
    assert [r._replace(connective="") for r in other] == [r._replace(connective="") for r in clean]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("verb", " "),
        ("verb_type", "stimulus-experiencr"),
        ("subject_gender", "x"),
        ("connective", "0.5"),
        ("coreference", "NP3"),
        ("relation", "elaboration"),
        ("prompting", "few-shot"),
        ("pronoun_preference", "53"),
    ],
)
def test_a_bad_value_is_named_with_its_line(simulate, save, column, value):
    rows = simulate(repeats=1, prompting="", pronoun_preference="")
    rows[2][column] = value
    with pytest.raises(InputError, match=r"model\.csv, line 4: "):
        read_datasets([save(rows)])


def test_a_verb_has_one_type(simulate, save):
    rows = simulate(repeats=1)
    rows[1]["verb_type"] = "SE"
    with pytest.raises(InputError, match="'achtete' is experiencer-stimulus at first"):
        read_datasets([save(rows)])


def test_a_file_without_labels_gets_the_command_that_adds_them(simulate, save):
    rows = [dict(list(row.items())[:6]) for row in simulate(repeats=1, language="en")]
    with pytest.raises(InputError, match=r"cudr annotate \S+model\.csv --language en --out"):
        read_datasets([save(rows)])


def test_the_two_experiments_of_a_source_are_joined(simulate, save):
    rows = simulate(repeats=1)
    first = save([row for row in rows if row["connective"]], "human-coreference.csv")
    second = save([row for row in rows if not row["connective"]], "human-coherence.csv")
    ((name, people),) = read_datasets([first, second]).items()
    assert (name, people.prompting, len(people.rows)) == ("people", "people", len(rows))
    assert list(read_datasets([first, second], name="mine")) == ["mine"]


def test_two_runs_of_one_model_are_not_pooled(simulate, save):
    paths = [
        save(simulate(repeats=1, model="m"), "beam.csv"),
        save(simulate(repeats=1, model="m", seed=1), "greedy.csv"),
        save(simulate(repeats=1, model="m", language="en"), "english.csv"),
    ]
    assert list(read_datasets(paths)) == [f"m ({path.name})" for path in paths]
    with pytest.raises(InputError, match="Give it once"):
        read_datasets([paths[0], paths[0]])


def test_two_promptings_of_one_model_are_not_pooled(simulate, save):
    kinds = ("foundation", "instruction")
    rows = [row for kind in kinds for row in simulate(repeats=1, model="m", prompting=kind)]
    assert list(read_datasets([save(rows)])) == ["m (foundation)", "m (instruction)"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 2, 1)])
def test_the_experiments_of_two_runs_are_not_crossed(simulate, save, order):
    paths = [
        save([r for r in rows if bool(r["connective"]) == (number == 1)], f"{run}-exp{number}.csv")
        for seed, run in enumerate(("beam", "greedy"))
        for rows in [simulate(repeats=1, model="m", seed=seed)]
        for number in (1, 2)
    ]
    datasets = read_datasets([paths[index] for index in order]).values()
    assert [sorted(dataset.paths) for dataset in datasets] == [paths[:2], paths[2:]]


def test_an_extract_of_peoples_rows_is_not_counted_twice(simulate, save):
    rows = simulate(repeats=1, model="people")
    with pytest.raises(InputError, match=r"Every row of \S+some\.csv is in another file"):
        read_datasets([save(rows[:50], "some.csv"), save(rows)])


@pytest.mark.parametrize(
    ("typed", "prompting"),
    [("Base", "foundation"), ("instruct", "instruction"), ("human", "people")],
)
def test_prompting_is_read_as_annotation_reads_it(simulate, save, typed, prompting):
    rows = simulate(repeats=1, prompting=typed, pronoun_preference="0,25", excluded="FALSCH")
    (dataset,) = read_datasets([save(rows)]).values()
    assert dataset.prompting == prompting
    assert {(row.pronoun_preference, row.excluded) for row in dataset.rows} == {(0.25, "")}


@pytest.mark.parametrize(("column", "message"), [("model", "is 100"), ("verb", "is 2,000")])
def test_a_value_for_each_row_is_past_the_limit(simulate, save, column, message):
    rows = [row | {column: f"x{index}"} for index, row in enumerate(simulate(repeats=9))]
    with pytest.raises(InputError, match=f"the limit {message}"):
        read_datasets([save(rows)])


def test_two_folders_of_one_name_hold_two_models(simulate, save):
    rows = simulate(repeats=1)
    halves = [[row for row in rows if bool(row["connective"]) == first] for first in (True, False)]

    def names(*models):
        paths = [
            save([row | {"model": model} for row in half], f"{folder}/annotated.csv")
            for half, model, folder in zip(halves, models, "ab", strict=True)
        ]
        return list(read_datasets(paths))

    assert names("/home/me/x/fit/model", r"C:\y\fit\model") == ["x/fit/model", "y/fit/model"]
    assert names("/home/me/x/fit/model", "/home/me/x/fit/model") == ["fit/model"]
    assert names("model", "model") == ["model (a/annotated.csv)", "model (b/annotated.csv)"]
    assert names("gpt2", "gpt2") == ["gpt2"]
    assert names("/data/gpt2", "gpt2") == ["data/gpt2", "gpt2"]


def test_two_languages_in_one_file_are_not_pooled(simulate, save):
    path = save(simulate(repeats=1) + simulate(repeats=1, language="en"))
    with pytest.raises(InputError, match=r"line 230 seems to be in language 'en'.*--language"):
        read_datasets([path])
    assert read_datasets([path], language="de")["model"].language == "de"
