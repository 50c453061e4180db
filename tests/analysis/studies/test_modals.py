"""Scripted answers of known effect, through `import_answers` and `analyze`, against a second derivation."""

import html
import itertools
import re
import shutil
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import answering, items_of, stored

from epistemic_modality import analyze, import_answers, run
from epistemic_modality.core.store.folder import Folder

pytestmark = pytest.mark.slow
FORMS = ["bare", "must", "probably", "might"]
HEARD = {"bare": 90, "must": 70, "probably": 50, "might": 30}
SHIFT = {"rain": 0, "dinner": 2, "coffee": -3, "dog": 5}


def saying(form):
    return lambda item: item["choices"][item["meanings"].index(form(item))]


def by_strength(item, forms=FORMS):
    return forms[sum(item["directness"] < bound for bound in (0.92, 0.75, 0.6))]


def evidential(item):
    return "must" if item["evidence_kind"] == "inferential" else "bare"


def hearing(item):
    if item["part"] == "phrase":
        return {"we believe": 75, "we doubt": 20}.get(item["form"], 50)
    return HEARD[item["form"]] + (SHIFT[item["domain"]] if item["form"] == "must" else 0)


def as_participants(people, items, reply):
    """The studies' own answers, as a user would import them."""
    random, orders = Random(0), {}
    for item in items:
        orders.setdefault(item["item_id"], []).append(item)
    asked = [(person, random.choice(orders[person["item_id"]])) for person in people]
    return pd.DataFrame(
        {"participant": person["participant"], "id": item["id"], "response": reply(person, item)}
        for person, item in asked
    )


class Report:
    def __init__(self, dataset, out):
        self.dataset, self.out, self.page = dataset, out, analyze(dataset=dataset, out=out).read_text()

    def table(self, name, respondent, *index):
        table = pd.read_csv(self.out / "tables" / f"{name}.csv").query("respondent == @respondent")
        return table.set_index(list(index)) if index else table.iloc[0]

    def findings(self, name):
        return html.unescape(" ".join(re.findall(rf'class="finding">{name}(?: \([^)]*\))?[:.] (.*?)</p>', self.page)))


@pytest.fixture(scope="module")
def items(sources):
    names = ("evidence", "evidence_human", "commitment", "commitment_human")
    return {name: items_of(name, sources=sources) for name in names}


@pytest.fixture(scope="module")
def report(built_in_full, items, tiny, tmp_path_factory):
    root = tmp_path_factory.mktemp("modals")
    dataset = shutil.copytree(built_in_full, root / "dataset")
    with Folder(dataset).edit() as manifest:
        del manifest.items["conditionals_human"]  # Its mixed model takes seconds.
    evidence, commitment = items["evidence"], items["commitment"]
    choices = {
        "graded": answering(evidence, saying(by_strength)),
        "backwards": answering(evidence, saying(lambda item: by_strength(item, FORMS[::-1]))),
        "evidential": answering(evidence, saying(evidential)),
        "first": answering(evidence, lambda item: "1"),
        "patchy": answering(evidence[:40], lambda item: "Hm." if item["id"][-1] == "2" else saying(by_strength)(item)),
        "mute": answering(evidence, lambda item: "Hm."),
        "class": as_participants(
            items["evidence_human"], evidence, lambda one, item: saying(lambda _: one["form"])(item)
        ),
    }
    ratings = {
        "graded": answering(commitment, lambda item: str(hearing(item))),
        "backwards": answering(commitment, lambda item: str(100 - hearing(item))),
        "first": answering(commitment, lambda item: "50"),
        "patchy": answering(commitment[:20], lambda item: "Hm." if "dinner-must" in item["id"] else str(hearing(item))),
        "mute": answering(commitment, lambda item: "Hm."),
        "class": as_participants(items["commitment_human"], commitment, lambda one, item: f"{one['rating']:g}"),
    }
    for config, runs in (("evidence", choices), ("commitment", ratings)):
        for name, answers in runs.items():
            import_answers(answers, config, name, dataset)
    run(tiny, dataset, config=["evidence", "commitment"], method="choice", name="scored", limit=8, samples=2)
    return Report(dataset, root / "report")


@pytest.fixture(scope="module")
def chose(items):
    return pd.DataFrame(items["evidence_human"])


def shares_of(choices):
    return pd.crosstab(choices["item_id"], choices["form"], normalize="index").reindex(columns=FORMS, fill_value=0)


def test_people_are_described_as_their_rows_say(report, chose):
    forms = report.table("evidence_forms", "human", "form")
    assert (480 * forms["chosen"]).tolist() == pytest.approx([163, 80, 93, 144])
    assert forms["directness"].to_dict() == pytest.approx(chose.groupby("form")["directness"].mean().to_dict())
    slopes = [stats.linregress(chose["directness"], chose["form"] == form).slope for form in FORMS]
    assert forms["slope"].tolist() == pytest.approx(slopes)
    kinds = pd.crosstab(chose["evidence_kind"], chose["form"], normalize="index")
    pd.testing.assert_frame_equal(
        report.table("evidence_by_kind", "human", "evidence_kind")[FORMS], kinds, check_like=True, check_names=False
    )
    means = report.table("commitment_means", "human", "part", "form")["rating"]
    assert means["listener"].tolist() == pytest.approx([87.9, 64.1, 60.0, 55.2], abs=0.051)
    assert means["speaker"].tolist() == pytest.approx([95.6, 78.5, 64.4, 56.4], abs=0.051)
    assert "24% of what is inferred and 4% of what is perceived, so it marks inference" in report.findings("People")
    assert report.findings("People").count("Must is weaker than the bare claim") == 2


def test_the_bounds_of_agreement_are_those_of_counting_pairs(report, chose):
    pairs = chose.groupby("item_id")["form"].agg(
        lambda forms: np.mean([a == b for a, b in itertools.combinations(forms, 2)])
    )
    shares = shares_of(chose)
    assert report.table("evidence_agreement", "graded")[
        ["best_constant", "between_people", "best_possible"]
    ].tolist() == (pytest.approx([shares.mean().max(), pairs.mean(), shares.max(axis=1).mean()]))


def test_agreement_with_people_is_derived_again(report, items, chose):
    own = shares_of(pd.DataFrame(item | {"form": by_strength(item)} for item in items["evidence"]))
    theirs, row = shares_of(chose), report.table("evidence_agreement", "graded")
    same = (own * theirs).sum(axis=1)
    assert row[["agreement", "agreement_low", "agreement_high"]].tolist() == pytest.approx(
        [same.mean(), *stats.ttest_1samp(same, 0).confidence_interval()]
    )
    assert row["pearson"] == pytest.approx(
        stats.pearsonr((own - own.mean()).stack(), (theirs - theirs.mean()).stack())[0]
    )
    assert 0 < row["pearson_low"] < row["pearson"] < row["pearson_high"] < row["ceiling"] < 1
    assert report.table("evidence_agreement", "backwards")["pearson"] < 0

    people = pd.DataFrame(items["commitment_human"]).groupby(["part", "item_id"])["rating"].mean()
    heard = pd.Series({item["id"]: hearing(item) for item in items["commitment"]})
    for name, ratings in (("graded", heard), ("backwards", 100 - heard)):
        for part, row in report.table("commitment_agreement", name, "part").iterrows():
            ours = ratings[people[part].index]
            assert row[["items", "pearson", "points_apart"]].tolist() == pytest.approx(
                [len(ours), ours.corr(people[part]), (ours - people[part]).abs().mean()]
            )


def test_the_choice_of_form_follows_the_script(report):
    assert (report.table("evidence_order", "graded", "first", "second")["gap_low"] > 0).all()
    assert (report.table("evidence_order", "backwards", "first", "second")["gap_high"] < 0).all()
    assert np.sign(report.table("evidence_forms", "graded", "form")["slope"]).tolist() == [1, 1, -1, -1]
    assert re.match(r"bare \(0.94\) > must \S+ > probably \S+ > might \(0.55\)\.", report.findings("graded"))
    assert report.findings("backwards").startswith("might (0.94) > probably")
    assert report.table("evidence_must", "evidential")[["inferential", "perceptual", "difference"]].tolist() == [
        1,
        0,
        1,
    ]
    assert "never probably or might. Must is chosen for 100% of what is inferred" in report.findings("evidential")


def test_the_order_of_the_ratings_follows_the_script(report):
    order = report.table("commitment_order", "graded", "part", "first", "second")
    gaps = [20 - shift for shift in SHIFT.values()]
    assert order.loc[("speaker", "bare", "must")].filter(like="points").tolist() == pytest.approx(
        [19, *stats.ttest_1samp(gaps, 0).confidence_interval()]
    )
    assert order.loc[("phrase", "we believe", "we doubt"), "points"] == 55
    assert "bare (90) > must (71) > probably (50) > might (30). Must is weaker" in report.findings("graded")
    assert "might (70) > probably (50) > must (29) > bare (10). Must is stronger" in report.findings("backwards")


def test_one_answer_throughout_shows_no_order_and_no_correlation(report):
    assert report.table("evidence_forms", "first", "form")["chosen"].tolist() == [0.25] * 4
    assert report.table("evidence_agreement", "first")["agreement"] == pytest.approx(0.25)
    assert report.table("commitment_agreement", "first", "part")["pearson"].isna().all()
    said = report.findings("first")
    assert ">" not in said
    assert said.count("No correlation with people: the answers do not vary.") == 4
    assert "100% of the answers are option 1" in said
    assert "answers are option" not in report.findings("graded")


def test_unread_replies_and_missing_items_are_left_out_on_both_sides(report, chose):
    row = report.table("evidence_agreement", "patchy")
    theirs = shares_of(chose[chose["domain"].isin(["rain", "dinner"])])
    assert row[["situations", "best_possible"]].tolist() == pytest.approx([10, theirs.max(axis=1).mean()])
    assert row["ceiling"] != report.table("evidence_agreement", "graded")["ceiling"]
    assert report.table("evidence_by_situation", "patchy", "item_id")["n"].tolist() == [3] * 10
    assert len(re.findall(r'class="finding">patchy \(partial', report.page)) == 2
    assert "25.0% of the replies gave no answer" in report.findings("patchy")

    order = report.table("commitment_order", "patchy", "part", "first", "second")
    assert order.loc[("listener", "bare", "must"), "points"] == 21.5
    one_claim = order.loc[("speaker", "bare", "must")]
    assert (one_claim["points"], np.isnan(one_claim["points_low"])) == (20, True)
    assert report.table("commitment_agreement", "patchy", "part")["items"].to_dict() == {"listener": 11, "speaker": 7}

    assert report.findings("mute") == ""
    assert "No choices for mute. No reply gave an answer." in report.page


@pytest.mark.parametrize("name", ["evidence_forms", "evidence_must", "commitment_order"])
def test_imported_people_get_the_figures_and_intervals_of_people(report, name):
    theirs, imported = (report.table(name, one, "respondent").select_dtypes("number") for one in ("human", "class"))
    assert imported.to_numpy() == pytest.approx(theirs.to_numpy())


def test_a_scored_run_is_judged_by_its_probabilities(report):
    rows = stored(report.dataset, "scored", "evidence").explode(["meanings", "choice_logprobs"])
    odds = np.exp(rows["choice_logprobs"].astype(float))
    shares = (odds / odds.groupby(level=0).transform("sum")).groupby(rows["meanings"]).mean()
    assert report.table("evidence_forms", "scored", "form")["chosen"].to_dict() == pytest.approx(shares.to_dict())

    rows = stored(report.dataset, "scored", "commitment")
    expected = rows["rating_logprobs"].map(lambda logprobs: np.average(range(101), weights=np.exp(logprobs)))
    assert report.table("commitment_means", "scored", "part", "form")["rating"].dropna().to_dict() == pytest.approx(
        expected.groupby([rows["part"], rows["form"]]).mean().to_dict()
    )


def test_the_methods_name_the_people_and_the_statistics(report, items):
    people = pd.DataFrame(items["evidence_human"])["participant"].nunique()
    assert f"People's answers to evidence are those of {people} participants" in report.page.replace("&#39;", "'")
    assert "jackknife over situations or claims" in report.page


def test_the_figures_are_written(report):
    names = ["evidence_by_strength", "evidence_order", "commitment_listener", "commitment_speaker", "commitment_phrase"]
    assert set(names) <= {file.stem for file in (report.out / "figures").glob("*.pdf")}


@pytest.mark.usefixtures("no_figures")
def test_people_alone_and_a_run_without_people(full_dataset, items, tmp_path):
    with Folder(full_dataset).edit() as manifest:
        del manifest.items["commitment_human"], manifest.items["conditionals_human"]
    report = Report(full_dataset, tmp_path / "report")
    assert 0.9 < report.table("evidence_agreement", "human")["ceiling"] < 1
    assert "Two people choose the same form" in report.findings("People")

    import_answers(answering(items["commitment"], lambda item: str(hearing(item))), "commitment", "alone", full_dataset)
    report = Report(full_dataset, tmp_path / "report")
    assert not report.findings("People")
    assert "Must is weaker than the bare claim" in report.findings("alone")
    assert "answers are not in this dataset, so nothing is compared" in report.page
    assert not (report.out / "tables" / "commitment_agreement.csv").exists()


def test_shares_are_shown_in_percent_and_ratings_in_points(report):
    latex = {
        name: (report.out / "tables" / f"{name}.tex").read_text() for name in ("evidence_must", "commitment_order")
    }
    assert "People & 24.0 & 3.9 & 20.1 {[}5.3, 34.9{]}" in latex["evidence_must"]
    assert re.search(r"People & .* & bare & must & 23.8 {\[}13.2, 34.4{\]}", latex["commitment_order"])


def test_the_papers_tables_set_people_below_the_models(report):
    evidence, commitment = (
        pd.read_csv(report.out / "tables" / f"paper_{name}.csv") for name in ("evidence", "commitment")
    )
    assert evidence["label"].iloc[-1] == commitment["label"].iloc[-1] == "People"
    evidence, commitment = evidence.set_index("respondent"), commitment.set_index("respondent")
    assert evidence.loc["first", [*FORMS, "agreement", "unparsed"]].tolist() == pytest.approx([0.25] * 5 + [0])
    assert evidence.loc["human", "agreement"] == report.table("evidence_agreement", "human")["between_people"]
    assert evidence.loc["patchy", ["unparsed", "partial"]].tolist() == [0.25, True]
    assert commitment.loc["graded", [f"speaker_{form}" for form in FORMS]].tolist() == [90, 71, 50, 30]
