"""A model behind an OpenAI-compatible server."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from epistemic_modality.core.errors import UserError, printable
from epistemic_modality.core.schema.methods import Ability
from epistemic_modality.core.schema.settings import Options, Settings
from epistemic_modality.eval.api import negotiation, ollama, servers
from epistemic_modality.eval.api.client import Client
from epistemic_modality.eval.api.completions import (
    Completion,
    Usage,
    completion_in,
    first_choice,
    inside,
    model_of,
    read_completion,
)
from epistemic_modality.eval.api.concurrency import map_unordered
from epistemic_modality.eval.api.endpoint import Endpoint
from epistemic_modality.eval.api.errors import FatalError, RequestFailed, ServerError
from epistemic_modality.eval.api.extra_body import recorded_extra_body
from epistemic_modality.eval.api.request_builder import RequestBuilder, settled
from epistemic_modality.eval.api.scoring.scorers import scorer_for
from epistemic_modality.eval.api.secrets import Secrets
from epistemic_modality.eval.api.servers import Fields, ServerType
from epistemic_modality.eval.api.truncation import LONGER_OLLAMA_CONTEXT, require_whole_prompt
from epistemic_modality.eval.api.warnings import warnings_for
from epistemic_modality.eval.reasoning import began_in_reasoning
from epistemic_modality.eval.respondent import Likelihoods, Reply, ToContinue, ToScore

log = logging.getLogger(__name__)


class ServedModel:
    parameters: int | None = None
    cannot: Mapping[Ability, str] = {}
    """Only the server can tell, and a finished run needs none. So it is `score` that refuses."""

    def __init__(self, name: str, options: Options) -> None:
        self.endpoint = Endpoint.of(options.base_url or "", options.api_key_env)
        extra = recorded_extra_body(options.extra_body)
        self.identity: dict[str, Any] = {"model": name, "base_url": self.endpoint.recorded, "extra_body": extra}
        self._secrets = Secrets.of(self.endpoint, options)
        self.client = Client(self.endpoint, self._secrets, options.concurrency)
        self.options = options
        self._lock = threading.Lock()
        self._builder: RequestBuilder
        self._planned: list[Settings] = []
        """Those of each config of the command, so that a flag for the last is checked before the first is paid for."""
        self._loaded: str | None = None
        """The one model that llama.cpp has. Its older releases repeat whatever name they were asked for."""
        self._served: str | None = None
        self._opens_reasoning = False
        """Whether a reply has shown that the chat template starts it inside a reasoning block."""
        self._has_answers = False
        self._is_prepared = False
        self._said: set[str] = set()

    def settle(self, asked: Settings, options: Options, earlier: Settings | None) -> Settings:
        self._planned.append(settled(asked, options, earlier))
        return self._planned[-1]

    def prepare(self, settings: Settings, observed: Mapping[str, Any]) -> None:
        if not self._is_prepared:
            builder = RequestBuilder(self._server_type(settings.model), settings, self.options).resumed(observed)
            if settings.no_chat_template:
                builder = replace(builder, system_as="text")
            self._builder = self._on_own_endpoint(builder)
        self._builder = replace(self._builder, settings=settings).resumed(observed)
        if observed.get("served_model"):
            self._served = self._secrets.hidden_in(observed["served_model"], public=settings.model)
        self._opens_reasoning |= bool(observed.get("opens_reasoning"))
        self._is_prepared, self._has_answers = True, False
        asked, earlier = self.options.thinking, observed.get("thinking", self.options.thinking)
        if asked and earlier != asked:
            raise UserError(
                f"The server did not apply --thinking {asked} to this run's earlier answers, which record "
                f"{earlier or 'no reasoning'}. They are kept, but the run can't go on. Choose another --name."
            )
        self._require_as_asked(self._builder)

    def _server_type(self, model: str) -> ServerType:
        provider = self.endpoint.provider
        if provider and not (self.endpoint.authorization or self.endpoint.query):
            raise UserError(f"{provider.name} needs a key. {self.endpoint.key_advice}")
        # OpenRouter's list says which of its models can reason.
        if provider and provider is not servers.OPENROUTER:
            return provider
        listed = self.client.get(f"{self.client.url}/models").get("data")
        models = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
        server = servers.by_listing(models, model) or provider or servers.by_family(model)
        if server is servers.LLAMA_CPP and len(models) == 1:
            self._loaded = str(models[0].get("id"))
        return server

    def _on_own_endpoint(self, builder: RequestBuilder) -> RequestBuilder:
        """Ollama's, unless `--extra-body` or the run's earlier answers were made for its compatible one."""
        if builder.server is not servers.OLLAMA or builder.extra or builder.settings.method_info.scored:
            return builder
        if builder.settings.top_k is None or "reasoning_effort" in (builder.earlier_switches or {}):
            return builder
        if builder.earlier_sent is not None and "repeat_penalty" not in builder.earlier_sent:
            return builder
        is_reachable = self.client.get(f"{self.client.root}/api/version")
        return replace(builder, server=servers.OLLAMA_NATIVE) if is_reachable else builder

    def _require_as_asked(self, builder: RequestBuilder, said: str = "") -> None:
        if builder.settings.method_info.scored:
            return
        negotiation.require_as_asked(builder, said)
        for settings in self._planned:
            negotiation.require_as_asked(replace(builder, settings=settings, earlier_sent=None), said)

    def reply(self, requests: Iterable[ToContinue], settings: Settings) -> Iterator[tuple[ToContinue, Reply]]:
        shutdown, most = self.client.shutdown, self.options.concurrency
        with self._explained():
            results = map_unordered(self._ask, requests, shutdown, most, first_alone=not self._has_answers)
            for request, completion in results:
                builder = self._builder
                observed = builder.observed() | self._served_model()
                for warning in warnings_for(builder):
                    self._say(warning)
                self._say(f"Each request has the fields {observed['sent']}.", log.info)
                if self._opens_reasoning:
                    observed["opens_reasoning"] = True
                columns = completion.columns(builder.budget) | {"observed": observed}
                yield request, Reply(completion.text, completion.cut_off, columns)

    def score(self, requests: Sequence[ToScore], settings: Settings) -> Iterator[tuple[ToScore, Likelihoods]]:
        with self._explained():
            scorer = scorer_for(self.client, self._builder, requests[0], self._check_reply)
            results = map_unordered(scorer.score, requests, self.client.shutdown, scorer.at_once, first_alone=True)
            for request, scored in results:
                if None in scored.logprobs:
                    self._say("The server gives only its likeliest tokens. Options outside them get no probability.")
                observed = scorer.observed() | self._served_model()
                yield request, replace(scored, columns={**scored.columns, "observed": observed})

    def _ask(self, request: ToContinue) -> Completion:
        """Asks until the reply was made with the fields that the run has come to. Its usage counts every try."""
        spent = Usage()
        while True:
            builder, reply, completion = self._until_accepted(request)
            spent += completion.usage
            with self._lock:
                if self._learn_from_reply(builder, reply, completion):
                    break
        text = self._secrets.hidden_in(completion.text, public=request.context.text)
        reasoning = completion.reasoning and self._secrets.hidden_in(completion.reasoning, public=request.context.text)
        return replace(completion, text=text, reasoning=reasoning, usage=spent)

    def _until_accepted(self, request: ToContinue) -> tuple[RequestBuilder, Fields, Completion]:
        builder = self._builder
        while True:
            try:
                reply = self._post(builder, builder.body(request))
                return builder, reply, self._read(reply, builder)
            except ServerError as error:
                if stated := completion_in(error):
                    return builder, {}, stated
                if error.is_too_long and builder.server.name == servers.OLLAMA.name:
                    raise UserError(f"A prompt is too long for Ollama. {error} {LONGER_OLLAMA_CONTEXT}") from error
                # Once answers are in, a change would mix two conditions.
                if error.remedy or not error.is_refusal or self._has_answers:
                    raise
                if not (amended := negotiation.after_refusal(builder, error.message)):
                    negotiation.require_extra_taken(builder, error.message, str(error))
                    raise
                self._require_as_asked(amended, str(error))
                log.info("The server refused a field, so the requests change. %s", error)
                builder = amended

    def _post(self, builder: RequestBuilder, body: Fields) -> Fields:
        if builder.server is servers.OLLAMA_NATIVE:
            native = self.client.post(f"{self.client.root}/api/chat", ollama.native_request(body))
            reply = ollama.as_chat_completion(native)
        else:
            reply = self.client.post(self.client.url + builder.path, body)
        self._check_reply(body, reply)
        return reply

    def _read(self, reply: Fields, builder: RequestBuilder) -> Completion:
        completion = read_completion(reply)
        content = inside(first_choice(reply), "message").get("content")
        if isinstance(content, str) and began_in_reasoning(content):
            self._opens_reasoning = True
        is_unmarked = completion.cut_off and completion.reasoning is None and not completion.reasoning_tokens
        is_expected = (builder.reasons or builder.is_on) and not builder.server.hides_reasoning
        if is_unmarked and completion.text and (self._opens_reasoning or is_expected):
            return completion.as_reasoning()
        return completion

    def _learn_from_reply(self, used: RequestBuilder, reply: Fields, completion: Completion) -> bool:
        """Whether the reply is kept. It is not if the run's requests now differ from its own in a way that matters."""
        # Until there is an answer, a request goes alone, so what it has learnt holds for the run.
        builder = self._builder if self._has_answers else used
        is_first = not self._has_answers and builder.earlier_switches is None
        if not self._has_answers and builder.server.is_guessed and (server := servers.by_reply(reply)):
            builder = self._on_own_endpoint(replace(builder, server=server))
        if builder.server is used.server or builder.sent == used.sent:
            builder = negotiation.after_reply(builder, completion, is_first)
        if builder is not self._builder:
            self._require_as_asked(builder)
            self._builder = builder
        has_moved = builder.server is servers.OLLAMA_NATIVE and used.server is not servers.OLLAMA_NATIVE
        is_same = _without_limit(builder.sent) == _without_limit(used.sent) and not has_moved
        is_kept = is_same and not (completion.cut_off and builder.room > used.room)
        self._has_answers |= is_kept
        return is_kept

    def _check_reply(self, body: Fields, reply: Fields) -> None:
        server = self._builder.server
        if server.is_guessed:
            server = servers.by_reply(reply) or server
        require_whole_prompt(self.client, server, body, Usage.of(reply).input_tokens)
        self._require_same_model(model_of(reply))

    def _require_same_model(self, reported: str | None) -> None:
        asked = self.identity["model"]
        if not (model := self._loaded if self._loaded and reported in (asked, None) else reported):
            return
        model = self._secrets.hidden_in(model, public=asked)
        with self._lock:
            self._served = self._served or model
        if model != self._served:
            raise UserError(
                f"The server now answers as {printable(model)}, but this run has answers by {printable(self._served)}. "
                "Those are kept. Serve that model again, or choose another --name."
            )
        if model != asked:
            self._say(f"The server answers as {model}, which the run records as `served_model`.")

    def _served_model(self) -> Fields:
        return {"served_model": self._served} if self._served else {}

    def _say(self, message: str, how: Callable[..., None] = log.warning) -> None:
        if message not in self._said:
            self._said.add(message)
            how("%s", printable(message))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (FatalError, RequestFailed) as error:
            remedy = f" {error.remedy}" if isinstance(error, ServerError) and error.remedy else ""
            raise UserError(
                f"The server at {self.endpoint.recorded} fails: {error}{remedy} The same command goes on from here."
            ) from error


def _without_limit(sent: Fields) -> Fields:
    return {name: value for name, value in sent.items() if name not in servers.LIMIT_FIELDS}
