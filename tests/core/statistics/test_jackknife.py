"""The intervals and the ceiling of `evidence` and `commitment`, on simulated people whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from epistemic_modality.analysis.stats.correlation import ceiling
from epistemic_modality.analysis.stats.means import probabilities
from epistemic_modality.core.statistics.jackknife import Totals, condition_means


def totals(ratings):
    _, units, forms = ratings.shape
    return Totals(pd.RangeIndex(units), pd.RangeIndex(forms), ratings, np.ones_like(ratings))


@pytest.mark.parametrize(("by_person", "by_claim"), [(10, 1), (1, 10), (5, 5)])
def test_an_interval_covers_the_truth_whether_people_or_claims_vary(by_person, by_claim):
    random, studies = np.random.default_rng(0), 2000
    ratings = sum(
        random.normal(0, sd, (*shape, studies))
        for sd, shape in ((by_person, (20, 1)), (by_claim, (1, 4)), (5, (20, 4)))
    )
    found = totals(ratings).estimate("mean", condition_means)
    assert 0.92 < ((found["mean_low"] < 0) & (found["mean_high"] > 0)).mean() < 0.99


@pytest.mark.parametrize(("people", "units", "fewest"), [(1, 12, 12), (8, 1, 8), (6, 12, 6)])
def test_ratings_that_are_all_the_top_one_get_the_exact_interval_of_a_share(people, units, fewest):
    ratings = np.stack([np.full((people, units), 100.0), np.random.default_rng(0).uniform(40, 60, (people, units))], 2)
    found = totals(ratings).mean_ratings()
    assert found.iloc[0].tolist() == pytest.approx([100, 100 * binomtest(fewest, fewest).proportion_ci().low, 100])
    assert found.iloc[1].tolist() == totals(ratings).estimate("rating", condition_means).iloc[1].tolist()


def test_the_ceiling_is_what_the_truth_itself_would_score():
    random = np.random.default_rng(0)
    truth = random.normal(size=(100, 4))
    people = totals(truth + random.normal(0, 4, (20, 100, 4)))
    assert ceiling(people) == pytest.approx(np.corrcoef(truth.ravel(), people.means.ravel())[0, 1], abs=0.04)
    assert ceiling(people) == pytest.approx((1 + 16 / 20) ** -0.5, abs=0.04)


def test_a_reply_without_a_score_has_no_probability():
    assert probabilities([np.log(0.1), None, -np.inf, np.log(0.3)]).tolist() == pytest.approx([0.25, 0, 0, 0.75])
    assert [probabilities(scores) for scores in (None, np.nan, [None, -np.inf])] == [None] * 3
