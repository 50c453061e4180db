"""Servers that take, ignore and refuse what the real ones do. Each names where its errors' words come from.

The model behind them answers by a digest of its prompt and seed, so a reply under the wrong item shows.
"""

import json
import os
import ssl
import threading
import zlib
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from unittest import mock
from urllib.parse import urlsplit

import httpx2
from support import QuietHandler

THOUGHT = "Okay, so 1 is tempting, and 99 too. "
THOUGHT_TOKENS = 300
OPENAI_FIELDS = {"model", "messages", "temperature", "top_p", "seed", "max_tokens", "max_completion_tokens"}


class Refusal(Exception):
    def __init__(self, status, body, **headers):
        self.status, self.body, self.headers = status, body, headers


def error(message, status=400, headers=(), **fields):
    return Refusal(status, {"error": {"message": message, **fields}}, **dict(headers))


def answer_to(body):
    prompt = body["messages"][-1]["content"] if "messages" in body else body["prompt"]
    seed = body.get("seed") if body.get("temperature") else None
    digest = zlib.crc32(f"{prompt} {seed}".encode())
    return str(digest % 101 if "100" in prompt else 1 + digest % 2)


def completion(content, finish="stop", model="big", usage=None, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return {"model": model, "choices": [choice], "usage": usage or {"prompt_tokens": 100, "completion_tokens": 1}}


class Plain:
    """It takes any field, lists no models, and its model never reasons."""

    address = "http://127.0.0.1:1/v1"
    """For `mocked`, which opens no connection."""
    key_variable = None
    listing = None
    reasoning_field = "reasoning_content"

    def __init__(self, chat=None):
        self.chat = chat or self.chat
        self.asked, self.paid, self.received, self.lock = [], [], [], threading.Lock()

    def respond(self, method, url, headers, content):
        """The status, the headers and the body. Any path that ends in an endpoint will do."""
        self.received.append((url, headers))
        path = urlsplit(url).path
        path = next((f"/v1{end}" for end in ("/models", "/chat/completions") if path.endswith(end)), path)
        try:
            return 200, {}, self.get(path) if method == "GET" else self.post(path, json.loads(content))
        except Refusal as refusal:
            return refusal.status, refusal.headers, refusal.body

    def get(self, path):
        if path == "/v1/models" and self.listing:
            return {"object": "list", "data": [{"id": "big", "object": "model"} | self.listing]}
        raise error("Not found", 404)

    def post(self, path, body):
        if path != "/v1/chat/completions":
            raise error("Not found", 404)
        self.asked.append(body)
        reply = self.chat(body)
        self.paid.append((body, reply))
        return reply

    def check(self, body):
        pass

    def thinks(self, body):
        """For how many tokens."""
        return 0

    def chat(self, body):
        self.check(body)
        limit, thought = body.get("max_completion_tokens") or body.get("max_tokens") or 10**6, self.thinks(body)
        spent, is_cut = min(thought, limit), thought >= limit
        usage = {"prompt_tokens": 100, "completion_tokens": spent + (not is_cut)}
        shown = {self.reasoning_field: THOUGHT} if thought and self.reasoning_field else {}
        reply = completion(None if is_cut else answer_to(body), "length" if is_cut else "stop", body["model"], **shown)
        return self.finished(reply | {"usage": usage}, spent)

    def finished(self, reply, reasoning_tokens):
        return reply


def _with_count(reply, reasoning_tokens):
    reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": reasoning_tokens}
    return reply


class OpenAI(Plain):
    """A model that always reasons, such as o3 or GPT-6 Astra. See bolna-ai/bolna#1019 and livekit/agents#3966."""

    address, key_variable = "https://api.openai.com/v1", "OPENAI_API_KEY"
    reasoning_field = None
    efforts = ("low", "medium", "high", "xhigh")

    def check(self, body):
        for name in sorted(body.keys() - OPENAI_FIELDS - {"reasoning_effort"}):
            raise error(f"Unknown parameter: '{name}'.", param=name, code="unknown_parameter")
        if "max_tokens" in body:
            raise error(
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' "
                "instead.",
                param="max_tokens",
            )
        if (effort := body.get("reasoning_effort", "medium")) not in self.efforts:
            raise error(
                f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model. Supported values "
                f"are: {', '.join(map(repr, self.efforts[:-1]))}, and '{self.efforts[-1]}'.",
                param="reasoning_effort",
            )
        if effort != "none" and body.get("temperature", 1) != 1:
            raise error(
                f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. Only the "
                "default (1) value is supported.",
                param="temperature",
            )
        if effort != "none" and "top_p" in body:
            raise error("Unsupported parameter: 'top_p' is not supported with this model.", param="top_p")

    def thinks(self, body):
        return 0 if body.get("reasoning_effort") in ("none", "minimal") else THOUGHT_TOKENS

    finished = staticmethod(_with_count)


class GPT5(OpenAI):
    efforts = ("minimal", "low", "medium", "high")


class GPT6Sol(OpenAI):
    """It reasons unless it is told not to. See onyx-dot-app/onyx#15008."""

    efforts = ("none", "low", "medium", "high", "xhigh")


class GPT4(Plain):
    address, key_variable = OpenAI.address, OpenAI.key_variable

    def check(self, body):
        for name in sorted(body.keys() - OPENAI_FIELDS):
            raise error(f"Unrecognized request argument supplied: {name}")


class Claude45(Plain):
    """Anthropic's compatible endpoint ignores what it doesn't know, and shows reasoning only in the count of tokens.

    The errors of all Claude models are those of platform.claude.com's migration guides and microsoft/vscode#320605,
    and that for `adaptive` is as several projects recorded it from the live endpoint.
    """

    address, key_variable = "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"
    reasoning_field = None
    is_compatible_endpoint = True
    default = "disabled"
    refusals = {"adaptive": "adaptive thinking is not supported on this model"}  # noqa: RUF012

    def check(self, body):
        thinking = body.get("thinking", {})
        if thinking.get("type") == "adaptive" and self.is_compatible_endpoint:
            raise error("Adaptive thinking is not available via the OpenAI compatibility endpoint.")
        if thinking.get("type") in self.refusals:
            raise error(self.refusals[thinking["type"]])
        self.check_sampling(body)
        if thinking.get("type") == "enabled":
            if thinking["budget_tokens"] < 1024:
                raise error("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
            if body["max_tokens"] <= thinking["budget_tokens"]:
                raise error("`max_tokens` must be greater than `thinking.budget_tokens`.")
            if body.get("temperature", 1) != 1:
                raise error("`temperature` may only be set to 1 when thinking is enabled.")

    def check_sampling(self, body):
        if "temperature" in body and "top_p" in body:
            raise error("`temperature` and `top_p` cannot both be specified for this model. Please use only one.")

    def thinks(self, body):
        return THOUGHT_TOKENS if body.get("thinking", {}).get("type", self.default) in ("enabled", "adaptive") else 0


def _use_adaptive(*kinds):
    advice = 'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
    return {kind: f'"thinking.type.{kind}" is not supported for this model. {advice}' for kind in kinds}


class Opus48(Claude45):
    refusals = _use_adaptive("enabled", "between_tools")

    def check_sampling(self, body):
        for name in sorted(body.keys() & {"temperature", "top_p"}):
            raise error(f"`{name}` is deprecated for this model.")


class Opus55(Opus48):
    default = "adaptive"
    refusals = _use_adaptive("enabled", "disabled", "between_tools")


class Sonnet55(Opus55):
    refusals = _use_adaptive("enabled") | {
        "disabled": 'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of '
        '{"type": "disabled"}. The model does not think before responding.'
    }


class Gemini(Plain):
    address, key_variable = "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    reasoning_field = None
    can_stop = True

    def check(self, body):
        unknown = body.keys() - (OPENAI_FIELDS - {"seed"}) - {"reasoning_effort", "extra_body"}
        lines = [f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in unknown]
        if not lines and not self.can_stop and body.get("reasoning_effort") == "none":
            lines = ["Budget 0 is invalid. This model only works in thinking mode."]
        if lines:
            raise Refusal(400, [{"error": {"code": 400, "message": "\n".join(lines), "status": "INVALID_ARGUMENT"}}])

    def thinks(self, body):
        config = body.get("extra_body", {}).get("google", {}).get("thinking_config", {})
        return min(THOUGHT_TOKENS, config.get("thinking_budget", 10**6)) * (body.get("reasoning_effort") != "none")

    def finished(self, reply, reasoning_tokens):
        written = reply["usage"]["completion_tokens"]
        reply["usage"] |= {"completion_tokens": written - reasoning_tokens, "total_tokens": 100 + written}
        if reply["choices"][0]["message"]["content"] is None:
            del reply["choices"][0]["message"]["content"]
        return reply


class GeminiPro(Gemini):
    can_stop = False


class OpenRouter(Plain):
    address, key_variable = "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"
    listing = {"supported_parameters": ["reasoning"]}  # noqa: RUF012
    reasoning_field = "reasoning"
    mandatory = False

    def check(self, body):
        if self.mandatory and body.get("reasoning", {}).get("enabled") is False:
            raise error("Reasoning is mandatory for this endpoint and cannot be disabled.", code=400)

    def thinks(self, body):
        reasoning = body.get("reasoning", {})
        return min(THOUGHT_TOKENS, reasoning.get("max_tokens", 10**6)) * reasoning.get("enabled", True)

    finished = staticmethod(_with_count)


class OpenRouterMandatory(OpenRouter):
    mandatory = True


class Templated(Plain):
    """Its model's chat template reasons unless it is told not to."""

    budget_field = None

    def thinks(self, body):
        is_on = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        return min(THOUGHT_TOKENS, body.get(self.budget_field, 10**6)) * is_on


class SelfHosted(Templated):
    """It fills what a request leaves out from `defaults`, as from Qwen2.5's generation_config.json."""

    defaults = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "repetition_penalty": 1.05, "min_p": 0.05}  # noqa: RUF012

    def decoding(self, body):
        """How it samples for this request, with 0 for a top-k that is off."""
        used = {name: body.get(name, default) for name, default in self.defaults.items()}
        return used | {"top_k": max(used["top_k"], 0)}


class VLLM(SelfHosted):
    """As release 0.32.0."""

    listing = {"owned_by": "vllm"}  # noqa: RUF012
    reasoning_field, budget_field = "reasoning", "thinking_token_budget"

    def finished(self, reply, reasoning_tokens):
        return reply | {"system_fingerprint": "vllm-0.32.0-0a1b2c3d"}


class VLLMWithoutParser(VLLM):
    def check(self, body):
        if self.budget_field in body:
            raise error(
                "thinking_token_budget is set but reasoning_config is not configured. Please set --reasoning-parser "
                "and/or --reasoning-config to use thinking_token_budget."
            )


def refuse_as_mistral_tokenizer(body):
    """See linagora/openrag#335."""
    if "chat_template_kwargs" in body:
        raise error("chat_template is not supported for Mistral tokenizers.", type="BadRequestError", param=None)


class VLLMMistral(VLLM):
    check = staticmethod(refuse_as_mistral_tokenizer)
    thinks = Plain.thinks


class SGLang(SelfHosted):
    listing = {"owned_by": "sglang"}  # noqa: RUF012

    def check(self, body):
        if body.get("top_k", -1) < 1 and body.get("top_k", -1) != -1:
            message = f"top_k must be -1 (disable) or at least 1, got {body['top_k']}."
            raise Refusal(400, {"object": "error", "message": message, "param": None, "code": 400})


class LlamaCpp(SelfHosted):
    listing = {"owned_by": "llamacpp", "id": "loaded.gguf"}  # noqa: RUF012
    budget_field = "thinking_budget_tokens"
    widest_window = 2**31 - 1

    def check(self, body):
        if not 0 <= (window := body.get("repeat_last_n", 64)) <= self.widest_window:
            raise error(
                f"Field 'repeat_last_n': Value must be between 0 <= value <= {self.widest_window}, but got {window}"
            )

    def decoding(self, body):
        return super().decoding(body) | {"repetition_penalty": body.get("repeat_penalty", 1.1)}

    def finished(self, reply, reasoning_tokens):
        return reply | {"model": "loaded.gguf", "timings": {}}


class OllamaBehindProxy(SelfHosted):
    """Only the compatible endpoint, which takes no top-k or penalty (ollama/ollama#11325).

    It cuts a long prompt to half its context (ollama/ollama#17889), and older releases to all of it (#10368).
    """

    listing = {"owned_by": "library"}  # noqa: RUF012
    reasoning_field = "reasoning"
    context, cuts_to = 4096, 2050

    def thinks(self, body):
        return THOUGHT_TOKENS if body.get("think", body.get("reasoning_effort") != "none") else 0

    def decoding(self, body):
        if "options" not in body:
            return super().decoding({name: body[name] for name in ("temperature", "top_p")})
        return super().decoding(body["options"]) | {"repetition_penalty": body["options"].get("repeat_penalty", 1.1)}

    def length(self, body):
        return sum(len(message["content"]) for message in body["messages"]) // 4 + 20

    def chat(self, body):
        reply = super().chat(body) | {"system_fingerprint": "fp_ollama"}
        reply["usage"]["prompt_tokens"] = self.cuts_to if self.length(body) > self.context else self.length(body)
        return reply


class Ollama(OllamaBehindProxy):
    """With its own endpoints too, as in ollama/ollama's api/types.go."""

    def get(self, path):
        own = {"/api/version": {"version": "0.33.3"}, "/api/ps": {"models": [{"context_length": self.context}]}}
        return own.get(path) or super().get(path)

    def post(self, path, body):
        if path != "/api/chat":
            return super().post(path, body)
        assert body["stream"] is False
        self.asked.append(body)
        if body.get("truncate") is False and self.length(body) > self.context:
            said = f"request ({self.length(body)} tokens) exceeds the available context size ({self.context} tokens)"
            raise Refusal(400, {"error": f"{said}, try increasing it"})
        reply = self.chat(body | body["options"] | {"max_tokens": body["options"]["num_predict"]})
        self.paid.append((body, reply))
        (choice,), usage = reply["choices"], reply["usage"]
        return {
            "model": body["model"],
            "message": {"content": choice["message"]["content"] or "", "thinking": choice["message"].get("reasoning")},
            "done": True,
            "done_reason": choice["finish_reason"],
            "prompt_eval_count": usage["prompt_tokens"],
            "eval_count": usage["completion_tokens"],
        }


def unlisted(server):
    """As behind a proxy, which has another address and lists no models."""
    server.listing, server.address = None, Plain.address
    return server


@contextmanager
def mocked(server):
    """The value for --base-url. Every request goes to the server in this process, whatever its address."""

    def handle_request(transport, request):
        status, headers, body = server.respond(request.method, str(request.url), request.headers, request.read())
        named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
        return httpx2.Response(status, headers=named, content=json.dumps(body))

    key = {server.key_variable: os.environ.get(server.key_variable, "a-key-1")} if server.key_variable else {}
    with (
        mock.patch.object(httpx2.HTTPTransport, "handle_request", handle_request),
        # Loading the certificates takes longer than a test.
        mock.patch("httpcore2.default_ssl_context", return_value=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)),
        mock.patch.dict(os.environ, key),
    ):
        yield server.address


class Roomy(ThreadingHTTPServer):
    request_queue_size = 1024


@contextmanager
def running(server):
    """The value for --base-url of the server on loopback."""

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            try:
                status, headers, body = server.respond(self.command, self.path, self.headers, self.body())
                self.reply(status, json.dumps(body).encode(), **headers)
            except ConnectionError:
                self.close_connection = True

        def do_GET(self):
            self.do_POST()

    with Roomy(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}/v1"
        finally:
            http.shutdown()
