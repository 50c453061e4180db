"""The verdicts in the report, from imported respondents whose truth is known."""

import html
import random
import re
import shutil

import pandas as pd
import pytest
from support import answering, items_of

import epistemic_modality as em
from epistemic_modality.core.store.folder import Folder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(built, tmp_path_factory):
    root, items, draw = tmp_path_factory.mktemp("words"), items_of("words"), random.Random(0)
    dataset = shutil.copytree(built, root / "dataset")

    def unsure_of_doubt(item):
        return draw.choice(item["choices"]) if item["word"] == "doubt" and not item["control"] else item["answer"]

    em.import_answers(answering(items, unsure_of_doubt), "words", "a", dataset, model="lab/Big-<b>7B")
    em.import_answers(answering(items, lambda item: "Yes"), "words", "nodder", dataset)
    em.import_answers(answering(items[:8], lambda item: item["answer"]), "words", "brief", dataset)
    folder = Folder(dataset)
    german = folder.read(folder.manifest().items["words_de"].path).to_pylist()
    em.import_answers(answering(german, lambda item: item["answer"]), "words_de", "b", dataset, model="lab/Big-<b>7B")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)
        return em.analyze(dataset=dataset, out=root / "report")


def test_the_table_has_each_runs_verdict_on_each_word(report):
    table = pd.read_csv(report.parent / "tables" / "words.csv")
    assert list(table)[:8] == ["run", "config", "word", "verdict", "accuracy", "low", "high", "n"]
    assert table.groupby("run")["verdict"].agg(list).to_dict() == {
        "a": ["knows"] * 4 + ["no", "knows"],
        "b": ["knows"] * 6,
        "brief": ["undecided"] * 6,
        "nodder": ["untestable"] * 6,
    }
    assert set(table.query("run == 'b'")["config"]) == {"words_de"}
    assert table.query("run == 'nodder'")[["accuracy", "n"]].drop_duplicates().to_numpy().tolist() == [[0.5, 192]]


def test_the_first_screen_opens_with_the_verdicts_under_the_models_name(report):
    first_table = re.search(r"<table.*?</table>", report.read_text(), re.DOTALL)[0]
    cells = [html.unescape(cell) for cell in re.findall(r"<td.*?>(.*?)</td>", first_table)]
    assert cells[:3] == ["Big-<b>7B (b)", "German", "können: knows 100% [92, 100]"]
    assert re.findall(r'class="toned (\w+)">(\w+)', first_table)[9:11] == [("good", "knows"), ("poor", "no")]
    assert ("<b>" in first_table, len(cells)) == (False, 4 * 8)
    assert re.findall(r">(May|Doubt|If)<", first_table) == ["May", "Doubt", "If"]


def test_a_translation_is_paired_with_the_same_models_run_of_another_name(report):
    by_word = pd.read_csv(report.parent / "tables" / "variant_differences_by_word.csv").set_index("word")
    assert by_word.query("clear").index.tolist() == ["doubt"]
    assert by_word.loc["doubt", "difference_low"] < 0.5 < by_word.loc["doubt", "difference_high"]
    first_screen = re.search(r'id="overview">.*?</section>', html.unescape(report.read_text()), re.DOTALL)[0]
    assert "7B (b) gets 100.0% right in German and" in first_screen


def test_the_page_says_what_is_missed_and_why_a_word_is_untestable(report):
    text = html.unescape(report.read_text())
    assert re.search(r"7B \(a\) on “doubt”: no\. It often misses that .* For example: .* It answered (Yes|No)\.", text)
    assert "nodder on “if”: untestable. It fails the controls too (16 of 32 right)." in text
