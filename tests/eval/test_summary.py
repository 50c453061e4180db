"""What a run says in the terminal."""

import pytest
from stand_in_servers import Plain, completion, running
from support import answering, items_of

from epistemic_modality.cli import main
from epistemic_modality.commands import imported


def said(dataset, capsys, reply):
    imported(answering(items_of("exp1")[:24], reply), "exp1", "r", dataset).show()
    return capsys.readouterr().out


def test_a_largely_unread_score_is_marked_with_some_replies_and_a_flag(dataset, capsys):
    text = said(
        dataset, capsys, lambda item: item["answer"] if item["condition"] == "necessity" else "[b]Hm\x1b[2J\nwell"
    )
    assert "exp1 (partial) (largely unread)" in text
    assert "50.0% of replies gave no answer" in text
    assert r"'[b]Hm\x1b[2J\nwell'" in text
    assert "--method choice" not in text  # These answers were imported.


@pytest.mark.parametrize("unread", [0, 2])
def test_a_score_that_was_read_is_not_marked_and_stands_beside_the_best_shortcut(dataset, capsys, unread):
    ids = [item["id"] for item in items_of("exp1")[:unread]]
    text = said(dataset, capsys, lambda item: "Hm" if item["id"] in ids else item["answer"])
    assert ("largely unread" in text, "the best shortcut scores" in text) == (False, True)


def test_a_served_run_is_told_that_scoring_depends_on_its_server(dataset, capsys):
    with running(Plain(lambda body: completion("Hm"))) as address:
        main(f"run --dataset {dataset} --model big --base-url {address} --config exp1 --limit 6".split())
    assert "directly, if the server gives log-probabilities." in " ".join(capsys.readouterr().out.split())
