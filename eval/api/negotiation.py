"""How a run's requests change after a server's refusal or reply, and when the run stops instead.

A refused request costs nothing, so the first one tries what the run wants, whatever the model is called. A default that
can't be had gives way, and the run records what applied. What the user asked for never gives way.
"""

import json
import re
from dataclasses import replace

from epistemic_modality.core.errors import UserError
from epistemic_modality.core.schema.settings import MAX_NEW_TOKENS
from epistemic_modality.eval.api.completions import Completion
from epistemic_modality.eval.api.request_builder import FILTERS, RequestBuilder, is_chosen
from epistemic_modality.eval.api.servers import LIMIT_FIELDS, Fields

FILTER_FIELDS = ("repeat_penalty", "repetition_penalty", "top_k")
# Where an error names several fields, the one that matters least goes.
LEAST_FIRST = ("seed", *FILTER_FIELDS, "top_p", "temperature", "generation_config")
# Other switches for a value of `thinking`, each tried only if an error has its word.
SUGGESTIONS: dict[str | None, dict[str, Fields]] = {
    "off": {"minimal": {"reasoning_effort": "minimal"}, "between_tools": {"thinking": {"type": "between_tools"}}},
    "on": {"adaptive": {"thinking": {"type": "adaptive"}}},
}

_UNSUPPORTED = re.compile(r"support|unknown|unrecogni|unexpected|not (?:permitted|allowed)|deprecated|instead", re.I)
_OUT_OF_RANGE = re.compile(r"must be|range|between|less than|greater than|m(?:ax|in)imum", re.IGNORECASE)
_ALWAYS_REASONS = re.compile(
    r"does not support 'none' with this model|disabled\W* is not supported for this model|mandatory|only works in think"
)
_NO_SYSTEM = re.compile(r"\bsystem\b|developer instruction|roles must alternate", re.IGNORECASE)
_NO_TEMPLATE = re.compile(r"must provide a chat template|chat.template is not set|not a chat model", re.IGNORECASE)
_NO_TEMPLATE_VARIABLES = re.compile(r"chat_template is not supported|not supported by `MistralCommon")


def after_refusal(builder: RequestBuilder, message: str) -> RequestBuilder | None:
    """Without what the error names, if that is ours to change. Requests that stay the same are not worth sending."""
    named = named_in(message, builder.sent)
    amended = (
        _after_field_refusal(builder, message, named - builder.extra.keys())
        or after_template_refusal(builder, message)
        or _after_switch_refusal(builder, message, named)
    )
    if not amended and not named and builder.server.is_guessed:
        # A server that does not say what is wrong gets OpenAI's fields alone.
        unasked = [] if builder.flags.thinking else builder.switches
        amended = builder.without(*builder.neutral, *FILTER_FIELDS, *unasked)
    if amended and (amended.sent, amended.system_as) != (builder.sent, builder.system_as):
        return amended
    return None


def named_in(message: str, fields: Fields) -> set[str]:
    return {name for name in fields if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", message, re.IGNORECASE)}


def require_extra_taken(builder: RequestBuilder, message: str, said: str) -> None:
    """Stops a run whose own --extra-body is refused, since every request would be."""
    if refused := sorted(named_in(message, builder.sent) & builder.extra.keys()):
        raise UserError(
            f"{builder.server.name} refuses `{refused[0]}`, which --extra-body gives. {said} "
            "Change that field, or leave it out."
        )


def _after_field_refusal(builder: RequestBuilder, message: str, named: set[str]) -> RequestBuilder | None:
    if "both" in message and builder.sent.get("temperature") == 1 and builder.sent.get("top_p", 1) != 1:
        named = named - {"top_p"}
    for name in filter(named.__contains__, (*builder.neutral, *LEAST_FIRST)):
        if _OUT_OF_RANGE.search(message) and not _UNSUPPORTED.search(message):
            return replace(builder, refused=builder.refused | {(name, json.dumps(builder.sent[name]))})
        # Many models refuse these two only while they reason.
        if name in ("temperature", "top_p") and (insisting := replace(builder, insists=True)).sent != builder.sent:
            return insisting
        return builder.without(name)
    if _UNSUPPORTED.search(message) and (limits := named.intersection(LIMIT_FIELDS)):
        return builder.without(*limits)
    return None


def after_template_refusal(builder: RequestBuilder, message: str) -> RequestBuilder | None:
    if builder.system_as != "text" and _NO_TEMPLATE.search(message):
        return replace(builder, system_as="text")
    if _NO_TEMPLATE_VARIABLES.search(message) and (amended := builder.without("chat_template_kwargs")) != builder:
        return amended
    if builder.settings.system and builder.system_as == "system" and _NO_SYSTEM.search(message):
        return replace(builder, system_as="user")
    return None


def _after_switch_refusal(builder: RequestBuilder, message: str, named: set[str]) -> RequestBuilder | None:
    ours = [name for name in builder.switches if name in builder.sent and builder.earlier_switches is None]
    if not named and re.search("think|reason|budget|effort", message, re.IGNORECASE):
        named = set(ours[-1:])
    if not (switch := next(filter(named.__contains__, ours), None)):
        return None
    for word, fields in SUGGESTIONS.get(builder.settings.thinking, {}).items():
        if word in message and switch in fields and fields[switch] != builder.switches[switch]:
            return replace(builder, suggested=builder.suggested | fields)
    always_reasons = not builder.is_on and bool(_ALWAYS_REASONS.search(message))
    return replace(builder.without(switch), reasons=builder.reasons or always_reasons)


def after_reply(builder: RequestBuilder, completion: Completion, is_first: bool) -> RequestBuilder:
    """With reasoning off if the model turns out to reason and that is untried, and else with room for it."""
    if completion.refused:
        return builder
    shows_in_count = completion.has_unseen_tokens and (builder.server.hides_reasoning or builder.is_on)
    reasoned = completion.reasoned or shows_in_count
    if builder.is_on and not reasoned and not builder.expects_reasoning:
        raise cannot_think(builder, "The first reply shows no reasoning.")
    # A provider that honours a budget may still let a reply pass it now and then.
    if (budget := builder.settings.thinking_budget) and reasoned and (is_first or not builder.server.honours_switches):
        has_answer = bool(completion.text.strip()) or not completion.cut_off
        # Closing the reasoning takes a server a few tokens more.
        if not has_answer or (completion.reasoning_tokens or 0) > budget + MAX_NEW_TOKENS:
            raise cannot_think(builder, "The model reasoned past the budget.")
    if not reasoned and not (is_first and completion.may_be_reasoning):
        return builder
    if is_first and (insisting := replace(builder, insists=True)).sent != builder.sent:
        return insisting
    return replace(builder, reasons=True) if reasoned else replace(builder, is_roomy=True)


def require_as_asked(builder: RequestBuilder, said: str = "") -> None:
    """Stops a run whose requests would not carry out the user's flags. `said` is the server's last error."""
    flags = builder.flags
    if flags.thinking == "off" and builder.expects_reasoning:
        raise cannot_think(builder, f"The model reasons all the same. {said}".strip())
    if builder.settings.thinking_budget not in (None, builder.budget):
        raise cannot_think(builder, said or "No field for a budget can be sent.")
    # A self-hosted model may reason without a switch, and asking it costs nothing.
    if builder.is_on and builder.server.key_variable and not builder.switches:
        raise cannot_think(builder, f"It takes no field that switches reasoning on. {said}".strip())
    for setting in ("temperature", "top_p", *FILTERS):
        if setting in builder.applied and is_chosen(setting, builder.settings, flags):
            value, applied = getattr(flags, setting), builder.applied[setting]
            # The providers' own default for these two is 1.
            if applied is None and value == 1 and builder.server.key_variable and setting not in FILTERS:
                continue
            flag = f"--{setting.replace('_', '-')}"
            cause = said or ("It can't be sent." if applied is None else f"The value would be {applied:g}.")
            raise UserError(
                f"{builder.server.name} does not apply {flag} {value:g} to this model. {cause} "
                f"Give another value, or leave {flag} out, and the run records what applies."
            )


def cannot_think(builder: RequestBuilder, cause: str) -> UserError:
    asked = builder.flags.thinking
    if asked == "off":
        remedy = "Leave --thinking out, and the run records that it reasons. --extra-body can lower its effort."
    elif asked == "on":
        remedy = (
            "Leave --thinking out, and give any field that makes this model reason in --extra-body. "
            "The run then records the reasoning that replies show."
        )
    else:
        remedy = "Give --thinking on, which has no budget" + (", or another budget." if builder.budget else ".")
    if asked != "off" and builder.server.key_variable == "ANTHROPIC_API_KEY":
        remedy += " `export --to anthropic` uses Anthropic's own API, which has adaptive thinking."
    return UserError(f"{builder.server.name} does not apply --thinking {asked} to this model. {cause} {remedy}")
