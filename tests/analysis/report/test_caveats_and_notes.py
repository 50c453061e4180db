"""The caveats in the files of every table, and the words of the page's notes."""

import html
import re
import shutil
from random import Random

import pandas as pd
import pytest
from folders import add_run, begin_run
from support import answering, items_of

from epistemic_modality import UserError, analyze, build, import_answers
from epistemic_modality.analysis.render import files

pytestmark = pytest.mark.slow
CAVEATS = ["partial", "stale", "largely_unread"]
RUNS = {"sound": [], "pilot": ["partial"], "earlier": ["stale"], "mumbling": ["largely_unread"]}


@pytest.fixture(scope="module")
def out(built, tmp_path_factory):
    """Each of `RUNS` answers a config with a key and the conditionals. Two more runs support almost nothing."""
    root = tmp_path_factory.mktemp("caveats")
    dataset, random = shutil.copytree(built, root / "dataset"), Random(0)
    keyed, rated = items_of("exp1"), items_of("conditionals_fresh")
    vanilla = [item for item in rated if item["style"] == "vanilla"]

    def answer(name, share=1.0, unread=0.0):
        def reply(item):
            return "Hmm." if random.random() < unread else random.choice(item.get("choices") or ["10", "45", "90"])

        for config, items in {"exp1": keyed, "conditionals_fresh": vanilla}.items():
            import_answers(answering(items[: int(share * len(items))], reply), config, name, dataset)

    (root / "other.toml").write_text(
        'format = 1\n[question]\ndirect_slot = "{story} {statement} Fill the gap with {options}."\n'
    )
    build(dataset, sources=root, stories=2, wording=root / "other.toml")
    import_answers(answering(keyed, lambda item: random.choice(item["choices"])), "exp1", "earlier", dataset)
    build(dataset, sources=root, stories=2)
    answer("sound")
    answer("pilot", share=0.5)
    answer("mumbling", unread=0.3)
    one_format = [item for item in keyed if item["qa_format"] == "direct_slot"]
    import_answers(answering(one_format, lambda item: random.choice(item["choices"])), "exp1", "narrow", dataset)
    few_shot = [item for item in rated if item["style"] == "few_shot"]
    import_answers(answering(few_shot, lambda item: "Hmm."), "conditionals_fresh", "mute", dataset)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files.Figures, "draw", lambda *_: None)
        return analyze([*RUNS, "narrow", "mute"], dataset, out=root / "report").parent


def table(out, name):
    return pd.read_csv(out / "tables" / f"{name}.csv")


def caveats_by(rows, *columns):
    return {
        (*(row[column].split()[0] for column in columns), *(caveat for caveat in CAVEATS if row[caveat]))
        for row in rows.to_dict("records")
    }


@pytest.mark.parametrize(
    ("name", "column", "runs"),
    [
        *((name, "run", RUNS) for name in ("accuracy", "signal_detection", "preferences", "consistency", "runs")),
        *((name, "model", RUNS) for name in ("logistic", "logistic_fit", "roc")),
        *((name, "respondent", ["sound", "pilot", "mumbling"]) for name in ("relation_means", "slopes", "anova")),
    ],
)
def test_a_csv_file_has_each_runs_caveats(out, name, column, runs):
    assert {row for row in caveats_by(table(out, name), column) if row[0] in runs} == {
        (run, *RUNS[run]) for run in runs
    }


def test_a_comparison_has_the_caveats_of_both_runs(out):
    assert caveats_by(table(out, "comparisons"), "first", "second") >= {
        ("sound", "earlier", "stale"),
        ("sound", "pilot", "partial"),
        ("pilot", "mumbling", "partial", "largely_unread"),
    }


@pytest.mark.parametrize("name", ["accuracy", "signal_detection", "logistic_fit", "comparisons", "anova"])
def test_a_latex_file_has_the_caveats_after_the_name(out, name):
    text = (out / "tables" / f"{name}.tex").read_text()
    caveats = dict(re.findall(r"(sound|pilot|mumbling)(?: \(conditionals[^)]*\))?(?: \(([a-z ]+)\))?", text))
    assert caveats == {"sound": "", "pilot": "partial", "mumbling": "largely unread"}


def test_the_notes_are_in_the_readers_words(out):
    notes = html.unescape("\n".join(re.findall(r'class="note">(.*?)</p>', (out / "report.html").read_text())))
    assert "earlier answered an earlier build of “May or must”." in notes
    assert "pilot covers only part of “Conditionals, new items” (216 answers)." in notes
    assert "narrow: Some levels of “Answer format” have no answers" in notes
    assert "No mixed model for mute (conditionals, new items; with examples)." in notes
    assert "No table “Differences in judgments of conditionals” for mute (conditionals, new items; with" in notes
    assert re.findall(r"\w+_\w+|\bexp\d", notes) == []


def test_an_unfinished_run_is_said_to_be_left_out(dataset, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(files.Figures, "draw", lambda *_: None)
    add_run(dataset, "done")
    begin_run(dataset, "begun")
    with pytest.raises(UserError, match=r"The run begun is unfinished.*runs show begun"):
        analyze("begun", dataset, out=tmp_path)
    analyze("done", dataset, out=tmp_path)
    assert "begun" not in caplog.text
    analyze(dataset=dataset, out=tmp_path)
    assert "The run begun is unfinished, so its 3 answers to exp1 are left out." in caplog.text
    methods = (tmp_path / "epistemic_modality_methods.txt").read_text()
    assert "model-written" in methods
    assert "t tests" not in methods
