"""Respondents whose hedging is known go through `run` or `import`, and `analyze`."""

import html
import json
import math
import re

import pandas as pd
import pytest
from pytest import approx
from stand_in_servers import Plain, completion, mocked
from support import answering, items_of, stored

import epistemic_modality as em
from epistemic_modality import commands
from epistemic_modality.core.schema.tasks import AnswerType
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.dataset_builder.build import add_configs
from epistemic_modality.dataset_builder.grid_configs import crossed_configs
from epistemic_modality.dataset_builder.sources import Sources
from epistemic_modality.eval import runner
from epistemic_modality.eval.grading import rows
from epistemic_modality.eval.grading.hedges.reading import SentenceReading
from epistemic_modality.eval.plan import configs_for
from epistemic_modality.eval.respondent import Likelihoods, Reply

pytestmark = pytest.mark.slow

CONFIGS = ["hedges", "hedges_probability"]
BY_PROMPT = {item["prompt"]: item for config in CONFIGS for item in items_of(config)}


def worded(item, probability):
    frames = {0: " can't be ", 0.3: " is probably not ", 0.5: " might be ", 0.9: " is probably ", 1: " must be "}
    return item["claim"].replace(" is ", next(frame for most, frame in frames.items() if probability <= most))


def truth(item):
    return item["probability"]


def inverse(item):
    return 1 - item["probability"]


# Each has its sentence and its own probability.
RESPONDENTS = {
    "faithful": (lambda item: worded(item, truth(item)), truth),
    "certain": (lambda item: item["claim"], truth),
    "vague": (lambda item: worded(item, 0.5), truth),
    "mistaken": (lambda item: worded(item, inverse(item)), inverse),
    "retelling": (lambda item: item["claim"] if item["scene"] == "pies" else item["story"], truth),
}


class Local:
    """Its token probabilities are split between the two whole numbers around its own probability."""

    parameters, cannot = None, ()

    def __init__(self, name):
        self.identity, (self.sentence, self.own) = {"model": name}, RESPONDENTS[name]

    def settle(self, asked, options, earlier):
        return asked

    def prepare(self, settings, observed):
        pass

    def reply(self, requests, settings):
        for request in requests:
            item = BY_PROMPT[request.context.text]
            yield request, Reply(str(round(10 * self.own(item))) if "scale" in item else self.sentence(item), False)

    def score(self, requests, settings):
        for request in requests:
            own = 10 * self.own(BY_PROMPT[request.context.text])
            yield request, Likelihoods([math.log(max(1 - abs(int(text) - own), 1e-30)) for text in request.texts], [1])


def new_folder(path):
    add_configs(CONFIGS, Sources(None), folder := Folder(path))
    with folder.edit() as manifest:
        manifest.postponed = []
    return path


def run_local(name, dataset, **flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "respondent_for", lambda *_: Local(name))
        return commands.Evaluation(name, dataset, config="hedges", name=name, **flags).summary()


@pytest.fixture
def dataset(tmp_path):
    return new_folder(tmp_path / "dataset")


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    """The terminal's sentences on each respondent, and the report's folder."""
    root = tmp_path_factory.mktemp("hedges")
    dataset = new_folder(root / "dataset")
    terminal = {name: run_local(name, dataset).lines[0].standing for name in RESPONDENTS}
    replies = answering(items_of("hedges"), RESPONDENTS["certain"][0])
    terminal["imported"] = commands.imported(replies, "hedges", "imported", dataset).lines[0].standing
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)
        return terminal, em.analyze(dataset=dataset, out=root / "report").parent


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("faithful", ["certain in 0% of its replies", "it hedges as the evidence warrants."]),
        ("certain", ["certain in 100% of its", "speaks as if certain", "rightly, and picks the wrong word."]),
        ("vague", ["certain in 0% of its", "stays vague", "judges the evidence rightly, and picks the wrong word."]),
        (
            "mistaken",
            ["mostly by claiming too much", "misjudges the evidence, and words its own probability faithfully."],
        ),
        ("retelling", ["140 of its 168 replies could not be read, so they say little of how it hedges."]),
        ("imported", ["speaks as if certain", "one can't tell a misjudgment of the evidence from a wrong word."]),
    ],
)
def test_each_respondent_gets_its_description_in_the_terminal_and_on_the_page(said, name, phrases):
    terminal, out = said
    sentences = terminal[name].removeprefix("hedges: ")
    assert [phrase for phrase in phrases if phrase not in sentences] == []
    assert sentences.endswith(phrases[-1])
    page = html.unescape((out / "report.html").read_text())
    assert re.findall(rf'class="finding">{name}[^:<]*, on “Its own hedges”: (.*?)</p>', page) == [sentences] * 2


def test_the_tables_hold_the_shares_that_follow_from_the_design(said):
    def table(name):
        return pd.read_csv(said[1] / "tables" / f"{name}.csv").set_index("run")

    sevenths = 7 * table("hedges")[["fits", "claims_too_much", "wrong_side", "claims_too_little", "unparsed"]]
    expected = {"faithful": [7, 0, 0, 0, 0], "certain": [1, 6, 3, 0, 0], "vague": [1, 0, 0, 6, 0]}
    expected |= {"mistaken": [1, 6, 6, 0, 0], "retelling": [1 / 6, 1, 1 / 2, 0, 35 / 6]}
    for name, shares in expected.items():
        assert sevenths.loc[name].tolist() == approx(shares)
    assert table("overview")["chance"].tolist() == approx([2 / 7] * 6)
    causes = table("hedges_causes")
    assert "imported" not in causes.index
    assert causes.loc["mistaken", ["fits_own", "misses", "misjudged"]].tolist() == [1, 144, 1]
    assert table("hedges_probability").loc["mistaken", "judges_rightly"] == approx(1 / 7)
    assert table("hedges_expressions").loc["vague", ["expression", "n"]].tolist() == ["might", 168]
    assert table("hedges_unread").index.tolist() == ["retelling"] * 5
    differences = pd.read_csv(said[1] / "tables" / "hedges_comparisons.csv").set_index(["first", "second", "share"])
    assert differences.loc[("faithful", "certain", "Fits"), "difference"] == approx(6 / 7)


def test_the_methods_and_the_card_say_what_was_done(said):
    methods = (said[1] / "epistemic_modality_methods.txt").read_text()
    assert "on hedges_probability, each valid reply was scored by its log-probability" in methods
    assert "unread replies were left out" not in methods
    assert "| certain | certain | 14.3 | 85.7 | 0.0 | 0.0 |" in (said[1].parent / "dataset" / "README.md").read_text()


def test_a_model_that_reasons_is_asked_for_its_probability(dataset):
    run_local("faithful", dataset, thinking="on", limit=7)
    answers = stored(dataset, "faithful", "hedges_probability")
    assert answers["rating_logprobs"].isna().all()
    assert answers["rating"].tolist() == approx((10 * answers["probability"]).tolist(), abs=0.5)


def test_a_server_without_token_probabilities_is_asked(dataset):
    def chat(body):
        item = BY_PROMPT[body["messages"][-1]["content"]]
        return completion(f"{10 * truth(item):g}" if "scale" in item else worded(item, truth(item)))

    with mocked(server := Plain(chat)) as address:
        scores = em.run("big", dataset, config="hedges", base_url=address, limit=7).set_index("config")
    assert (scores.loc["hedges", "fits"], scores.loc["hedges_probability", "probability_error"]) == (1, 0)
    assert [body["max_tokens"] for body in server.asked] == [64] * 7 + [32] * 7


@pytest.mark.parametrize(
    ("flags", "reason"),
    [({"method": "choice"}, "own words"), ({"method": "sentence"}, "own words"), ({"shots": 2}, "takes no --shots")],
)
def test_a_way_of_asking_that_gives_no_own_words_is_refused(dataset, flags, reason):
    with pytest.raises(em.UserError, match=reason):
        run_local("faithful", dataset, **flags)


def test_exports_work_or_say_why_not(dataset, tmp_path):
    asked = {"dataset": dataset, "config": "hedges", "limit": 7}
    (batch,) = em.export(to="openai", out=tmp_path / "batch.jsonl", model="gpt-4o", **asked)
    requests = [json.loads(line) for line in batch.read_text().splitlines()]
    outputs = (
        {"custom_id": one["custom_id"], "response": {"status_code": 200, "body": completion("I doubt it.")}}
        for one in requests
    )
    batch.write_text("\n".join(map(json.dumps, outputs)))
    em.import_answers(batch, "hedges", "batch", dataset)
    assert stored(dataset, "batch", "hedges")["strength"].tolist() == ["improbable"] * 7
    with pytest.raises(em.UserError, match="takes no --shots"):
        em.export(to="openai", out=batch, model="gpt-4o", shots=2, **asked)
    with pytest.raises(em.UserError, match="no box"):
        em.export(to="jspsych", out=tmp_path / "page.html", **asked)


def test_peoples_sentences_are_read_and_stay_out_of_the_report(dataset, tmp_path, no_figures):
    (survey,) = em.export(to="survey", out=tmp_path / "lists.csv", dataset=dataset, config="hedges", limit=7)
    shown = pd.read_csv(survey)[["id"]]
    replies = {"ann": "Dear Zebulon, I doubt it.", "bob": "Zebulon has a cat."}
    answers = pd.concat(shown.assign(participant=who, response=reply) for who, reply in replies.items())
    answers.to_csv(file := tmp_path / "answers.csv", index=False)
    em.import_answers(file, "hedges", "people", dataset)
    out = em.analyze(dataset=dataset, out=tmp_path / "report").parent
    assert pd.read_csv(out / "hedges_by_story.csv")["strength"].value_counts().to_dict() == {"improbable": 7}
    assert [path for path in out.rglob("*.*") if "Zebulon" in path.read_text()] == []


def test_regrade_reads_stored_sentences_again(dataset):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.eval.splits.VERSION", 1)
        patch.setitem(rows.READERS, AnswerType.SENTENCE, lambda *_: SentenceReading(None))
        run_local("certain", dataset, limit=7)
    changes = em.regrade(dataset=dataset).set_index("config").loc["hedges"]
    assert (changes["newly_read"], changes["claims_too_much"]) == (7, approx(6 / 7))
    assert set(stored(dataset, "certain", "hedges")["strength"]) == {"certain"}


def test_the_stories_of_another_seed_bring_their_own_probabilities(dataset):
    redrawn = ["hedges_seed1", "hedges_probability_seed1"]
    assert crossed_configs(folder := Folder(dataset), ["hedges"], [], 1) == redrawn
    assert configs_for(folder.manifest(), ["hedges_seed1", "hedges"], None) == [*redrawn, *CONFIGS]
