import json
from collections import Counter
from types import SimpleNamespace

import pytest

from cudr.causality.design import stimuli
from cudr.causality.design.choices import choices_of
from cudr.causality.design.prompt_files import likely_language, read_prompts
from cudr.causality.generation.prompting import PromptSettings, choose_format
from cudr.causality.languages import ENGLISH, get_language
from cudr.datamodules.causality import CausalityDataModule
from cudr.errors import InputError
from cudr.files.tables import read_table

CONFIG = SimpleNamespace(eos_token_id=1)


def design(language):
    connectives = [*stimuli.load_connectives(language), stimuli.BARE_COMMA]
    return stimuli.factorial_design(
        stimuli.load_verbs(language), stimuli.load_couples(language), connectives
    )


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "input.csv").write_text(text, encoding="utf-8")
        return tmp_path / "input.csv"

    return save


@pytest.mark.parametrize(
    ("language", "prompts"),
    [
        ("de", {"Lea ekelte sich vor Thomas, sodass", "Thomas hasste Lea, weil"}),
        ("en", {"Mary fascinated Peter because", "Peter hated Mary, and as a result"}),
    ],
)
def test_the_design_is_fully_crossed(language, prompts):
    items = design(language)
    assert Counter(item.experiment for item in items) == {1: 6080, 2: 3040}
    assert len({item.prompt for item in items}) == 9120
    assert prompts <= {item.prompt for item in items}
    cells = Counter((i.cells["verb_type"], i.cells["connective"], i.subject_gender) for i in items)
    assert list(cells.values()) == [19 * 40] * 12
    women = {pair.female for pair in get_language(language).design.name_pairs}
    assert all((i.cells["subject"] in women) == (i.subject_gender == "f") for i in items)
    assert likely_language([item for item in items if item.experiment == 2][:1]) == language


def test_every_verb_has_a_human_anchor(outside):
    norms = read_table(outside / "ic-english/ferstl2011_verbs.csv", ["verb"]).rows
    assert {verb.past for verb in stimuli.load_verbs("en")} <= {row["verb"] for row in norms}
    german = json.loads((outside / "ic-german/items.json").read_bytes())["verbs"]
    assert set(stimuli.load_verbs("de")) == {(v, kind) for kind in german for v in german[kind]}


def test_own_lists_as_people_type_them(saved):
    verbs = stimuli.load_verbs("en", saved("Verb;Verb Type\n worried  about ;ES\n"))
    names = stimuli.load_couples("en", saved("name,gender\nBob, Male\nZoë ,W\n"))
    connectives = stimuli.load_connectives("en", saved("connective,comma\nbut,\nwhen,No\n"))
    assert [item.prompt for item in stimuli.factorial_design(verbs, names, connectives)] == [
        "Zoë worried about Bob, but",
        "Bob worried about Zoë, but",
        "Zoë worried about Bob when",
        "Bob worried about Zoë when",
    ]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (stimuli.load_verbs, "verb,verb_type\nhit,AP\nsaw,\n", "line 3: verb_type is empty"),
        (
            stimuli.load_verbs,
            "verb,verb_type\nhit,agent-patiet\n",
            "line 2: .*'agent-patient' meant",
        ),
        (stimuli.load_verbs, "verb,verb_type\nhated,es\nHated,es\n", "line 3.*already on line 2"),
        (stimuli.load_connectives, "connective\n" + "a" * 101, "line 2: .*over 100 characters"),
        (lambda _, path: read_prompts(path), "prompt\nA so\u200b\n", "line 2: .*invisible"),
        (stimuli.load_verbs, "verb,verb_type\nha\xadted,es\n", "line 2: .*invisible"),
        (stimuli.load_couples, "name,gender\nAnn,f\n", "1 female and 0 male"),
        (stimuli.load_connectives, "connective,comma\nbut,maybe\n", "line 2: comma"),
        (lambda _, path: read_prompts(path), "id,prompt\n1,A b C,\n", "line 2: .*quotation marks"),
        (lambda _, path: read_prompts(path), "id,prompt\n1, \n", "line 2: the prompt is empty"),
        (lambda _, path: read_prompts(path), "prompt,subject_gender\nA,x\n", "line 2: the gender"),
    ],
)
def test_bad_rows_are_named(saved, read, text, message):
    with pytest.raises(InputError, match=message):
        read("en", saved(text))


def test_pronouns_follow_the_prompt_in_the_reply(saved, tiny_tokenizer):
    tokenizer = tiny_tokenizer()
    rows = 'prompt,connective,subject_gender\nA  b\xa0C because ,because,M\n"A b C,",,f\nD so,so,\n'
    items = read_prompts(saved(rows))
    turns = "<s>system: Go</s>user: A b C because</s>assistant:"
    for settings, prompt, context in [
        (PromptSettings("foundation"), "<s>A b C because", "<s>A b C because"),
        (PromptSettings("auto", "Go"), f"{turns}A b C because", f"{turns}A b C because"),
        (PromptSettings("auto", "Go", begin_reply=False), turns, f"{turns}A b C because"),
    ]:
        prompt_format = choose_format("model", CONFIG, tokenizer, "en", settings)
        assert tokenizer.decode(prompt_format.encode(items)[0]) == prompt
        (choice,), *rest = (list(choices_of(item, ENGLISH, "met").values()) for item in items)
        ((before, words),) = prompt_format.encode_choices([choice])
        assert tokenizer.batch_decode([before, *words]) == [context, " he", " she"]
        assert rest == [[], []]


@pytest.mark.parametrize(
    ("language", "prompt", "cells", "column", "before", "words"),
    [
        ("en", "Ann saw Bob.", {}, "pronoun", "Ann saw Bob.", ("She", "He")),
        ("en", "Ann saw Bob. He", {}, "pronoun", "Ann saw Bob.", ("She", "He")),
        (
            "en",
            "Ann saw Bob as he",
            {"connective": "as"},
            "pronoun",
            "Ann saw Bob as",
            ("she", "he"),
        ),
        ("en", "Ann saw Bob.", {"object_gender": "f"}, "name", "Ann saw Bob.", ("Ann", "Bob")),
        (
            "en",
            "I saw it. Ann saw Bob,",
            {},
            "control",
            "I saw it. Ann met Bob",
            ("because", "when"),
        ),
        ("de", "Ann saw Bob,", {}, "explanation", "Ann saw Bob,", ("weil", "als")),
    ],
)
def test_what_is_compared_after_each_ending(language, prompt, cells, column, before, words):
    row = {"verb": "saw", "connective": "", "subject": "Ann", "object": "Bob"}
    (item,) = read_prompts([row | {"subject_gender": "f", "prompt": prompt} | cells])
    choice = choices_of(item, get_language(language), "met")[f"{column}_preference"]
    assert (choice.prompt, choice.words[:2]) == (before, words)


@pytest.mark.parametrize(
    ("options", "prompts"),
    [
        (
            {"experiment": "full_stop"},
            ["Ann hit Bob.", "Bob hit Ann.", "Eve hit Max.", "Max hit Eve."],
        ),
        (
            {"experiment": "full_stop", "same_gender": True, "pronouns": True},
            ["Ann hit Eve. She", "Eve hit Ann. She", "Bob hit Max. He", "Max hit Bob. He"],
        ),
        (
            {
                "experiment": 1,
                "name_pairs": 1,
                "pronouns": True,
                "connectives": [{"connective": ". so"}],
            },
            [
                "Ann hit Bob. So she",
                "Ann hit Bob. So he",
                "Bob hit Ann. So he",
                "Bob hit Ann. So she",
            ],
        ),
    ],
)
def test_other_designs(options, prompts):
    names = [
        {"name": n, "gender": g} for n, g in zip(["Ann", "Eve", "Bob", "Max"], "ffmm", strict=True)
    ]
    verbs = [{"verb": "hit", "valence": "bad", "Relation": "x"}]
    data = CausalityDataModule(verbs=verbs, names=names, **options)
    assert [item.prompt for item in data.stimuli] == prompts
    assert {"verb_type": "", "valence": "bad", "verb_Relation": "x"}.items() <= data.stimuli[
        0
    ].cells.items()


def test_names_of_one_gender_are_paired_with_each_other():
    couples = stimuli.load_couples("en", [{"name": n, "gender": "f"} for n in ("Ann", "Eve")])
    assert couples == [("Ann", "Eve", "f", "f"), ("Eve", "Ann", "f", "f")]


def test_auto_prompting(tiny_tokenizer):
    def system_prompt(name, tokenizer):
        return choose_format(name, CONFIG, tokenizer, "en").system_prompt

    never_stops = tiny_tokenizer("{% for turn in messages %}{{ turn.content }}|{% endfor %}")
    assert system_prompt("runs/tuned", tiny_tokenizer()) == ENGLISH.begun_system_prompt
    papers = choose_format("m", CONFIG, tiny_tokenizer(), "en", PromptSettings(begin_reply=False))
    assert papers.system_prompt == ENGLISH.system_prompt
    assert system_prompt("org/Model-Instruct-2407", never_stops) == ENGLISH.begun_system_prompt
    assert system_prompt("org/Model-Base", never_stops) is None
    assert system_prompt("org/Model", tiny_tokenizer(None)) is None
    with pytest.raises(InputError, match="no chat template"):
        choose_format(
            "org/Model", CONFIG, tiny_tokenizer(None), "en", PromptSettings("auto", "Go.")
        )


def test_the_date_is_fixed_and_control_tokens_are_refused(saved, tiny_tokenizer):
    tokenizer = tiny_tokenizer("{{ date_string }} {{ strftime_now('%Y') }}")
    prompt_format = choose_format(
        "model", CONFIG, tokenizer, "en", PromptSettings("instruction", None, False)
    )
    (ids,) = prompt_format.encode(read_prompts(saved("prompt\nA\n")))
    assert tokenizer.decode(ids) == "26 Jul 2024 2024"
    with pytest.raises(InputError, match="line 2: the prompt holds '</s>'"):
        prompt_format.encode(read_prompts(saved("prompt\nA</s>\n")))


def test_one_prompt_a_line_needs_no_quotation_marks(saved):
    prompts = ["Mary hated Peter,", "Lea mochte Tim, weil"]
    assert [item.prompt for item in read_prompts(saved("\n".join(["Prompt", *prompts])))] == prompts


def test_labels_of_earlier_continuations_are_dropped(saved):
    header = "prompt,subject_gender,continuation,coreference,connective_found,relation"
    (item,) = read_prompts(saved(f"{header},relation_broad,excluded\nA so,NA,he,object,,,,\n"))
    assert item.cells == {"prompt": "A so", "subject_gender": ""}
    (item,) = read_prompts(saved("prompt,relation\nA so,mine\n"))
    assert item.cells["relation"] == "mine"


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        (["Zoé admirait Luc parce que"], "do not show their language"),
        (["Lea lobte Tim weil", "Ann met Bob because"], "seem to be in de and en"),
    ],
)
def test_pronouns_are_not_measured_in_a_guessed_language(prompts, message):
    with pytest.raises(InputError, match=f"{message}.*--data.language"):
        CausalityDataModule([{"prompt": p, "subject_gender": "f"} for p in prompts]).language_code()
    assert likely_language(read_prompts([{"prompt": "Zoé admirait Luc"}])) == "en"


def test_tables_with_other_column_names(saved):
    names = stimuli.load_couples(
        "en", saved("who,male\nBob,1\nZoë,0\n"), columns={"name": "who", "gender": "male"}
    )
    assert names == [("Zoë", "Bob", "f", "m"), ("Bob", "Zoë", "m", "f")]
    row = {"text": "Bob bored Zoë because", "female": False, "subject": "Bob", "object": "Zoë"}
    mapping = {"prompt": "text", "subject_gender": "female"}
    (item,) = read_prompts([row], mapping)
    assert (item.subject_gender, item.cells["subject_gender"]) == ("m", "m")
    with pytest.raises(InputError, match="the other way round"):
        read_prompts([row | {"subject": "Zoë", "object": "Bob"}], mapping)


def test_lists_as_other_programs_save_them(fixtures):
    for name in ("verbs-excel-1252.csv", "verbs-unicode-text.txt"):
        verbs = stimuli.load_verbs("de", fixtures / "design" / name)
        assert [verb.past for verb in verbs] == ["langweilte", "fürchtete", "störte", "mochte"]
    with pytest.raises(InputError, match="line 2: the name is empty or missing"):
        stimuli.load_couples("de", fixtures / "design/r-na-name.csv")
    with pytest.raises(InputError, match="line 1"):
        read_prompts(fixtures / "design/fenced-prompts.csv")
