"""Splits are compared on the items that are the same, whatever their ids say."""

import pandas as pd
import pytest
from oracle import simulated
from pytest import approx
from support import items_of

import epistemic_modality as em


def answered(config="exp1", **recipe):
    items = pd.DataFrame(items_of(config, **recipe)[:72])
    return items.assign(sample=0, status="ok", correct=items.index % 5 > 0)


def rated(config="conditionals_fresh", sources=None):
    items = pd.DataFrame(items_of(config, sources=sources)).query("style == 'vanilla'")
    return items.assign(sample=0, response="", participant=None, rating=items["prompt"].str.len() % 100)


@pytest.mark.parametrize("config", ["exp1", "exp1_controlled", "exp2_fresh", "exp2_controlled"])
def test_other_stories_under_the_same_ids_are_refused_and_a_rewording_is_stated(config, caplog):
    first = answered(config, stories=8)
    with pytest.raises(em.NotEstimable, match="different stories"):
        em.compare_runs(first, answered(config, stories=8, seed=1), config)
    row = em.compare_runs(first, answered(config, stories=8, wording="paraphrase"), config).iloc[0]
    assert row[["n", "difference", "reworded"]].tolist() == [72, 0, True]
    assert "different words" in caplog.text


def test_items_that_changed_are_left_out_and_counted(caplog):
    first = answered()
    mended = first.copy()
    mended.loc[:5, ["prompt", "story", "target", "correct"]] = ["Another story.", "Another.", "box", False]
    row = em.compare_runs(first, mended, "exp1").iloc[0]
    assert row[["n", "difference", "left_out", "reworded"]].tolist() == [66, 0, 6, False]
    assert "6 items differ" in caplog.text


def test_items_are_found_under_other_ids():
    first = answered()
    moved = first.assign(**{name: first[name][::-1].to_numpy() for name in ("id", "pair_id", "story_id")})
    table = em.compare_runs(first, moved, "exp1")
    assert table.equals(em.compare_runs(first, first, "exp1"))
    assert table[["n", "difference"]].to_numpy().tolist() == [[72, 0], [36, 0]]


def test_people_are_not_correlated_with_ratings_of_other_conditionals(sources):
    people = pd.DataFrame(items_of("conditionals_human", sources=sources))
    assert em.human_correlation(rated("conditionals", sources), people)["items"].tolist() == [144] * 3
    with pytest.raises(em.NotEstimable, match="different conditionals"):
        em.human_correlation(rated(), people)


def test_ratings_of_rewritten_conditionals_are_left_out(caplog):
    first = rated()
    rewritten = first.assign(context=first["context"].where(first["scenario"] > 3, "Another scenario."))
    assert em.compare_ratings(first, rewritten)["n"].tolist() == [9 * 4 * 2] * 3
    assert "36 ids stand for different conditionals" in caplog.text
    with pytest.raises(em.NotEstimable, match="different conditionals"):
        em.compare_ratings(first, first.assign(statement="If so, then so."))


def test_a_split_is_compared_with_a_file_of_the_same_ratings():
    split = rated()
    judgments = split[split["task"] != "conditional_probability"]
    file = judgments[["scenario", "relation", "prior", "task", "sample"]].assign(
        rating=judgments["rating"] / 2, conditional_probability=50
    )
    expected = judgments.groupby("relation")["rating"].mean() / 200
    assert em.compare_ratings(split, file)["difference"].tolist() == approx(expected.tolist())


def test_ratings_without_ids_say_what_they_lack():
    ratings = simulated.ratings("balanced").drop(columns="prior")
    with pytest.raises(em.NotEstimable, match="without an `item_id` or `prior`"):
        em.compare_ratings(ratings, ratings)
