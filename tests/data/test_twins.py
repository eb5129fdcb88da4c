import json

import pytest

from cudr.discourse.relations import CONCESSION
from cudr.discourse.task.corpus import BUNDLED_TWINS, Record, read_corpus
from cudr.discourse.task.splits import split
from cudr.errors import InputError

RESULT = "Contingency.Cause.Result"
TWIN = {"sense": "Result", "arg1": ["it rained", "it was dry"]}
TWIN["continuations"] = ["we stayed in", "we went out"]


def write(folder, *lines):
    (path := folder / "twins.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return path


def test_a_twin_is_two_records_with_opposite_answers(tmp_path):
    wet, dry = read_corpus(write(tmp_path, TWIN))
    assert (wet.arg1, wet.twin) == (dry.twin, dry.arg1) == ("it rained", "it was dry")
    assert wet.continuations == {RESULT: "we stayed in", CONCESSION: "we went out"}
    assert dry.continuations == {RESULT: "we went out", CONCESSION: "we stayed in"}
    assert wet.cluster == dry.cluster and wet.framework == "twins"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arg1": ["it rained"]}, "'arg1' must be a list of two"),
        ({"arg1": "it rained", "framework": "twins"}, "'arg1' must be a list of two"),
        ({"arg1": ["it rained", 3]}, "'arg1' must be text"),
        ({"arg1": ["it rained", "it  rained"]}, "first arguments are identical"),
        ({"continuations": {"Result": "a", "Reason": "b"}}, "'continuations' must be a list"),
        ({"continuations": ["we left", "we left"]}, "identical continuations"),
        ({"sense": None}, "missing field 'sense'"),
        ({"sense": "Concession"}, "cannot have the sense Concession"),
        ({"framework": "rst"}, "framework is 'twins', not 'rst'"),
    ],
)
def test_a_bad_twin_names_the_line_and_the_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_corpus(write(tmp_path, TWIN, TWIN | change))


def test_twins_stay_whole_where_they_share_first_arguments_with_others(tmp_path):
    chained = [TWIN | {"arg1": [f"it rained {n}", f"it rained {n + 1}"]} for n in range(100)]
    grid = [Record("", f"It rained {n}.", {}) for n in range(0, 100, 7)]
    parts = split(read_corpus(write(tmp_path, *chained), BUNDLED_TWINS) + grid)
    assert all(parts)
    for part in parts:
        twins = [record for record in part if record.twin]
        assert [record.arg1 for record in twins[::2]] == [record.twin for record in twins[1::2]]
    keys = [{key for record in part for key in record.argument_keys} for part in parts[:3]]
    assert sum(map(len, keys)) == len(set.union(*keys))


def test_both_swaps_start_from_the_same_prompts_and_change_one_thing(load, gpt2):
    data = load(discovery_pairs=128)
    names = [sample.task.name for sample in data.discovery]
    assert names[13:] == ["twins/connective", "twins/first argument"]
    connective, argument = data.discovery[13:]
    assert len(set(connective.clusters)) == 128 and connective.clusters == argument.clusters
    assert not set(connective.clusters) & set(data.evaluation[13].clusters)
    records = {record.arg1: record for record in read_corpus(BUNDLED_TWINS)}
    for one, other in zip(connective.pairs, argument.pairs, strict=True):
        assert one._replace(counterfactual=[]) == other._replace(counterfactual=[])
        assert len(one.original) == len(one.counterfactual) == len(other.counterfactual)
        options, rest = gpt2[1].decode(one.original).split("\nTo complete: ")
        record = records[rest.split(", ...")[0]]
        swapped = f"{options}\nTo complete: {rest.replace(record.arg1, record.twin)}"
        assert gpt2[1].decode(other.counterfactual) == swapped
        said = gpt2[1].decode(one.counterfactual + one.wrong_answers)
        arg1, answer = said.split("\nTo complete: ")[1].split(", ... ... however ")
        assert arg1 == record.arg1 and record.continuations[CONCESSION].startswith(answer)


def test_a_corpus_of_a_users_own_twins_trains_and_is_analysed(load, tmp_path):
    lines = [TWIN | {"arg1": [f"day {n} was wet", f"day {n} was very dry"]} for n in range(40)]
    lines.append(TWIN | {"continuations": ["we left", "we left early"]})
    data = load(path=(path := write(tmp_path, *lines)), accuracy_pairs=8)
    assert [sample.task.label for sample in data.evaluation] == ["connective", "first argument"]
    assert list(data.tested) == ["twins", "twins/other_argument"]
    assert len(next(iter(data.fine_tuning_loader())).pairs) == 16
    assert [where for where, _ in data.set_aside] == [f"{path}, line 41"]


def test_frameworks_and_relations_select_the_swaps(load):
    assert len(load(frameworks=["twins"]).discovery) == 2
    [sample] = load(relations=["first argument"]).discovery
    assert sample.task.name == "twins/first argument"
