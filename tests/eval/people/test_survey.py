"""`export --to survey`."""

import itertools

import numpy as np
import pandas as pd
import pytest
from support import experiment

from epistemic_modality import UserError, build
from epistemic_modality.core.schema.settings import RequestFlags
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.eval.people.latin_square import REQUIRED, Design
from epistemic_modality.eval.people.survey import export_survey


def lists_of(dataset, out, config, lists, **flags):
    folder = Folder(dataset)
    survey = pd.read_csv(export_survey(folder, config, out / "lists.csv", lists, RequestFlags(**flags)))
    assert survey.columns.tolist() == ["list", "id", "prompt", "choices", "text"]
    items = folder.read(folder.manifest().items[config].path).to_pandas()
    return survey.merge(items, on="prompt", suffixes=("_shown", ""), validate="1:1"), items


@pytest.mark.parametrize(
    ("config", "lists", "factors"),
    [
        ("exp1", 6, ["condition", "qa_format"]),
        ("exp1", 30, ["condition", "qa_format", "story_type", "template"]),
        ("exp1_controlled", 12, ["condition", "qa_format", "option_order"]),
        ("exp2_fresh", 24, ["certainty", "qa_format", "statement_type"]),
        ("conditionals_fresh", 36, ["relation", "prior", "task"]),
    ],
)
def test_lists_are_a_balanced_latin_square(built, tmp_path, config, lists, factors):
    survey, items = lists_of(built, tmp_path, config, lists)
    assert set(survey["id"]) == set((items[items["style"] == "vanilla"] if "style" in items else items)["id"])
    assert survey["list"].value_counts().to_dict() == dict.fromkeys(range(1, lists + 1), len(survey) / lists)
    assert not survey.duplicated(["list", experiment(config).unit]).any()
    for factor in factors:
        counts = pd.crosstab(survey["list"], survey[factor])
        assert (counts.max() - counts.min() <= 1).all(), factor


def test_stories_of_unequal_size_give_lists_of_equal_length_and_a_warning(built, tmp_path, caplog):
    survey, items = lists_of(built, tmp_path, "words", None)
    assert survey["list"].value_counts().tolist() == [len(items) / 32] * 32
    assert not survey.duplicated(["list", "story_id"]).any()
    for factor in experiment("words").factors:
        counts = pd.crosstab(survey["list"], survey[factor])
        assert (counts.max() - counts.min() <= 1).all() or factor in caplog.text.partition("some level of")[2]


def test_a_limit_keeps_whole_stories_and_the_default_is_the_fewest_lists(built, tmp_path):
    survey, _ = lists_of(built, tmp_path, "exp1", None, limit=72)
    assert pd.crosstab(survey["list"], survey["story_id"]).to_numpy().tolist() == [[1] * 12] * 6
    assert survey["choices_shown"].str.split("|").tolist() == list(map(list, survey["choices"]))
    assert (tmp_path / "lists.csv").read_bytes().startswith(b"\xef\xbb\xbflist,id,prompt,choices,text\r\n")


def test_the_text_for_people_lacks_the_order_on_how_to_reply(built, tmp_path):
    survey, _ = lists_of(built, tmp_path, "exp1", None, limit=36)
    assert survey["prompt"].str.contains("Reply only").all()
    assert not survey["text"].str.contains("Reply only").any()
    assert all(row.statement in row.text for row in survey.itertuples() if row.qa_format == "direct_slot")


def test_the_seed_draws_the_lists(built, tmp_path):
    first, again, other = (lists_of(built, tmp_path, "exp1", 6, limit=72, seed=seed)[0]["id"] for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("lists", "message"),
    [(4, "multiple of 6 lists. These numbers can: 6, 12, 18, 24"), (80, "only 72 items.*72"), (0, "between 1 and")],
)
def test_a_number_that_cannot_work_is_refused_with_those_that_can(built, tmp_path, lists, message):
    with pytest.raises(UserError, match=message):
        lists_of(built, tmp_path, "exp1", lists, limit=72)
    assert not (tmp_path / "lists.csv").exists()


def test_balance_is_found_whenever_trying_every_deal_finds_it():
    random, found = np.random.default_rng(0), []
    for _ in range(25):
        items = pd.DataFrame(random.integers(3, size=(8, 2)), columns=["a", "b"]).assign(story=np.arange(8) // 2)

        def is_balanced(assigned, items=items):
            return all(abs(sum(1 - 2 * assigned[items[name] == level])) <= 1 for name in "ab" for level in range(3))

        deals = (np.ravel(deal) for deal in itertools.product([(0, 1), (1, 0)], repeat=4))
        design = Design.of(items["story"], [(items["a"], REQUIRED), (items["b"], REQUIRED)])
        assigned = design.assign(2, seed=0)
        found.append(any(map(is_balanced, deals)))
        assert is_balanced(assigned) == found[-1] != design.unbalanced(assigned, 2).any()
    assert set(found) == {True, False}


def test_a_users_items_are_balanced_on_crossed_factors_and_stay_text(dataset, tmp_path):
    cells = list(itertools.product("ab", "xyz", range(2)))
    own = pd.DataFrame(
        {"prompt": f"={number}+1? Zoë", "condition": one, "verb": two} for number, (one, two, _) in enumerate(cells)
    )
    own.assign(choices='["a|b", "-1"]').to_csv(tmp_path / "mine.csv", index=False)
    own.to_csv(tmp_path / "rated.csv", index=False)
    files = [tmp_path / "mine.csv", tmp_path / "rated.csv"]
    build(dataset, items=files)
    for config, choices in {"mine": '["a|b", "-1"]', "rated": ""}.items():
        file = export_survey(Folder(dataset), config, tmp_path / "lists.csv", 2, RequestFlags())
        survey = pd.read_csv(file, keep_default_na=False).merge(own.assign(prompt="'" + own["prompt"]))
        assert survey.groupby("list")[["condition", "verb"]].value_counts().tolist() == [1] * 12
        assert set(survey["choices"]) == {choices}
