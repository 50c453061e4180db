"""Scripted respondents whose truth in each wording is known, and what the report says of them."""

import zlib
from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from made_runs import GREEDY, RECORD, results_of
from scipy import stats
from support import experiment, items_of

from epistemic_modality.analysis.render.blocks import FIRST_SCREEN, Table, Text
from epistemic_modality.analysis.results import Split
from epistemic_modality.analysis.studies.epistemics import study as epistemics
from epistemic_modality.analysis.studies.variants.study import analyse
from epistemic_modality.core.schema.settings import Settings
from epistemic_modality.core.store.records import Run


def chance(*key):
    """From 0 to 1, and the same for the same key."""
    return zlib.crc32(repr(key).encode()) * 2654435761 % 2**32 / 2**32


@cache
def items(config, seed):
    return [item for item in items_of(config, seed) if item.get("qa_format", "direct_slot") == "direct_slot"]


def answered(name, variant=None, right=lambda item: True, read=lambda item: True, config="exp1", item_seed=0, **more):
    """A variant's choices are other words than the original's, as in a translation."""

    def row(item):
        correct = right(item) and read(item)
        choices, key = [f"{choice}-{variant}" for choice in item["choices"]], f"{item['answer']}-{variant}"
        prediction = next(choice for choice in choices if (choice == key) == correct)
        graded = {"status": "ok" if read(item) else "unparsed", "correct": correct, "prediction": prediction}
        return item | graded | {"choices": choices, "answer": key, "sample": 0, "choice_logprobs": None}

    answers, design = (
        pd.DataFrame(map(row, filter(more.pop("asked", None), items(config, item_seed)))),
        experiment(config),
    )
    if more.pop("redrawn", False):
        design = replace(design, name=f"{config}_seed{item_seed}", redrawn_from=config, redrawn_seed=item_seed)
    if variant:
        design = replace(design, name=f"{design.name}_{variant}", original=design.name, variant=variant)
    record = RECORD | {"rows": len(answers), "partial": False, "scores": {}, "item_seed": more.pop("said", item_seed)}
    settings = Settings(**GREEDY | {"model": name, "item_digest": design.name, "seed": 0} | more)
    return Split(Run(name=name, experiment=design, settings=settings, **record), answers, False, name)


class Report:
    def __init__(self, *splits):
        self.analysis = analyse(results_of(*splits), [])
        first, own = self.analysis.sections
        assert first.key == FIRST_SCREEN
        self.headline = " ".join(block.text for block in first.blocks)
        self.text = " ".join(block.text for block in own.blocks if isinstance(block, Text))
        self.tables = {block.name: block for block in own.blocks if isinstance(block, Table)}

    def rows(self, table, **cells):
        rows = self.tables[table].frame.to_dict("records")
        return [row for row in rows if all(str(row[column]) == cell for column, cell in cells.items())]

    def accuracy(self, variant):
        (row,) = self.rows("variant_differences", variant=variant, score="accuracy")
        return row


def skilled(skill, *salt):
    return lambda item: chance(item["id"], *salt) < skill


def by_story(split):
    return split.answers.groupby("story_id")["correct"].mean()


def test_a_respondent_that_ignores_the_wording_has_no_difference_and_no_spread():
    same = Report(*(answered("m", variant, skilled(0.7)) for variant in (None, "de", "zh")))
    (spread,) = same.rows("spreads")
    assert [spread[f"over_wordings{end}"] for end in ("", "_low", "_high")] == pytest.approx([0, 0, 0], abs=1e-6)
    assert spread["over_stories"] == pytest.approx(stats.sem(by_story(answered("m", None, skilled(0.7)))))
    noisy = Report(*(answered("m", variant, skilled(0.7, variant)) for variant in (None, "de", "zh")))
    assert noisy.accuracy("de")["difference"] != 0
    for report in (same, noisy):
        assert "no wording changes the accuracy clearly, in 2 comparisons" in report.headline
        assert "Noise alone could give the spread over wordings." in report.text


def test_a_known_loss_in_one_language_is_found_across_run_names():
    original = answered("first", None, skilled(0.9), model="m")
    german = answered("second", "de", skilled(0.6), model="m")
    report = Report(original, german, answered("third", "zh", skilled(0.9), model="m"), answered("other"))
    row, paired = report.accuracy("de"), stats.ttest_rel(by_story(german), by_story(original))
    assert row["difference"] == pytest.approx(-0.3, abs=0.05)
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(tuple(paired.confidence_interval()))
    assert row["p_holm"] == pytest.approx(2 * paired.pvalue)
    assert (row["original_run"], row["run"].runs, row["clear"]) == ("first", ("second", "first"), True)
    assert "clearly in 1 of 2 comparisons" in report.headline
    assert f"gets {german.answers['correct'].mean():.1%} right in German" in report.headline
    (spread,) = report.rows("spreads")
    assert 0 < spread["over_wordings_low"] < 0.3 / 3**0.5 < spread["over_wordings_high"]


def test_a_loss_that_is_the_same_in_every_story_is_clear():
    report = Report(answered("m"), answered("m", "de", lambda item: item["condition"] == "necessity"))
    assert report.headline.endswith("a difference of −50.0 points [−51.2, −46.4].")


def test_unread_replies_do_not_pass_for_an_effect_of_language():
    unread = answered("m", "zh", skilled(0.8), read=skilled(0.5, "read"))
    report = Report(answered("m", None, skilled(0.8)), answered("m", "de", skilled(0.8)), unread)
    row = report.accuracy("zh")
    assert (row["difference_high"] < 0, row["read_difference"], row["unread_could_explain"]) == (True, 0, True)
    assert report.headline.endswith(
        "differs in 1 of 2 comparisons with the original, but unread replies could explain that."
    )
    assert report.rows("spreads")[0]["unread_could_explain"]
    mute = Report(answered("m"), answered("m", "zh", read=lambda item: False))
    assert "which unread replies could explain. In Mandarin 100.0% of the replies were unread" in mute.headline


@pytest.mark.slow
def test_only_the_items_that_both_answered_are_paired():
    """The respondent fails one fact, which the translation lacks. It is no better there."""
    original = answered("m", None, lambda item: item["fact"] != "moore", config="words")
    german = answered(
        "m", "de", lambda item: item["word"] != "doubt", config="words", asked=lambda item: item["fact"] != "moore"
    )
    report = Report(original, german)
    assert report.accuracy("de")["left_out"] == (original.answers["fact"] == "moore").sum() > 0
    assert report.accuracy("de")["in_original"] == 1
    by_word = {row["word"]: row["difference"] for row in report.rows("variant_differences_by_word")}
    assert by_word == {"may": 0, "must": 0, "know": 0, "believe": 0, "doubt": -1, "if": 0}
    shown = report.tables["variant_verdicts"].shown.set_index("word")
    assert [shown.loc["doubt", wording].text.split()[0] for wording in ("Original", "German")] == [
        "knows",
        "untestable",
    ]


@pytest.mark.parametrize(
    ("variant", "reason"),
    [
        ({"item_seed": 1}, "the variant's were drawn with seed 1, and the original's with seed 0"),
        ({"item_seed": 1, "said": 0, "config": "words"}, "of the items have another key or condition"),
        ({"shots": 4}, "has other settings: shots."),
        ({"model": "other"}, "No analysed run of the same model"),
    ],
)
def test_other_stories_settings_or_models_are_not_paired(variant, reason):
    report = Report(
        answered("m", config=variant.get("config", "exp1")), answered("n", "de", **{"model": "m"} | variant)
    )
    assert reason in report.text
    assert reason in report.analysis.notes[0]
    assert (report.tables, report.headline, report.analysis.statistics) == ({}, "", [])


def test_imports_of_one_model_pair_by_name_or_not_at_all():
    plain, reasoned = (answered(name, model="m", method="import") for name in ("plain", "reasoned"))
    named = Report(plain, reasoned, answered("reasoned", "de", model="m", method="import"))
    assert named.accuracy("de")["original_run"] == "reasoned"
    assert "any of plain, reasoned" in Report(plain, reasoned, answered("n", "de", model="m", method="import")).text


def test_a_real_loss_is_not_swollen_by_unread_replies():
    patchy = answered("m", "zh", skilled(0.9), read=skilled(0.5, "read"))
    report = Report(answered("m"), answered("m", "de", skilled(0.8)), patchy)
    assert report.accuracy("zh")["difference"] < report.accuracy("de")["difference"]
    assert "clearly in 2 of 2" in report.headline
    assert "right in German" in report.headline
    (spread,) = report.rows("spreads")
    assert spread["read_over_wordings_low"] < 0.1 < spread["read_over_wordings_high"] < spread["over_wordings_low"]
    assert "Where all replies were read" in report.text


def test_samples_of_the_same_stories_give_a_spread_over_seeds_alone():
    runs = [answered(f"m{seed}", None, skilled(0.7, seed), model="m", seed=seed, shots=2) for seed in range(3)]
    report = Report(*runs, answered("apart", None, skilled(0.2), model="m", seed=4))
    (spread,) = report.rows("spreads")
    assert spread["over_seeds"] == pytest.approx(stats.tstd([run.answers["correct"].mean() for run in runs]))
    assert (spread["wordings"], spread["stories"], spread["seeds"], report.headline) == (1, 150, 3, "")
    assert "points over draws of the stories and" in report.text
    assert "wording" not in " ".join(report.analysis.statistics).replace("in one wording", "")


def test_two_stories_are_too_few_to_compare():
    few = {item["story_id"] for item in items("exp1", 0)[:4]}
    report = Report(answered("m"), answered("m", "de", lambda item: False, asked=lambda item: item["story_id"] in few))
    assert "too few of the same items" in report.headline
    assert report.accuracy("de")["note"] == report.rows("spreads")[0]["note"] == "Too few to compare."
    assert pd.isna(report.rows("spreads")[0]["over_wordings"])


def test_seeds_are_paired_apart_and_give_a_spread_of_their_own():
    splits = {
        (seed, variant): answered(
            f"m{seed}", variant, skilled(skill, seed), item_seed=seed, seed=seed, redrawn=seed > 0, model="m"
        )
        for seed in (0, 1)
        for variant, skill in ((None, 0.9), ("de", 0.7))
    }
    report = Report(*splits.values())
    rows = report.rows("variant_differences", score="accuracy")
    assert [(str(row["config"]), row["original_run"]) for row in rows] == [("exp1", "m0"), ("exp1_seed1", "m1")]
    (spread,) = report.rows("spreads")
    scores = {key: split.answers["correct"].mean() for key, split in splits.items()}
    gaps = [scores[0, variant] - scores[1, variant] for variant in (None, "de")]
    assert spread["over_seeds"] == pytest.approx((sum(gap**2 / 2 for gap in gaps) / 2) ** 0.5)
    assert (spread["wordings"], spread["stories"], spread["seeds"]) == (2, 300, 2)
    errors = [stats.sem(by_story(split)) ** 2 for split in splits.values()]
    assert spread["over_stories"] == pytest.approx((sum(errors) / 4) ** 0.5, rel=0.02)


@pytest.mark.slow
def test_a_variant_gets_its_originals_analysis_without_the_published_figures():
    split = answered("m", "de", skilled(0.8))
    split = replace(split, run=replace(split.run, experiment=replace(split.run.experiment, contrasts=())))
    results = results_of(split)
    analysis = epistemics.analyse(results, results.configs)
    (headline,) = analysis.headlines
    assert (headline.config.text, set(headline.baselines)) == ("May or must (German)", {"chance"})
    assert not headline.scores[0].remark
    said = [getattr(block, "text", None) or block.caption for block in analysis.sections[0].blocks]
    said += [table.caption for table in analysis.paper_tables]
    assert not [text for text in said if "ublished" in text or "adults" in text]
