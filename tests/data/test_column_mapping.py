import argparse

import pytest

from cudr.errors import InputError
from cudr.files.tables import add_columns_option, read_table, shared_columns

VERBS = [{"Verb": "admire", "past": "admired", "cat": "ES"}]


def test_a_mapped_column_wins_and_the_displaced_one_is_kept():
    table = read_table(VERBS, ["verb", "verb_type"], columns={"verb": "past", "Verb Type": "CAT"})
    assert table.rows == [{"original_Verb": "admire", "verb": "admired", "verb_type": "ES"}]


def test_columns_may_swap_names_or_serve_twice():
    columns = {"a": "b", "b": "a", "c": "a"}
    assert read_table([{"a": 1, "b": 2}], "abc", columns=columns).rows == [
        {"a": "2", "b": "1", "c": "1"}
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"past": "verb"}, "key 'past', which is none of our columns for this table: 'verb', 'm"),
        ({"model": "lm"}, "takes 'model' from 'lm', but the table has only 'Verb', 'past', 'cat'"),
        ({"verb": "past", "VERB": "cat"}, "names 'verb' more than once"),
        ({"verb": None}, "must map names to names"),
    ],
)
def test_a_mapping_that_does_not_fit(columns, message):
    with pytest.raises(InputError, match=message):
        read_table(VERBS, ["verb"], ["model"], columns=columns)


def test_the_message_shows_a_mapping_of_the_files_own_columns(fixtures):
    with pytest.raises(
        InputError, match=r'{"connective": "con", "subject": "np1", "object": "np2"}'
    ):
        read_table(fixtures / "tables/other-column-names.csv", ["connective", "subject", "object"])


def test_one_mapping_for_several_tables():
    def read(mapping):
        with shared_columns(mapping) as columns:
            verbs = read_table(VERBS, ["verb"], ["model"], columns=columns)
            others = read_table([{"verb": "feared"}], ["verb"], columns=columns)
            names = read_table([{"first": "Ivo"}], ["name"], columns=columns)
        return verbs.rows[0]["verb"], others.rows[0]["verb"], names.rows[0]["name"]

    assert read({"verb": "past", "name": "first"}) == ("admired", "feared", "Ivo")
    for slip in ({"verb": "pst"}, {"model": "lm"}, {"vreb": "past"}):
        with pytest.raises(InputError, match="fits no table"):
            read({"name": "first"} | slip)


def test_the_option(capsys):
    add_columns_option(parser := argparse.ArgumentParser())
    assert parser.parse_args(["--columns", '{"verb": "1"}']).columns == {"verb": "1"}
    with pytest.raises(SystemExit):
        parser.parse_args(["--columns", "verb=past"])
    assert "is no mapping such as" in capsys.readouterr().err
