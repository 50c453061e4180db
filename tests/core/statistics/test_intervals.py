"""The t intervals, where every story gives the same value."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from epistemic_modality.core.schema.scale import Scale
from epistemic_modality.core.statistics.intervals import difference_interval, mean_interval, paired_interval


def by_story(values):
    """A row of `values` is a story's items."""
    return pd.DataFrame(values).stack().astype(float)


@pytest.mark.parametrize("stories", [5, 6, 150])
def test_no_difference_in_any_story_leaves_room_for_a_rare_kind_of_story(stories):
    rare = stats.binomtest(0, stories).proportion_ci().high
    found = difference_interval(by_story([[1, 0]] * stories), by_story([[0, 1]] * stories))
    assert (found["difference_low"], found["difference_high"], found["p"]) == pytest.approx((-rare, rare, 1))


@pytest.mark.parametrize("stories", [5, 6, 20])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_difference_in_every_story_gets_the_sign_test(stories, sign):
    found = paired_interval(by_story([[sign]] * stories))
    assert found["p"] == pytest.approx(stats.binomtest(stories, stories).pvalue)
    assert (found["difference_low"] * found["difference_high"] > 0) == (found["p"] < 0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("low", [0, 1])
def test_one_rating_throughout_stays_on_its_scale(low):
    rare = stats.binomtest(0, 12).proportion_ci().high
    found = mean_interval(by_story([[low]] * 12), Scale(low, 7))
    assert (found["mean_low"], found["mean_high"]) == pytest.approx((low, low + (7 - low) * rare))


@pytest.mark.parametrize("stories", [6, 24, 150])
def test_a_rare_difference_is_covered(stories):
    random, truth = np.random.default_rng(0), 1 / stories
    found = [paired_interval(by_story(random.random((stories, 1)) < truth)) for _ in range(200)]
    assert np.mean([one["difference_low"] <= truth <= one["difference_high"] for one in found]) >= 0.93
