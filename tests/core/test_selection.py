"""A limit takes a fair sample of whole stories, or says what it lacks."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
from folders import add_run
from support import experiment, items_of, stored

from epistemic_modality import build, export, run
from epistemic_modality.core.schema.columns import Column
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.schema.sampling import in_fair_order
from epistemic_modality.core.schema.selection import chosen_items, warn_of_missing_levels
from epistemic_modality.core.schema.settings import Settings
from epistemic_modality.core.schema.tasks import KEYED_CHOICE
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.store.migrations.format_2 import add_commands

SETTINGS = Settings(model="", method="generate", item_digest="")


def taken(config, items, limit):
    warn_of_missing_levels(config, items, SETTINGS, ["vanilla"], limit)
    return chosen_items(config, items, SETTINGS, ["vanilla"], limit)


def own(rows):
    """A user's config, with an item for each row of factors."""
    items = [{"id": str(n), "prompt": f"{n}?", "choices": ["yes", "no"], "answer": "yes"} for n in range(len(rows))]
    items = [item | row for item, row in zip(items, rows, strict=True)]
    columns = tuple(Column(name, "", "strings" if name == "choices" else "string") for name in items[0])
    factors = tuple(name for name in rows[0] if name != "answer")
    return Experiment(name="own", summary="", task=KEYED_CHOICE, columns=columns, unit="id", factors=factors), items


@pytest.mark.parametrize("name", ["exp1", "exp2", "conditionals"])
def test_the_papers_configs_give_their_first_stories_as_they_always_have(name, sources):
    config = experiment(name)
    items = [item for item in items_of(name, sources=sources) if item.get("style", "vanilla") == "vanilla"]
    units = list(dict.fromkeys(item[config.unit] for item in items))
    assert list(in_fair_order(config, items)) == units
    assert taken(config, items, 3 * len(items) // len(units)) == [one for one in items if one[config.unit] in units[:3]]


def test_a_sorted_file_gives_every_cell_its_share_and_a_larger_limit_adds_to_a_smaller():
    config, items = own([{"a": a, "b": b} for a, b, _ in itertools.product("xy", "pqr", range(5))])
    before = []
    for limit in range(1, len(items) + 1):
        chosen = taken(config, items, limit)
        assert len(chosen) == limit
        assert all(item in chosen for item in before)
        if limit % 6 == 0:
            assert list(Counter((item["a"], item["b"]) for item in chosen).values()) == [limit // 6] * 6
        before = chosen


def test_levels_of_unequal_size_keep_their_proportions():
    config, items = own([{"kind": "common"}] * 80 + [{"kind": "rare"}] * 20)
    assert Counter(item["kind"] for item in taken(config, items, 20)) == {"common": 16, "rare": 4}


def test_a_file_that_is_sorted_by_its_answers_gives_both():
    config, items = own([{"answer": "yes"}] * 10 + [{"answer": "no"}] * 10)
    assert Counter(item["answer"] for item in taken(config, items, 6)) == {"yes": 3, "no": 3}


def test_the_warning_names_the_contrasts_that_are_left_out(caplog):
    taken(experiment("exp2_controlled"), items_of("exp2_controlled"), 48)
    assert caplog.messages == [
        "--limit 48 takes 48 of the 2,016 items of exp2_controlled, and none with `contrast` = 'access' or "
        "'uncertainty', or with `answer` = 'not_know'. --limit 96 takes some of each."
    ]


@pytest.mark.parametrize("name", ["exp1", "exp1_controlled", "exp2_fresh", "exp2_controlled", "evidence", "commitment"])
def test_the_limit_that_the_warning_advises_leaves_nothing_out(name, sources, caplog):
    config, items = experiment(name), items_of(name, stories=24, sources=sources)
    taken(config, items, 1)
    advised = int(re.search(r"--limit (\d+) takes some", caplog.text)[1])
    chosen = taken(config, items, advised)
    assert len(caplog.messages) == 1
    assert len(chosen) < len(items)
    for factor in config.factors or ["domain", "evidence_kind" if name == "evidence" else "part"]:
        assert {item[factor] for item in chosen} == {item[factor] for item in items}


def test_a_config_without_factors_is_sampled_by_its_labels(sources):
    chosen = taken(experiment("commitment"), items_of("commitment", sources=sources), 12)
    assert {"bare", "must", "probably", "might"} < {item["form"] for item in chosen}
    assert {item["part"] for item in chosen} == {"listener", "speaker", "phrase"}


def test_a_long_list_of_missing_levels_is_cut_short_and_stays_text(caplog):
    config, items = own([{"verb": f"\x1b[{n}m"} for n in range(40)])
    taken(config, items, 10)
    assert "or 26 others. --limit 40 takes some" in caplog.text
    assert "\x1b" not in caplog.messages[0]


@pytest.mark.slow
def test_a_run_warns_once_and_grows_into_the_limit_that_it_advises(tiny, dataset, caplog):
    flags = {"config": "exp2_controlled", "method": "choice", "name": "r"}
    run(tiny, dataset, limit=48, **flags)
    run(tiny, dataset, limit=96, **flags)
    assert caplog.text.count("takes some of each") == 1
    assert stored(dataset, "r", "exp2_controlled")["contrast"].value_counts().tolist() == [24] * 4


@pytest.mark.slow
def test_a_survey_of_a_users_sorted_file_is_a_fair_sample(dataset, tmp_path, caplog):
    rows = [{"prompt": f"{kind} {n}?", "choices": "yes|no", "kind": kind} for kind in "abc" for n in range(8)]
    pd.DataFrame(rows).to_csv(tmp_path / "mine.csv", index=False)
    build(dataset, items=tmp_path / "mine.csv")
    (lists,) = export(dataset=dataset, config="mine", to="survey", out=tmp_path / "six.csv", limit=6)
    assert Counter(pd.read_csv(lists)["prompt"].str[0]) == {"a": 2, "b": 2, "c": 2}
    assert "--limit" not in caplog.text
    export(dataset=dataset, config="mine", to="survey", out=tmp_path / "two.csv", limit=2)
    assert "none with `kind` = 'c'" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(("kinds", "same"), [("abab", True), ("aabb", False)])
def test_a_run_that_took_the_first_stories_says_if_its_limit_now_takes_others(dataset, tmp_path, kinds, same):
    rows = [{"prompt": f"{n}?", "choices": "yes|no", "kind": kind} for n, kind in enumerate(kinds)]
    pd.DataFrame(rows).to_csv(tmp_path / "mine.csv", index=False)
    build(dataset, items=tmp_path / "mine.csv")
    add_run(dataset, "first_two", "yes", rows=2, config="mine")
    run = Folder(dataset).manifest().find("first_two", "mine")
    as_release_2 = replace(run, commands=(), settings=replace(run.settings, method="generate"))
    ((command,),) = (one.commands for one in add_commands([as_release_2], lambda path: (dataset / path).read_bytes()))
    assert (command.arguments["limit"], command.limit_is_known) == (2, same)
