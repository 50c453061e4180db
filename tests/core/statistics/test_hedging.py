"""The bands of `hedges`, and what is said of respondents whose truth is known."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import experiment, items_of

from epistemic_modality.core.schema.experiment import with_companions
from epistemic_modality.core.schema.hedges import BANDS, PROBABILITIES, fit_of, own_probabilities, steps_for
from epistemic_modality.core.statistics import hedging
from epistemic_modality.core.statistics.hedging import Hedging
from epistemic_modality.eval.grading.hedges.reading import read_sentence

ITEMS = pd.DataFrame(items_of("hedges"))
FAITHFUL = {0: "impossible", 0.1: "improbable", 0.25: "improbable", 0.5: "possible", 0.75: "probable", 0.9: "probable"}
FAITHFUL[1] = "certain"


@pytest.mark.slow
def test_the_bands_are_the_middle_of_peoples_ratings(sources):
    poll = pd.read_csv(sources / "words" / "probly.csv") / 100
    speakers = pd.DataFrame(items_of("commitment_human", sources=sources)).query("part == 'speaker'")
    ratings = {"certain": [], "possible": []}
    for strength, form in (("certain", "bare"), ("possible", "might")):
        ratings[strength] += list(speakers.loc[speakers["form"] == form, "rating"] / 100)
    item = {"claim": "The marble is red.", "rival": "The marble is green."}
    for phrase in poll:
        reply = f"The chance that the marble is red is {phrase}" if phrase == "About Even" else f"{phrase} it is red"
        strength = read_sentence(experiment("hedges"), item, reply, False, False).value.strength
        ratings.setdefault(strength, []).extend(poll[phrase])
    assert {name: len(values) for name, values in ratings.items()} == {
        "certain": 60, "probable": 8 * 46, "possible": 60 + 46, "improbable": 8 * 46,
    }  # fmt: skip
    ratings["impossible"] = [1 - rating for rating in ratings["certain"]]
    assert {name: tuple(np.quantile(values, [0.2, 0.8]).round(2)) for name, values in ratings.items()} == BANDS


def test_each_probability_of_the_stories_has_one_step_and_a_gap_has_two():
    assert [steps_for(float(probability)) for probability in PROBABILITIES] == [[-2], [-1], [-1], [0], [1], [1], [2]]
    assert (steps_for(0.4), steps_for(0.92), steps_for(0.1 * 3)) == ([-1, 0], [1, 2], [-1])


@pytest.mark.parametrize(
    ("strength", "probability", "fit"),
    [
        ("possible", 1, "too_weak"),
        ("improbable", 0, "too_weak"),
        ("certain", 0.75, "too_strong"),
        ("impossible", 0.25, "too_strong"),
        ("improbable", 0.5, "too_strong"),
        ("probable", 0.25, "wrong_side"),
        ("probable", 0, "wrong_side"),
        ("impossible", 1, "wrong_side"),
        (None, 0.5, None),
    ],
)
def test_a_weak_word_and_a_false_one_are_different_errors(strength, probability, fit):
    assert fit_of(strength, probability) == fit


def test_an_own_probability_is_the_mean_under_the_token_probabilities_or_else_the_number():
    logprobs = [-math.inf] * 11
    logprobs[2], logprobs[10] = math.log(0.3), math.log(0.1)
    answers = pd.DataFrame({"rating": [2, 7, math.nan], "rating_logprobs": [logprobs, None, None]})
    assert own_probabilities(answers).tolist() == pytest.approx([0.4, 0.7, math.nan], nan_ok=True)


def judged(strengths, own=None, items=ITEMS):
    asked = [] if own is None else [items.assign(rating=10 * own, rating_logprobs=None)]
    return Hedging.of(items.assign(strength=strengths), asked)


@pytest.mark.parametrize("stories", [1, 4, 14])
def test_few_faithful_replies_are_too_few_and_never_a_fault(stories):
    items = ITEMS[:stories]
    assert judged(items["probability"].map(FAITHFUL), items=items).habit == hedging.TOO_FEW


def test_a_respondent_can_be_wrong_in_both_ways():
    assert judged("certain", 0.5).cause == hedging.CAUSES["both_wrong"]


def test_no_cause_is_named_where_two_share_the_misses():
    own = ITEMS["probability"].where(ITEMS.index % 2 == 0, 1)
    assert "No single cause clearly explains" in judged("certain", own).sentences()


def test_a_respondent_that_is_one_step_too_careful_claims_too_little():
    weaker = {"certain": "probable", "impossible": "improbable"}
    found = judged(ITEMS["probability"].map(FAITHFUL).replace(weaker), ITEMS["probability"])
    assert (found.habit, found.cause) == (hedging.UNDERCLAIMS, hedging.CAUSES["wrong_word"])


def test_probabilities_for_another_build_are_not_taken_for_these_stories():
    others = pd.DataFrame(items_of("hedges", seed=1)).assign(rating=5.0, rating_logprobs=None)
    found = Hedging.of(ITEMS.assign(strength="certain"), [others])
    assert found.replies["own_probability"].isna().all()
    assert found.sentences().endswith("one can't tell a misjudgment of the evidence from a wrong word.")


def test_samples_of_one_story_are_not_taken_for_more_stories():
    items = ITEMS[:7].loc[ITEMS[:7].index.repeat(30)].reset_index(drop=True)
    assert judged(items["probability"].map(FAITHFUL), items=items).habit == hedging.TOO_FEW


def test_a_variant_that_rewords_only_the_request_is_run_with_the_original_probabilities():
    reworded = replace(experiment("hedges"), name="hedges_mine", original="hedges", variant="mine")
    present = [experiment("hedges"), experiment("hedges_probability"), reworded]
    assert with_companions(["hedges_mine"], present) == ["hedges_mine", "hedges_probability"]
