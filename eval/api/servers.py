"""What each type of server calls the fields of a request, and which it would ignore without a word.

What a server refuses, and what a model can do, need not be known here: `negotiation.py` learns that from the server.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

Fields = dict[str, Any]

SAMPLING = ("temperature", "top_p", "seed", "top_k", "repetition_penalty")
"""The settings that a request carries, by default each in a field of its own name."""
LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# Claude models without adaptive thinking need a budget also for `on`. This one leaves room for an answer.
CLAUDE_BUDGET = 3072
# More tokens than any text has. Newer llama.cpp refuses -1 for "all", and every release reserves memory for the window.
PENALTY_WINDOW = 2**20


def _effort(on: bool, budget: int | None) -> Fields:
    return {"reasoning_effort": "medium" if on else "none"}


def _template(on: bool, budget: int | None, budget_field: str | None = None) -> Fields:
    # DeepSeek's and Granite's templates call it `thinking`.
    switches: Fields = {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}
    return switches | ({budget_field: budget} if budget and budget_field else {})


def _claude(on: bool, budget: int | None) -> Fields:
    return {"thinking": {"type": "enabled", "budget_tokens": budget or CLAUDE_BUDGET} if on else {"type": "disabled"}}


def _gemini(on: bool, budget: int | None) -> Fields:
    if budget:
        return {"extra_body": {"google": {"thinking_config": {"thinking_budget": budget}}}}
    return _effort(on, budget)


def _router(on: bool, budget: int | None) -> Fields:
    return {"reasoning": {"max_tokens": budget} if budget else {"enabled": on}}


def _any(on: bool, budget: int | None) -> Fields:
    """Every common field. A server ignores or refuses those that it doesn't know."""
    return (
        _effort(on, budget)
        | _router(on, budget)
        | _claude(on, budget)
        | _template(on, budget, "thinking_token_budget")
        | _template(on, budget, "thinking_budget_tokens")
    )


SWITCH_FIELDS = (*_any(True, 1), *_gemini(True, 1), "think")


@dataclass(frozen=True)
class ServerType:
    name: str
    switches: Callable[[bool, int | None], Fields]
    """The fields that switch reasoning on or off, and that give it a budget if the server has a field for one."""
    renames: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The fields that carry a setting, where they don't have its name. A setting with none can't be sent."""
    neutral: Fields = field(default_factory=dict)
    """Turns off the further samplers, which a local run lacks and a model's or server's defaults may turn on."""
    packed: Callable[[Fields], Fields] = dict
    """From the usual fields to those that have their effect here."""
    key_variable: str | None = None
    """Only a hosted provider has one."""
    honours_switches: bool = False
    """Whether accepting a switch means applying it. Elsewhere only a reply can show that."""
    hides_reasoning: bool = False
    """Whether a reply's text never holds the reasoning."""
    max_temperature: float = float("inf")
    """A higher one is lowered to this without a word."""
    is_guessed: bool = False
    """Whether the server has not said what it is."""

    def fields_for(self, setting: str) -> tuple[str, ...]:
        return self.renames.get(setting, (setting,))


def _top_k_off_as_minus_one(fields: Fields) -> Fields:
    return fields | ({"top_k": -1} if fields.get("top_k") == 0 else {})


def _one_of_temperature_and_top_p(fields: Fields) -> Fields:
    """Claude 4 takes only one of the two, so one that changes nothing is left out."""
    idle = next((name for name in ("top_p", "temperature") if fields.get(name) == 1), None)
    return {name: value for name, value in fields.items() if name != idle}


def _penalty_on_whole_text(fields: Fields) -> Fields:
    """By default, llama.cpp and Ollama penalise only the last 64 tokens."""
    return fields | ({"repeat_last_n": PENALTY_WINDOW} if fields.get("repeat_penalty", 1) != 1 else {})


def _in_generation_config(fields: Fields) -> Fields:
    """`transformers serve` takes only OpenAI's fields, and samples only if told to, whatever the temperature."""
    outer = {name: value for name, value in fields.items() if name in ("temperature", "top_p", "seed")}
    inner = {name: value for name, value in fields.items() if name not in outer}
    return outer | {"generation_config": json.dumps({"do_sample": bool(fields.get("temperature"))} | inner)}


_NO_FILTERS: dict[str, tuple[str, ...]] = {"top_k": (), "repetition_penalty": ()}
_REPEAT_PENALTY = {"repetition_penalty": ("repeat_penalty",)}
_NEUTRAL = {"min_p": 0, "presence_penalty": 0, "frequency_penalty": 0}
_LLAMA_CPP_NEUTRAL = _NEUTRAL | {
    "typical_p": 1,
    "top_n_sigma": -1,
    "dry_multiplier": 0,
    "xtc_probability": 0,
    "dynatemp_range": 0,
    "mirostat": 0,
    # A local run applies the temperature before top-k and top-p, and llama.cpp by default after them.
    "samplers": ["penalties", "dry", "temperature", "top_n_sigma", "top_k", "typ_p", "top_p", "min_p", "xtc"],
}
_TRANSFORMERS_NEUTRAL = {"min_p": None, "typical_p": 1.0, "no_repeat_ngram_size": 0, "num_beams": 1}

OPENAI = ServerType(
    "OpenAI", _effort, _NO_FILTERS, key_variable="OPENAI_API_KEY", honours_switches=True, hides_reasoning=True
)
ANTHROPIC = ServerType(
    "Anthropic",
    _claude,
    _NO_FILTERS | {"seed": ()},
    packed=_one_of_temperature_and_top_p,
    key_variable="ANTHROPIC_API_KEY",
    honours_switches=True,
    hides_reasoning=True,
    max_temperature=1,
)
GEMINI = ServerType("Gemini", _gemini, _NO_FILTERS, key_variable="GEMINI_API_KEY", honours_switches=True)
OPENROUTER = ServerType("OpenRouter", _router, key_variable="OPENROUTER_API_KEY")
VLLM = ServerType(
    "vLLM", lambda on, n: _template(on, n, "thinking_token_budget"), neutral=_NEUTRAL, packed=_top_k_off_as_minus_one
)
SGLANG = ServerType("SGLang", _template, neutral=_NEUTRAL, packed=_top_k_off_as_minus_one)
LLAMA_CPP = ServerType(
    "llama.cpp",
    lambda on, n: _template(on, n, "thinking_budget_tokens"),
    _REPEAT_PENALTY,
    _LLAMA_CPP_NEUTRAL,
    _penalty_on_whole_text,
)
OLLAMA = ServerType("Ollama", _effort, _NO_FILTERS)
OLLAMA_NATIVE = ServerType("Ollama", lambda on, n: {"think": on}, _REPEAT_PENALTY, _NEUTRAL, _penalty_on_whole_text)
TRANSFORMERS = ServerType("transformers serve", _template, neutral=_TRANSFORMERS_NEUTRAL, packed=_in_generation_config)
UNKNOWN = ServerType(
    "The server", _any, {"repetition_penalty": ("repetition_penalty", "repeat_penalty")}, {"min_p": 0}, is_guessed=True
)

HOSTS = {
    r"(\w+\.)?api\.openai\.com": OPENAI,
    r"api\.anthropic\.com": ANTHROPIC,
    r"generativelanguage\.googleapis\.com": GEMINI,
    r"(\w+\.)?openrouter\.ai": OPENROUTER,
}
OWNERS = {"vllm": VLLM, "sglang": SGLANG, "llamacpp": LLAMA_CPP, "library": OLLAMA, "google": GEMINI}
FAMILIES = {r"gpt-\d|o\d(-|$)": OPENAI, r"claude-": ANTHROPIC, r"(models/)?gemini-": GEMINI}


def by_host(host: str) -> ServerType | None:
    return next((server for pattern, server in HOSTS.items() if re.fullmatch(pattern, host)), None)


def by_listing(models: list[Fields], asked: str) -> ServerType | None:
    """From the entries of `GET /models`."""
    for model in sorted(models, key=lambda model: model.get("id") != asked):
        owned = OWNERS.get(str(model.get("owned_by")))
        if isinstance(model.get("status"), dict) and owned is not LLAMA_CPP:
            return TRANSFORMERS
        if isinstance(parameters := model.get("supported_parameters"), list):
            return replace(OPENROUTER, honours_switches=model.get("id") == asked and "reasoning" in parameters)
        # Google also owns models that others serve.
        if owned and (owned is not GEMINI or str(model.get("id")).startswith("models/")):
            return owned
    return None


def by_reply(completion: Fields) -> ServerType | None:
    """For a server whose list of models says nothing, as behind a proxy."""
    fingerprint = str(completion.get("system_fingerprint"))
    if fingerprint == "fp_ollama":
        return OLLAMA
    if fingerprint.startswith("vllm-"):
        return VLLM
    return LLAMA_CPP if "timings" in completion else None


def by_family(model: str) -> ServerType:
    """For a server that says nothing of itself, the model's maker suggests which fields to try first."""
    for pattern, server in FAMILIES.items():
        if re.match(pattern, model):
            return replace(server, name=UNKNOWN.name, honours_switches=False, is_guessed=True)
    return UNKNOWN
