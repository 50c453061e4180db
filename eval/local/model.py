"""What all kinds of transformers model share as respondents."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from epistemic_modality.core.errors import UserError
from epistemic_modality.core.schema.methods import Ability
from epistemic_modality.core.schema.settings import Options, Settings
from epistemic_modality.eval.local import thinking
from epistemic_modality.eval.local.chat_template import ReasoningSupport
from epistemic_modality.eval.local.loading.checkpoints import Checkpoint, quantisation
from epistemic_modality.eval.local.loading.device_map import devices_of, offloaded
from epistemic_modality.eval.local.prompting import PromptBuilder
from epistemic_modality.eval.respondent import Likelihoods, Reply, ToContinue, ToScore

log = logging.getLogger(__name__)


class LocalModel:
    """A subclass says how its kind of model writes and scores."""

    lacks: ClassVar[Mapping[Ability, str]] = {}

    def __init__(self, checkpoint: Checkpoint, token_budget: int | None = None, no_chat_template: bool = False) -> None:
        self.checkpoint, self.token_budget = checkpoint, token_budget
        self.prompts = PromptBuilder(
            checkpoint.tokenizer, no_chat_template=no_chat_template, model_type=checkpoint.config.model_type
        )
        self.chat = self.prompts.chat
        self.identity = checkpoint.identity | {"chat_template_digest": self.chat and self.chat.digest}
        self.parameters: int | None = checkpoint.parameters
        self.cannot = self.lacks
        self.observed: dict[str, Any] = {}

    def settle(self, asked: Settings, options: Options, earlier: Settings | None) -> Settings:
        settings = thinking.with_thinking(asked, options, earlier, self.chat, self.checkpoint.context_length)
        return replace(settings, adjustments="; ".join(self._adjustments(settings)) or None)

    def prepare(self, settings: Settings, observed: Mapping[str, Any]) -> None:
        prompts = self._prompts(settings)
        if "devices" in self.observed:
            return
        log.info("Loading %s: %s.", settings.model, "; ".join(self._described(settings, prompts)))
        devices = devices_of(self.checkpoint.load_model())
        log.info("It runs in %s on %s.", settings.dtype, ", ".join(devices))
        if slow := offloaded(devices):
            log.warning(
                "Part of the model is offloaded to %s, which makes a run many times slower. Try --dtype bfloat16, or "
                "give each process more GPUs with a lower `accelerate launch --num_processes`.",
                " and ".join(slow),
            )
        kind = self.checkpoint.kind.name.lower()
        self.observed = {"model_kind": kind, "devices": " ".join(devices), "system_as": prompts.system_as}
        if not settings.method_info.scored:
            self.observed["opens_reasoning"] = prompts.opens_reasoning
        with self._evaluating() as model:
            self._require_kind(model)

    def reply(self, requests: Iterable[ToContinue], settings: Settings) -> Iterator[tuple[ToContinue, Reply]]:
        with self._evaluating() as model:
            for request, reply in self._reply(model, self._prompts(settings), requests, settings):
                yield request, replace(reply, columns={**reply.columns, "observed": self.observed})

    def score(self, requests: Sequence[ToScore], settings: Settings) -> Iterator[tuple[ToScore, Likelihoods]]:
        with self._evaluating() as model:
            for request, scored in self._score(model, self._prompts(settings), requests):
                yield request, replace(scored, columns={"observed": self.observed})

    def _reply(
        self, model: Any, prompts: PromptBuilder, requests: Iterable[ToContinue], settings: Settings
    ) -> Iterator[tuple[ToContinue, Reply]]:
        raise NotImplementedError

    def _score(
        self, model: Any, prompts: PromptBuilder, requests: Sequence[ToScore]
    ) -> Iterator[tuple[ToScore, Likelihoods]]:
        raise NotImplementedError

    def _require_kind(self, model: Any) -> None:
        """Refuses a model that is not what its config says."""

    def _adjustments(self, settings: Settings) -> Iterator[str]:
        """Those of the model. `eval/adjustments.py` says what they are for."""
        if settings.dtype in ("bfloat16", "float16"):
            yield "float32 logits and attention scores"

    def _prompts(self, settings: Settings) -> PromptBuilder:
        reasons = None if settings.thinking is None else settings.thinking != "off"
        if (settings.system, reasons) != (self.prompts.system, self.prompts.reasons):
            self.prompts = replace(self.prompts, system=settings.system, reasons=reasons)
        return self.prompts

    def _described(self, settings: Settings, prompts: PromptBuilder) -> Iterator[str]:
        yield f"{self.checkpoint.kind.described} of {self.parameters:,} parameters"
        if settings.base_model:
            yield f"an adapter on {settings.base_model.partition('@')[0]}"
        if method := quantisation(self.checkpoint.config):
            yield f"quantised by {method}"
        if not settings.method_info.prompted:
            yield "scores plain text, so any chat template and reasoning go unused"
            return
        if self.chat:
            yield "with its chat template"
        elif settings.no_chat_template:
            yield "prompts are plain text, as --no-chat-template asks"
        else:
            yield "it has no chat template, so prompts are plain text"
        if prompts.system_as in ("user", "text"):
            yield "the system text goes before the prompt"
        reasoning = self.chat.reasoning if self.chat else ReasoningSupport.NONE
        if reasoning is ReasoningSupport.ALWAYS and not settings.method_info.scored:
            yield "its reasoning can't be turned off"
        if settings.thinking_budget:
            yield f"reasoning for up to {settings.thinking_budget:,} tokens"
        elif prompts.reasons:
            yield f"reasoning on, within {settings.max_new_tokens:,} tokens a reply"
        elif settings.thinking:
            yield "reasoning off"
        else:
            yield "no reasoning" if reasoning is ReasoningSupport.NONE else "reasoning left to the template"

    def _stop_tokens(self) -> set[int]:
        ends = self.checkpoint.generation_config.eos_token_id
        return {*(ends if isinstance(ends, list) else [ends]), self.checkpoint.tokenizer.eos_token_id}

    def _require_room(self, item_id: str, prompt: int, reply: int = 0, context: int | None = None) -> None:
        if (context := context or self.checkpoint.context_length) and prompt + reply > context:
            with_reply = f", with up to {reply} for the reply," if reply else ""
            raise UserError(
                f"The prompt of {item_id} has {prompt} tokens. That{with_reply} does not fit this model's context of "
                f"{context}. Lower --max-new-tokens or --shots, shorten the item, or choose a shorter --style or "
                "another model."
            )

    def _require_distinct(self, request: ToScore, tokens: Sequence[Sequence[int]]) -> None:
        """Options with the same tokens would tie whatever the model knows, and an unknown token is not the word."""
        unknown = self.checkpoint.tokenizer.unk_token_id
        if len({list(ids).count(unknown) for ids in tokens}) > 1 or len(set(map(tuple, tokens))) < len(tokens):
            raise UserError(
                f"This model's tokenizer can't tell the options of {request.item_id} apart: it gives two of them the "
                f"same tokens, or does not know their characters. They are {list(request.texts)!r:.200}. Choose a "
                "model that knows their language and spelling."
            )

    @contextmanager
    def _evaluating(self) -> Iterator[Any]:
        """A model that is being trained is left in the mode that it was in."""
        model = self.checkpoint.load_model()
        training = [module for module in model.modules() if module.training]
        model.eval()
        try:
            yield model
        finally:
            for module in training:
                module.training = True
