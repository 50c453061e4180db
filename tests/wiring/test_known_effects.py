"""Respondents with known effects go through `run` and `analyze`. The files that a user reads must show them."""

import html
import re
import shutil
from random import Random

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score
from support import load, stored

from epistemic_modality import analyze

pytestmark = pytest.mark.slow

SLOPE, LIFT = 0.6, {"POS": 30, "NEG": 10, "IRR": 0}


def wrong(item):
    return next(choice for choice in item["choices"] if choice != item["answer"])


def skilled(on_necessity, on_possibility):
    def script(item, seed):
        skill = on_necessity if item["condition"] == "necessity" else on_possibility
        return item["answer"] if Random(seed).random() < skill else wrong(item)

    return script


def confident(item, seed):
    """Right at 80%, but for one story in four, where it is as sure of the wrong word."""
    slips = Random(item["story_id"]).random() < 0.25
    return {item["answer"]: 0.1 if slips else 0.4, wrong(item): 0.4 if slips else 0.1}


def rater(lift):
    def script(item, seed):
        given = Random(item["item_id"]).uniform(5, 95)
        if item["task"] == "conditional_probability":
            return round(given)
        return round(3 + SLOPE * given + lift[item["relation"]] + Random(seed).uniform(-3, 3))

    return script


@pytest.fixture(scope="module")
def analysed(built, scripted, tmp_path_factory):
    dataset = shutil.copytree(built, tmp_path_factory.mktemp("wiring") / "dataset")
    scripted(dataset, "a_poor", "exp1", skilled(0.15, 0.35), model="lab/Net-1B")
    scripted(dataset, "b_good", "exp1", skilled(0.7, 0.95), model="lab/Net-70B")
    scripted(dataset, "c_coin", "exp1", skilled(0.5, 0.5))
    scripted(dataset, "d_sure", "exp1", confident, method="choice")
    scripted(dataset, "e_rater", "conditionals_fresh", rater(LIFT), samples=2)
    scripted(dataset, "f_milder", "conditionals_fresh", rater(LIFT | {"POS": 20}), samples=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)
        return dataset, analyze(dataset=dataset, out=dataset.parent / "report")


def table(analysed, name):
    return pd.read_csv(analysed[1].parent / "tables" / f"{name}.csv")


def test_scores_and_their_intervals_are_those_of_the_rows(analysed):
    for row in table(analysed, "accuracy").itertuples():
        rows = stored(analysed[0], row.run, "exp1")
        right = rows["response"] == rows["answer"]
        assert [row.accuracy, row.paired_accuracy] == approx(
            [right.mean(), right.groupby(rows["pair_id"]).all().mean()]
        )
        assert (row.n, row.unparsed, row.accuracy_chance, row.paired_accuracy_chance) == (900, 0, 0.5, 0.25)
        assert row.accuracy - 0.09 < row.accuracy_low < row.accuracy < row.accuracy_high < row.accuracy + 0.09
    by_factor = table(analysed, "accuracy_by_factor").query("run == 'b_good' and factor == 'condition'")
    assert by_factor.set_index("level")["accuracy"].to_dict() == approx(
        {"necessity": 0.7, "possibility": 0.95}, abs=0.05
    )


@pytest.mark.parametrize(
    ("name", "standing"), [("a_poor", "worse than guessing"), ("b_good", "better than chance"), ("c_coin", "at chance")]
)
def test_each_run_is_set_against_chance(analysed, name, standing):
    page = html.unescape(analysed[1].read_text())
    assert re.search(rf"{name}\)? got [\d.]+% \S+ \S+ right: ([a-z ]+)", page)[1] == standing


def test_the_leaderboard_has_the_best_first(analysed):
    card = (analysed[0] / "README.md").read_text()
    assert re.findall(r"(?m)^\| ([abc])\\_", card) == ["b", "c", "a"]


def test_a_comparison_is_the_first_run_minus_the_second(analysed):
    accuracy = table(analysed, "accuracy").set_index("run")["accuracy"]
    compared = table(analysed, "comparisons").query("score == 'accuracy'")
    assert len(compared) >= 3
    assert compared["difference"].tolist() == approx(
        (accuracy[compared["first"]].values - accuracy[compared["second"]]).tolist()
    )
    rated = table(analysed, "rating_comparisons").set_index("relation")
    sign = 1 if rated["first"]["POS"].startswith("e_rater") else -1
    assert rated["difference"].to_dict() == approx({"POS": 0.1 * sign, "NEG": 0, "IRR": 0}, abs=0.01)


def test_regressions_and_biases_have_the_planted_signs(analysed):
    terms = table(analysed, "logistic").set_index(["model", "term"])["b"]
    assert terms["b_good", "Necessity"] == approx(np.log(0.7 / 0.3) - np.log(0.95 / 0.05), abs=0.6)
    assert terms["Net", "Size"] > 2
    detection = table(analysed, "signal_detection").set_index("run")
    assert detection.loc["b_good", ["hit_rate", "false_alarm_rate"]].tolist() == approx([0.7, 0.05], abs=0.05)
    assert detection.loc["b_good", "criterion"] > 0.3
    assert detection.loc["a_poor", "d_prime"] < -1 < 1.8 < detection.loc["b_good", "d_prime"]


def test_kappa_discounts_habit(analysed):
    rows = stored(analysed[0], "b_good", "exp1")
    said = rows.assign(said=(rows["condition"] == "necessity") == rows["correct"]).pivot(
        index=["story_id", "condition"], columns="qa_format", values="said"
    )
    first, second = (np.concatenate([said.iloc[:, n] for n in side]) for side in ((0, 0, 1), (1, 2, 2)))
    row = table(analysed, "consistency").set_index("run").loc["b_good"]
    assert [row["agreement"], row["kappa"]] == approx([(first == second).mean(), cohen_kappa_score(first, second)])


def test_probabilities_give_the_planted_calibration_and_ordering(analysed):
    right = stored(analysed[0], "d_sure", "exp1")["correct"].mean()
    assert 0.6 < right < 0.9
    assert table(analysed, "accuracy").set_index("run").loc["d_sure", "pair_ordering"] == approx(right)
    scores = table(analysed, "calibration").iloc[0]
    assert [scores["calibration_error"], scores["brier"]] == approx(
        [abs(0.8 - right), 0.08 * right + 1.28 * (1 - right)]
    )
    assert table(analysed, "strong_modal_rise")["difference"].item() == approx(0.6 * (2 * right - 1))


def test_ratings_give_the_planted_slope_and_means(analysed):
    slopes = table(analysed, "slopes")
    assert slopes["estimate"].tolist() == approx([SLOPE] * 6, abs=0.03)
    rows = stored(analysed[0], "e_rater", "conditionals_fresh").query("task != 'conditional_probability'")
    means = rows["response"].astype(float).groupby(rows["relation"]).mean()
    record = load(analysed[0], "runs").to_pandas().set_index("run").loc["e_rater"]
    assert {relation: record[f"mean_{relation.lower()}"] for relation in LIFT} == approx(means.to_dict())
    centred = (
        table(analysed, "relation_means").query("respondent.str.startswith('e_rater')").set_index("relation")["mean"]
    )
    assert centred.to_dict() == approx(((means - 50) / 100).to_dict())
    contrasts = table(analysed, "marginal_contrasts").query("respondent.str.startswith('e_rater')")
    assert contrasts.groupby("contrast")["estimate"].mean().to_dict() == approx(
        {"IRR - NEG": -0.1, "IRR - POS": -0.3, "NEG - POS": -0.2}, abs=0.02
    )
    assert table(analysed, "icc")["icc"].min() > 0.97
