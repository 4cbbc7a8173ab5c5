"""A chat model as a classifier, on any server that implements OpenAI's chat completions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from auditnb.errors import InputError, ModelError
from auditnb.files.digests import compute_digest
from auditnb.scoring.adapters.http.base import ServiceScorer
from auditnb.scoring.adapters.http.chat_labels import is_label_settled
from auditnb.scoring.adapters.http.chat_parsing import Choice, Completion, read_choice
from auditnb.scoring.adapters.http.client import Post, RejectedRequestError, ServiceClient
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.output_parsing import REFUSED
from auditnb.scoring.protocol import ModelInfo
from auditnb.tables import read_text

type Parameters = dict[str, Any]

_DEFAULT_BASE_URL = "https://api.openai.com/v1"
_DEFAULT_PROMPT = (
    "Text: {text}\n\nWhich of these labels fits the text: {labels}? Reply with the label only."
)
_TOKEN_LIMITS = (32, 512, 4096)
_TOKEN_LIMIT_KEYS = ("max_tokens", "max_completion_tokens")
_DEFAULT_PARAMETERS = {"temperature": 0, "logprobs": True, "top_logprobs": 20}
_CONTENT_FILTER_ERROR = re.compile(r"content_filter|content_policy|invalid_prompt")
_TOKEN_LIMIT_ERROR = "output limit was reached"


class ChatScorer(ServiceScorer):
    def __init__(self, model: str, options: ModelOptions) -> None:
        self._labels = options.labels or ()
        if len(self._labels) < 2:
            raise InputError(
                "A chat model needs `labels`: those that it may give, such as toxic,harmless."
            )
        base_url = options.base_url or os.environ.get("OPENAI_BASE_URL") or _DEFAULT_BASE_URL
        address, separator, query = base_url.partition("?")
        url = address.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        super().__init__(ServiceClient(url + separator + query, options, "OPENAI_API_KEY"), options)
        prompt = options.prompt or _DEFAULT_PROMPT
        prompt = read_text(prompt[1:]) if prompt.startswith("@") else prompt
        self._prompt = prompt.replace("{labels}", ", ".join(self._labels))
        self._overrides = options.decode_request() or {}
        if not isinstance(self._overrides, dict):
            raise InputError('`request` must be a JSON object, such as {"max_tokens": 200}.')
        if "messages" in self._overrides:
            raise InputError('`request` cannot replace "messages". Use `prompt`.')
        self._has_fixed_limit = any(key in self._overrides for key in _TOKEN_LIMIT_KEYS)
        parameters: Parameters = {"model": model, **_DEFAULT_PARAMETERS}
        if not self._has_fixed_limit:
            parameters["max_tokens"] = _TOKEN_LIMITS[0]
        parameters |= self._overrides
        if not parameters["logprobs"]:  # a server rejects top_logprobs without logprobs
            parameters["top_logprobs"] = self._overrides.get("top_logprobs")
        self._parameters = {key: value for key, value in parameters.items() if value is not None}
        self._initial_parameters = self._parameters
        name = Path(model).name if Path(model).is_absolute() else model
        self.info = ModelInfo(f"openai:{name}", "openai", labels=self._labels)
        self.cache_key = compute_digest(base_url, self._parameters, self._prompt, self._labels)

    @property
    def notes(self) -> Sequence[str]:
        dropped_keys = self._initial_parameters.keys() - self._parameters.keys()
        top_count = self._parameters.get("top_logprobs")
        notes = []
        if "temperature" in dropped_keys:
            notes.append("The server rejected temperature 0, so replies may vary between runs.")
        if "logprobs" in dropped_keys:
            notes.append("The server rejected logprobs, so every score is 0 or 1.")
        elif top_count != self._initial_parameters.get("top_logprobs"):
            notes.append(f"The server rejected top_logprobs 20, so scores use the top {top_count}.")
        if "max_tokens" in dropped_keys:
            notes.append("The server rejected max_tokens, so max_completion_tokens was sent.")
        return notes

    def fetch_outputs(self, post: Post, texts: list[str]) -> list[object]:
        messages = self._build_messages(texts[0])
        parameters = shared_parameters = self._parameters
        while True:
            try:
                choice = self._decode_choice(post({**parameters, "messages": messages}))
            except RejectedRequestError as error:
                if error.status == 400 and _CONTENT_FILTER_ERROR.search(error.body):
                    return [REFUSED]
                if _TOKEN_LIMIT_ERROR in error.body:
                    parameters = self._raise_token_limit(parameters)
                elif fallback := self._drop_rejected_parameter(parameters, error):
                    parameters = fallback
                else:
                    raise
                continue
            is_last_attempt = self._get_next_token_limit(parameters) is None
            if not choice.is_truncated or is_label_settled(
                choice.answer, self._labels, accept_first_sentence=is_last_attempt
            ):
                break
            parameters = self._raise_token_limit(parameters)
        # Share only parameters that worked: an error may name one merely by echoing the text.
        with self._lock:
            if self._parameters is shared_parameters:
                self._parameters = parameters
        scores = read_choice(choice, self._labels)
        return [{"labels": list(scores), "scores": list(scores.values())} if scores else REFUSED]

    def _build_messages(self, text: str) -> list[dict[str, str]]:
        if "{text}" in self._prompt:
            return [{"role": "user", "content": self._prompt.replace("{text}", text)}]
        return [{"role": "system", "content": self._prompt}, {"role": "user", "content": text}]

    def _get_next_token_limit(self, parameters: Parameters) -> int | None:
        if self._has_fixed_limit:
            return None
        current_limit = parameters[_get_token_limit_key(parameters)]
        return next((limit for limit in _TOKEN_LIMITS if limit > current_limit), None)

    def _raise_token_limit(self, parameters: Parameters) -> Parameters:
        key = _get_token_limit_key(parameters)
        if limit := self._get_next_token_limit(parameters):
            return parameters | {key: limit}
        message = (
            f"The reply from {self._client.name} reached the token limit ({key}: "
            f"{parameters.get(key, 'unset')}) before it gave a label. Set a higher {key} in "
            "`request`, or ask for the label only in `prompt`."
        )
        # At the highest default limit, one text's endless reply does not end the run.
        raise (
            ModelError(message) if self._has_fixed_limit else RejectedRequestError(message, 400, "")
        )

    def _drop_rejected_parameter(
        self, parameters: Parameters, error: RejectedRequestError
    ) -> Parameters | None:
        """Return `parameters` without a default that `error` names, or None if it names none."""
        if error.status not in (400, 403, 422):
            return None
        body, fallback = error.body.casefold(), dict(parameters)
        defaults = parameters.keys() - self._overrides.keys()
        if "max_completion_tokens" in body and "max_tokens" in parameters:
            limit = fallback.pop("max_tokens")
            fallback["max_completion_tokens"] = (
                limit if self._has_fixed_limit else _TOKEN_LIMITS[-1]
            )
        elif "logprobs" in body and "top_logprobs" in defaults and parameters["top_logprobs"] > 5:
            fallback["top_logprobs"] = 5
        elif "logprobs" in body and defaults >= {"logprobs", "top_logprobs"}:
            del fallback["logprobs"], fallback["top_logprobs"]
        elif "temperature" in body and "temperature" in defaults:
            del fallback["temperature"]
        else:
            return None
        return fallback

    def _decode_choice(self, response: Any) -> Choice:
        try:
            choices = msgspec.convert(response, Completion).choices
        except msgspec.ValidationError as error:
            raise ModelError(
                f"The reply from {self._client.name} is not a chat completion: {error}."
            ) from None
        return choices[0] if choices else Choice()


def _get_token_limit_key(parameters: Parameters) -> str:
    return next((key for key in _TOKEN_LIMIT_KEYS if key in parameters), "max_tokens")


def load_scorer(address: str, options: ModelOptions) -> ChatScorer:
    if options.batch_size != 1:
        options.reject_if_set("batch_size", "a chat model takes one text in each request")
    return ChatScorer(address, options)
