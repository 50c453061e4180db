"""Respondents whose truth is known go through `import` and `analyze`. What is said of them must be true.

Each test reads the page's sentence, the terminal and the table for a paper.
"""

import html
import io
import re
import shutil
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from pytest import approx
from support import answering, items_of

from epistemic_modality import analyze, build, import_answers
from epistemic_modality.commands import imported
from epistemic_modality.core.schema.names import run_name

pytestmark = pytest.mark.slow


@dataclass
class Said:
    dataset: Path
    out: Path
    terminal: dict

    @property
    def page(self):
        return html.unescape((self.out / "report.html").read_text())

    def sentence(self, run):
        """The page's first on the run. The terminal must have the same, but for what only the page adds after it."""
        text = re.search(rf'class="finding">{run}(?: \(partial\))? ((?:got|shows) .*)</p>', self.page)[1]
        assert text.startswith(re.search(r"This run (.*)", self.terminal[run])[1])
        return text

    def table(self, name, folder="tables"):
        return pd.read_csv(self.out / folder / f"{name}.csv")

    def paper(self, name):
        return self.table(f"paper_{name}").set_index("label")

    def latex(self, name):
        return " ".join((self.out / "tables" / f"{name}.tex").read_text().split())


def wrong(item):
    return next(choice for choice in item["choices"] if choice != item["answer"])


def saying(item, word):
    return item["choices"][list(item["options"]).index(word)]


def first(items, count, unit="story_id"):
    kept = list(dict.fromkeys(item[unit] for item in items))[:count]
    return [item for item in items if item[unit] in kept]


def rater(judgment):
    """B is likelier given an A that supports it, as it is for people."""

    def rating(item):
        given = Random(item["item_id"]).randint(5, 65) + {"POS": 30, "IRR": 10, "NEG": 0}[item["relation"]]
        return str(given if item["task"] == "conditional_probability" else round(judgment(given, item)))

    return rating


def without_effects(item):
    """Stories differ, and a question gets the same answer in every format."""
    skill = Random(item["story_id"]).uniform(0.3, 1)
    return item["answer"] if Random(item["story"] + item["statement"]).random() < skill else wrong(item)


@pytest.fixture(scope="module")
def said(built_in_full, sources, tmp_path_factory):
    root, random = tmp_path_factory.mktemp("truth"), Random(0)
    dataset = shutil.copytree(built_in_full, root / "dataset")
    exp1, exp2 = items_of("exp1"), items_of("exp2", sources=sources)
    rated = [item for item in items_of("conditionals", sources=sources) if item["style"] == "vanilla"]
    slips = {item["id"] for item in first(exp2, 20)[::12]}
    lifted = rater(lambda given, item: given / 2 + {"POS": 20}.get(item["relation"], 0) + random.uniform(0, 4))
    respondents = {
        "equation": ("conditionals", rated, rater(lambda given, item: given)),
        "curved": ("conditionals", rated, rater(lambda given, item: given**2 / 100)),
        "relevant": ("conditionals", rated, lifted),
        "brief": ("conditionals", first(rated, 1, "scenario"), lifted),
        "noisy": ("exp2", exp2, without_effects),
        "doubter": ("exp2", exp2, lambda item: saying(item, "doubt")),
        "flawless": ("exp2", first(exp2, 20), lambda item: item["answer"]),
        "slipping": ("exp2", first(exp2, 20), lambda item: wrong(item) if item["id"] in slips else item["answer"]),
        "perfect": ("exp1", exp1, lambda item: item["answer"]),
        "guesser": ("exp1", exp1, lambda item: "Hmm." if random.random() < 0.07 else random.choice(item["choices"])),
        "mumbler": ("exp1", exp1, lambda item: "Hmm." if random.random() < 0.07 else item["answer"]),
        "pilot": ("exp1", first(exp1, 2), lambda item: random.choice(item["choices"])),
    }
    terminal = {}
    for name, (config, items, reply) in respondents.items():
        with redirect_stdout(io.StringIO()) as printed:
            imported(answering(items, reply), config, name, dataset).show()
        terminal[name] = printed.getvalue()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)
        return Said(dataset, analyze(dataset=dataset, out=root / "report").parent, terminal)


@pytest.mark.parametrize("run", ["equation", "curved"])
def test_a_rating_that_follows_the_probability_alone_has_no_relevance_effect(said, run):
    assert "no clear effect of relevance" in said.sentence(run)
    assert said.paper("relevance").loc[run, "relevance_effect"] == approx(0, abs=0.5)
    means = said.paper("means").loc[run]
    assert means["POS"] - means["IRR"] > 0.15


def test_a_planted_relevance_effect_is_found_and_peoples_holds_the_probability_fixed_too(said):
    assert "relevance raises the rating" in said.sentence("relevant")
    effects, means = said.paper("relevance")["relevance_effect"], said.paper("means").loc["People"]
    assert effects["relevant"] == approx(20, abs=1)
    assert 20 < effects["People"] < 100 * (means["POS"] - means["IRR"]) - 1


def test_one_scenario_is_compared_with_people_on_that_scenario(said):
    table = said.paper("relevance")
    theirs = table.loc["brief", "people_effect"]
    assert abs(theirs - table.loc["People", "relevance_effect"]) > 1
    assert table.loc["relevant", "people_effect"] == approx(table.loc["People", "relevance_effect"])
    assert said.sentence("brief").endswith(
        f"too few to compare. On the same 12 conditionals, people's is {theirs:.1f}."
    )
    assert said.table("overview").set_index("run").loc["brief", "people"] == approx(theirs)


def test_stars_come_from_clustered_tests_and_the_plain_fit_is_named_a_replication(said):
    ours, plain = (
        said.table(name).query("model == 'noisy'").set_index("term")[1:]
        for name in ("logistic", "logistic_replication")
    )
    tested = ours.dropna(subset="p")
    assert tested["b"].tolist() == approx(plain["b"][tested.index].tolist())
    assert (tested["se"] / plain["se"][tested.index]).between(1.1, 2.5).all()
    assert tested["df"].between(25, 29.01).all()
    # The formats have the very same answers, which leaves nothing to test.
    assert len(ours) - len(tested) == 2
    row = said.paper("regression_exp2").loc["noisy"]
    assert [row[f"{term}_p"] for term in tested.index] == approx(tested["p"].tolist())
    assert "clustered by story" in said.latex("paper_regression_exp2")
    assert "Replication of the paper's plain fit" in said.page
    assert "better than chance, but worse than a rule" in said.sentence("noisy")


def test_one_answer_throughout_is_no_better_than_chance_on_false_beliefs_either(said):
    assert "no better than one answer throughout. Chance is 50.0%" in said.sentence("doubter")
    assert re.search(r"doubter got 50.0% \S+ \S+ of the false-belief items right: no better than one answer", said.page)
    assert "50.0 (50)" in said.terminal["doubter"]
    assert said.paper("scores_exp2")["accuracy"][["doubter", "Chance"]].tolist() == [0.5, 0.5]


def test_more_right_answers_give_no_worse_standing(said):
    scores = said.paper("scores_exp2")
    assert scores["accuracy"][["flawless", "slipping"]].tolist() == approx([1, 11 / 12])
    assert scores.loc["flawless", "accuracy_low"] > scores.loc["slipping", "accuracy_low"]
    for run in ("flawless", "slipping"):
        assert "better than chance, but not clearly better than a rule" in said.sentence(run)


def test_a_perfect_score_on_exp1_is_told_which_set_can_show_understanding(said):
    assert "these items can't tell understanding from a shortcut" in said.sentence("perfect")
    assert "The config exp1_controlled can tell" in said.sentence("perfect")
    assert "tell understanding from a shortcut" in said.latex("paper_scores_exp1")


def test_unread_replies_put_no_guesser_below_chance(said):
    row = said.paper("scores_exp1").loc["guesser"]
    assert row["read_accuracy"] == approx(row["accuracy"] / (1 - row["unparsed"]))
    assert "right: at chance." in said.sentence("guesser")
    assert f"of those read, {row['read_accuracy']:.1%} [" in said.sentence("guesser")
    assert "below" not in said.sentence("guesser")


def test_a_difference_that_unread_replies_could_explain_is_marked(said):
    rows = said.table("comparisons").query("score == 'accuracy' and first == 'perfect'").set_index("second")
    assert (rows["difference_low"][["mumbler", "guesser"]] > 0).all()
    assert rows["unread_could_explain"][["mumbler", "guesser"]].tolist() == [True, False]
    assert "Unread replies could explain it" in said.page


def test_two_stories_are_too_few_and_no_interval_leaves_its_scale(said):
    assert "right: too few to compare." in said.sentence("pilot")
    assert pd.isna(said.paper("scores_exp1").loc["pilot", "accuracy_low"])
    rows = said.table("comparisons").query("first == 'pilot' or second == 'pilot'")
    assert set(rows["note"]) == {"Too few to compare."}
    assert rows[["difference_low", "p"]].isna().all(axis=None)
    assert said.table("logistic").query("model == 'pilot'")["p"].isna().all()
    for name in ("comparisons", "rating_comparisons", "accuracy_by_factor"):
        assert said.table(name).filter(regex="_(low|high)$").abs().max(axis=None) <= 1


def test_the_terminal_gives_the_intervals_of_the_report(said):
    row = said.table("accuracy").set_index("run").loc["noisy"]
    assert (
        f"[{100 * row['paired_accuracy_low']:.1f}, {100 * row['paired_accuracy_high']:.1f}]" in said.terminal["noisy"]
    )
    assert len(re.findall(r"\[\d+\.\d, \d+\.\d\]", said.terminal["relevant"])) == 4


def test_the_methods_say_who_answered_what(said):
    text = (said.out / "epistemic_modality_methods.txt").read_text()
    assert "The runs doubter and noisy covered the 720 items made with seed 0." in text
    assert "The runs flawless and slipping covered only 480 of the 720 items made with seed 0." in text
    assert not re.search("All runs covered|drawn with", text)


def test_a_run_is_given_its_place_among_the_published_models(said):
    assert "Among the published models it would be 1st of 9, on other items." in said.sentence("perfect")
    assert "it would be 6th of 9, on other items." in said.sentence("doubter")
    assert "published models" not in said.sentence("pilot")


def test_a_tables_own_files_hold_that_table_in_the_pages_words(said):
    table = said.table("on-exp1.accuracy_by_factor", "tables_as_shown")
    assert set(table["Run"]) == {"perfect", "guesser", "mumbler", "pilot (partial)"}
    assert table.query("Run == 'perfect' and Level == 'Settles the question'")["Accuracy"].item() == 100
    assert table["Accuracy: from"].dtype == float
    for latex in (said.latex("accuracy_by_factor"), said.latex("paper_regression_exp1")):
        assert ("Settles the" in latex, "ecessity" in latex) == (True, False)
    links = re.findall(r'class="file" href="([^"]+\.(?:csv|tex))"', said.page)
    assert "tables_as_shown/on-exp1.accuracy_by_factor.csv" in links
    assert [link for link in links if not (said.out / link).is_file()] == []


@pytest.mark.usefixtures("no_figures")
def test_a_study_of_own_items_shows_no_other_people_and_names_runs_by_their_model(full_dataset, tmp_path):
    items = pd.DataFrame({"id": range(6), "prompt": [f"Question {n}?" for n in range(6)], "choices": "yes|no"})
    items.assign(answer=["yes", "no"] * 3).to_csv(tmp_path / "mine.csv", index=False)
    build(full_dataset, items=tmp_path / "mine.csv")
    model = "/home/ann/models/Net-7B"
    for name in (run_name(model, "choice", "4shot"), "tuned"):
        import_answers(items[["id"]].assign(response="yes"), "mine", name, full_dataset, model=model)
    page = analyze(dataset=full_dataset, out=tmp_path / "report")
    files = [page, *page.parent.glob("*.txt"), *page.parent.glob("tables/*.csv")]
    assert [file.name for file in files if re.search(r">People<|Skovgaard|\bhuman,", file.read_text())] == []
    assert re.findall(r'class="finding">(.*) got', page.read_text()) == ["Net-7B (choice, 4-shot)", "Net-7B (tuned)"]
