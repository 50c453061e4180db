"""Each kind of server, with `--base-url` and `--model` alone and with the flags that it takes in its own way."""

import json

import pytest
import stand_in_servers as servers
from served_runs import ask, recorded
from stand_in_servers import THOUGHT, THOUGHT_TOKENS, Plain, answer_to, completion, error, mocked, unlisted
from support import stored

from epistemic_modality import UserError, run
from epistemic_modality.core.store.folder import Folder
from epistemic_modality.core.store.journal import unfinished
from epistemic_modality.eval.questions import observed_in

ROOM = 32 + 4096


def label(value):
    return getattr(value, "__name__", None)


def behind_proxy(kind):
    def make():
        return unlisted(kind())

    make.__name__ = f"{kind.__name__}_behind_proxy"
    return make


# The server, the model, whether the model ends up reasoning, and how many replies are paid for in vain. A model's name
# says nothing of what it can do, so most are called `big`.
ALONE = [
    (servers.GPT4, "big", False, 0),
    (servers.OpenAI, "big", True, 0),
    (servers.GPT5, "big", False, 0),
    (servers.GPT6Sol, "gpt-6-sol", False, 0),
    (behind_proxy(servers.GPT6Sol), "gpt-6-sol", False, 0),
    (behind_proxy(servers.GPT6Sol), "my-deployment", False, 0),
    (behind_proxy(servers.OpenAI), "my-deployment", True, 0),
    (behind_proxy(servers.GPT4), "my-deployment", False, 0),
    (servers.Claude45, "big", False, 0),
    (servers.Opus48, "big", False, 0),
    (servers.Sonnet55, "big", False, 0),
    (servers.Opus55, "big", True, 0),
    (behind_proxy(servers.Opus55), "claude-opus-5-5", True, 0),
    (behind_proxy(servers.Claude45), "alias", False, 0),
    (behind_proxy(servers.Sonnet55), "alias", False, 0),
    (servers.Gemini, "big", False, 0),
    (behind_proxy(servers.Gemini), "alias", False, 1),
    (servers.GeminiPro, "big", True, 0),
    (servers.OpenRouter, "big", False, 0),
    (servers.OpenRouterMandatory, "big", True, 0),
    (servers.VLLM, "big", False, 0),
    (servers.VLLM, "gpt-5", False, 0),
    (servers.VLLMMistral, "big", False, 0),
    (servers.SGLang, "big", False, 0),
    (servers.LlamaCpp, "big", False, 0),
    (servers.OllamaBehindProxy, "big", False, 0),
    (servers.Templated, "big", False, 1),
    (behind_proxy(servers.LlamaCpp), "big", False, 1),
    (behind_proxy(servers.OllamaBehindProxy), "big", False, 1),
]


@pytest.mark.parametrize(("kind", "model", "reasons", "wasted"), ALONE, ids=label)
def test_the_address_and_the_model_are_enough(kind, model, reasons, wasted):
    server = kind()
    replies, applied = ask(server, model)
    assert [reply.text for reply in replies.values()] == [answer_to({"prompt": prompt}) for prompt in replies]
    assert (len(replies), len(server.paid)) == (4, 4 + wasted)
    assert {bool(server.thinks(body)) for body, _ in server.paid[wasted:]} == {reasons}
    assert (applied["thinking"] == "on", applied["max_new_tokens"]) == (reasons, ROOM if reasons else 32)

    last = server.paid[-1][0]
    assert json.loads(applied["sent"]).keys() == last.keys() - {"model", "messages"}
    assert [applied[name] for name in ("temperature", "top_p")] == [last.get("temperature"), last.get("top_p")]
    assert (applied["seed"] is None) == ("seed" not in last)
    usages = [reply["usage"] for _, reply in server.paid]
    billed = sum(usage.get("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"]) for usage in usages)
    assert sum(one.columns["input_tokens"] + one.columns["output_tokens"] for one in replies.values()) == billed


@pytest.mark.parametrize("kind", [servers.GPT6Sol, behind_proxy(servers.GPT6Sol)], ids=label)
def test_a_model_that_can_stop_reasoning_is_greedy(kind):
    _, applied = ask(kind(), "my-deployment")
    assert (applied["thinking"], applied["temperature"]) == ("off", 0)


def test_a_field_is_refused_once_and_the_run_says_what_was_sent(caplog):
    replies, _ = ask(server := servers.OpenAI(), count=40)
    # The limit's name, the effort, the temperature and top-p.
    assert len(server.asked) == len(replies) + 4
    assert "is sent no temperature, top_p" in caplog.text


def test_a_server_that_does_not_say_what_it_refuses_gets_openais_fields_alone():
    def chat(body):
        if body.keys() - servers.OPENAI_FIELDS:
            raise error("Bad request")
        return completion("1")

    replies, applied = ask(Plain(chat))
    assert (len(replies), applied["temperature"], applied["top_k"]) == (4, 0, None)


@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        (servers.GPT4, "off"),
        (servers.GPT6Sol, "off"),
        (servers.GPT6Sol, "on"),
        (servers.Sonnet55, "off"),
        (servers.Claude45, "on"),
        (servers.Claude45, 2000),
        (behind_proxy(servers.Claude45), "on"),
        (servers.Gemini, 200),
        (servers.OpenRouter, 200),
        (servers.OpenRouter, "on"),
        (servers.VLLM, 200),
        (servers.VLLMMistral, "off"),
        (servers.LlamaCpp, 200),
        (servers.Ollama, "on"),
        (servers.Ollama, "off"),
        (servers.OllamaBehindProxy, "on"),
        (servers.Templated, "off"),
    ],
    ids=label,
)
def test_thinking_reaches_the_server(kind, asked):
    replies, applied = ask(server := kind(), thinking=asked)
    assert applied["thinking"] == str(asked)
    assert [bool(reply.text and not reply.cut_off) for reply in replies.values()] == [True] * 4
    assert {server.thinks(body) for body, _ in server.paid} == {{"off": 0, 200: 200}.get(asked, THOUGHT_TOKENS)}


class AlwaysReasons(servers.VLLM):
    def thinks(self, body):
        return THOUGHT_TOKENS


@pytest.mark.parametrize(
    ("kind", "flags", "paid", "message"),
    [
        (servers.OpenAI, {"thinking": "off"}, 0, "reasons all the same.*'none'.*Leave --thinking out"),
        (servers.Opus55, {"thinking": "off"}, 0, "reasons all the same"),
        (servers.GeminiPro, {"thinking": "off"}, 0, "reasons all the same"),
        (servers.OpenRouterMandatory, {"thinking": "off"}, 0, "reasons all the same"),
        (AlwaysReasons, {"thinking": "off"}, 1, "reasons all the same"),
        (servers.Opus48, {"thinking": "on"}, 0, "Adaptive thinking is not available.*export --to anthropic"),
        (behind_proxy(servers.Opus48), {"thinking": "on", "model": "claude-new"}, 0, "Adaptive thinking is not"),
        (behind_proxy(servers.Opus48), {"thinking": "on"}, 1, "first reply shows no reasoning"),
        (servers.GPT4, {"thinking": "on"}, 0, "takes no field"),
        (servers.VLLMMistral, {"thinking": "on"}, 1, "first reply shows no reasoning"),
        (Plain, {"thinking": "on"}, 1, "first reply shows no reasoning"),
        (servers.OpenAI, {"thinking": 200}, 0, "No field for a budget.*--thinking on"),
        (servers.Claude45, {"thinking": 200}, 0, "equal to 1024"),
        (servers.Opus48, {"thinking": 2000}, 0, "is not supported for this model"),
        (servers.SGLang, {"thinking": 200}, 0, "No field for a budget"),
        (servers.VLLMWithoutParser, {"thinking": 200}, 0, "--reasoning-parser"),
        (servers.Templated, {"thinking": 200}, 1, "past the budget"),
        (servers.OpenAI, {"temperature": 0.7}, 0, "--temperature 0.7.*Only the default.*leave --temperature out"),
        (servers.Opus48, {"top_p": 0.9}, 0, "--top-p 0.9.*deprecated"),
        (servers.Claude45, {"temperature": 1.5}, 0, "would be 1"),
        (servers.Claude45, {"temperature": 0.5, "top_p": 0.9}, 0, "cannot both"),
        (servers.Claude45, {"temperature": 0.5, "thinking": "on"}, 0, "when thinking is enabled"),
        (servers.GPT4, {"top_k": 5}, 0, "--top-k 5"),
        (servers.GPT4, {"extra_body": '{"min_p": 0.05}'}, 0, "refuses `min_p`, which --extra-body gives"),
        (servers.OllamaBehindProxy, {"repetition_penalty": 1}, 0, "--repetition-penalty 1"),
        (behind_proxy(servers.OllamaBehindProxy), {"top_k": 5}, 1, "--top-k 5"),
    ],
    ids=label,
)
def test_a_run_stops_at_its_first_request_if_it_cannot_be_as_asked(kind, flags, paid, message):
    with pytest.raises(UserError, match=message):
        ask(server := kind(), count=40, sampled=True, **flags)
    assert len(server.paid) == paid


def test_a_flag_for_the_ratings_is_refused_before_the_choices_are_paid_for(dataset):
    with mocked(server := servers.OpenAI()) as address, pytest.raises(UserError, match=r"--temperature 0\.7"):
        run("big", dataset, base_url=address, config=["exp1", "conditionals_fresh"], temperature=0.7)
    assert (server.paid, Folder(dataset).manifest().runs) == ([], [])


def test_the_papers_sampling_needs_no_field_at_a_provider_whose_default_it_is():
    replies, applied = ask(servers.OpenAI(), sampled=True, temperature=1, top_p=1)
    assert (len(replies), applied["temperature"], applied["top_p"]) == (4, 1, None)


def test_a_provider_that_honours_the_switch_may_skip_the_reasoning_of_an_easy_item():
    server = servers.GPT6Sol()
    server.thinks = lambda body: 0
    replies, applied = ask(server, thinking="on")
    assert (len(replies), applied["thinking"]) == (4, "on")


def test_reasoning_that_begins_late_is_recorded_whichever_answer_comes_last():
    answers = [{"observed": {"thinking": "on", "max_new_tokens": ROOM}}, {"observed": {"thinking": "off"}}]
    assert observed_in(answers) == answers[0]["observed"]


@pytest.mark.parametrize(("budget", "forced"), [(200, True), (400, False)])
def test_reasoning_that_reached_its_budget_is_marked(budget, forced):
    replies, _ = ask(servers.OpenRouter(), thinking=budget)
    assert {(one.columns["forced"], one.columns["reasoning"]) for one in replies.values()} == {
        (forced, THOUGHT.strip())
    }


@pytest.mark.parametrize("limit", [{"max_new_tokens": 50}, {"extra_body": '{"max_completion_tokens": 50}'}])
def test_a_token_limit_does_not_switch_reasoning_on(limit):
    _, applied = ask(server := servers.VLLM(), **limit)
    assert ({server.thinks(body) for body in server.asked}, applied["thinking"]) == ({0}, "off")


def test_a_given_limit_is_never_raised():
    _, applied = ask(server := servers.OpenRouterMandatory(), max_new_tokens=50)
    assert ({body["max_tokens"] for body in server.asked}, applied["max_new_tokens"]) == ({50}, 50)


SELF_HOSTED = [servers.VLLM, servers.SGLang, servers.LlamaCpp, servers.Ollama]
UNLISTED = [behind_proxy(kind) for kind in (servers.VLLM, servers.LlamaCpp, servers.Ollama)]
DECODING = ("temperature", "top_p", "top_k", "repetition_penalty")


@pytest.mark.parametrize("kind", SELF_HOSTED + UNLISTED, ids=label)
@pytest.mark.parametrize(
    ("flags", "local"),
    [
        ({}, (0, 1, 0, 1)),
        ({"sampled": True}, (1, 1, 0, 1)),
        ({"sampled": True, "temperature": 0.5, "top_k": 5, "repetition_penalty": 1.2}, (0.5, 1, 5, 1.2)),
    ],
)
def test_a_self_hosted_server_decodes_as_a_local_run_does(kind, flags, local):
    _, applied = ask(server := kind(), **flags)
    expected = dict(zip(DECODING, local, strict=True))
    assert [server.decoding(body) for body, _ in server.paid[-4:]] == [expected | {"min_p": 0}] * 4
    assert {name: applied[name] for name in DECODING} == expected


@pytest.mark.parametrize("kind", [servers.LlamaCpp, servers.Ollama], ids=label)
def test_a_penalty_covers_the_whole_text(kind):
    ask(server := kind(), sampled=True, repetition_penalty=1.2)
    body, _ = server.paid[-1]
    assert body.get("options", body).get("repeat_last_n", 64) >= 128_000


def test_a_run_stops_if_its_penalty_would_cover_only_part_of_the_text():
    server = servers.LlamaCpp()
    server.widest_window = 64
    with pytest.raises(UserError, match="repeat_last_n"):
        ask(server, count=40, sampled=True, repetition_penalty=1.2)
    assert server.paid == []


def test_a_server_that_is_not_known_is_sent_the_neutral_values_but_not_taken_to_apply_them():
    _, applied = ask(server := unlisted(servers.SGLang()))
    assert server.decoding(server.paid[-1][0]) == dict(zip(DECODING, (0, 1, 0, 1), strict=True)) | {"min_p": 0}
    assert (applied["top_k"], applied["repetition_penalty"]) == (None, None)


@pytest.mark.parametrize("kind", [servers.OllamaBehindProxy, servers.GPT4, servers.OpenRouter], ids=label)
def test_a_filter_that_is_left_to_the_server_is_recorded_as_null(kind, caplog):
    _, applied = ask(server := kind())
    assert (applied["top_k"], applied["repetition_penalty"], "top_k" in server.asked[-1]) == (None, None, False)
    assert ("unlike a local run" in caplog.text) == (kind is servers.OllamaBehindProxy)


def test_extra_body_turns_a_further_sampler_on_again():
    ask(server := servers.LlamaCpp(), sampled=True, extra_body='{"min_p": 0.1, "repeat_penalty": 1.3}')
    assert server.decoding(server.asked[-1]).items() >= {"min_p": 0.1, "repetition_penalty": 1.3}.items()


def cutting(kind, to):
    server = kind()
    server.cuts_to = to
    return server


@pytest.mark.parametrize(
    ("server", "words"),
    [
        (servers.Ollama(), 3400),
        (servers.OllamaBehindProxy(), 3400),
        (unlisted(servers.OllamaBehindProxy()), 3400),
        (cutting(servers.OllamaBehindProxy, to=4096), 3400),
        (cutting(servers.OllamaBehindProxy, to=4095), 9000),
    ],
)
def test_a_prompt_that_ollama_cuts_stops_the_run(dataset, server, words):
    with mocked(server) as address, pytest.raises(UserError, match="OLLAMA_CONTEXT_LENGTH"):
        run("big", dataset, base_url=address, config="exp1", limit=6, system="word " * words)
    assert (len(server.asked), Folder(dataset).manifest().runs, unfinished(Folder(dataset))) == (1, [], [])


def test_a_whole_prompt_of_a_round_length_is_not_taken_for_a_cut_one():
    server = servers.Ollama()
    server.length = lambda body: 2048
    replies, _ = ask(server, system="word " * 1600)
    assert len(replies) == 4


def test_extra_body_drops_a_field_with_null_and_its_limit_is_the_recorded_one(dataset):
    extra = '{"seed": null, "top_p": null, "max_completion_tokens": 77, "top_k": 5}'
    with mocked(server := Plain()) as address:
        run("big", dataset, base_url=address, config="exp1", limit=6, name="served", extra_body=extra)
    assert not any(body.keys() & {"seed", "top_p", "max_tokens"} for body in server.asked)
    row = recorded(dataset)
    assert [row[name] for name in ("seed", "top_p", "max_new_tokens", "top_k", "temperature")] == [None, None, 77, 5, 0]
    assert (row["input_tokens"], row["output_tokens"], row["served_model"]) == (600, 6, "big")


@pytest.mark.parametrize(
    "extra", ["[1]", '{"temperature": 1}', '{"model": null}', '{"stream": true}', '{"top_k": "a"}', '{"a": NaN}']
)
def test_an_extra_body_that_would_spoil_the_record_is_refused(extra):
    with pytest.raises(UserError, match="--extra-body"):
        ask(Plain(), extra_body=extra)


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        ("temperature must be between 0 and 2", {"sampled": True, "temperature": 5}),
        ("'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 20.", {}),
        ("Unknown parameter: 'min_p'.", {"extra_body": '{"min_p": 0}'}),
    ],
)
def test_what_the_user_chose_is_not_dropped_to_please_a_server(message, flags):
    def chat(body):
        raise error(message)

    with pytest.raises(UserError, match=message[:15]):
        ask(server := servers.VLLM(chat), count=20, concurrency=1, **flags)
    assert len({json.dumps(sorted(body)) for body in server.asked}) == 1


def test_a_refusal_after_the_first_answers_changes_nothing():
    def chat(body):
        if len(server.asked) == 3:
            raise error("Unsupported parameter: 'temperature'.")
        return completion("1")

    replies, applied = ask(server := Plain(chat), count=6, concurrency=1)
    assert (len(replies), applied["temperature"], all("temperature" in body for body in server.asked)) == (5, 0, True)


@pytest.mark.parametrize(
    ("refusal", "messages", "role"),
    [
        (None, [("system", "Be brief."), ("user", "Question 0?")], "system"),
        (error("System role not supported"), [("user", "Be brief.\n\nQuestion 0?")], "user"),
        (
            error("Jinja Exception: Conversation roles must alternate", 500),
            [("user", "Be brief.\n\nQuestion 0?")],
            "user",
        ),
    ],
)
def test_the_system_text_reaches_the_model_in_a_form_that_it_takes(refusal, messages, role):
    def chat(body):
        if refusal and body["messages"][0]["role"] == "system":
            raise refusal
        return completion("1")

    _, applied = ask(server := Plain(chat), count=1, system="Be brief.")
    assert [(one["role"], one["content"]) for one in server.paid[0][0]["messages"]] == messages
    assert applied["system_as"] == role


def test_a_base_model_continues_the_prompt_as_it_would_locally():
    class Base(Plain):
        def post(self, path, body):
            if "messages" in body:
                raise error("default chat template is no longer allowed, so you must provide a chat template")
            return {"choices": [{"text": body["prompt"], "finish_reason": "stop"}]}

    replies, _ = ask(Base(), count=1)
    assert replies["Question 0?"].text == "Question 0?\nAnswer:"


@pytest.mark.parametrize(
    ("kind", "wasted", "thinking"),
    [(servers.Templated, 1, "off"), (servers.OpenRouterMandatory, 0, "on"), (behind_proxy(servers.Ollama), 2, "off")],
    ids=label,
)
@pytest.mark.slow
def test_a_run_that_grows_keeps_what_it_learnt(dataset, kind, wasted, thinking):
    with mocked(server := kind()) as address:
        for limit in (6, 12):
            run("big", dataset, base_url=address, config="exp1", limit=limit, name="served")
    assert (len(server.paid), set(stored(dataset, "served", "exp1")["cut_off"])) == (12 + wasted, {False})
    assert recorded(dataset)["thinking"] == thinking
