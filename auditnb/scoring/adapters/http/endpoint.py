"""A JSON service, with any shape of request and reply."""

from typing import Any

import msgspec

from auditnb.errors import InputError, ModelError
from auditnb.files.digests import compute_digest
from auditnb.scoring.adapters.http.base import ServiceScorer
from auditnb.scoring.adapters.http.client import Post, RejectedRequestError, ServiceClient
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.redaction import format_short_repr

_BATCH_SIZE = 32
_OUTPUT_KEYS = ("scores", "probabilities", "predictions", "results", "outputs", "labels")


class EndpointScorer(ServiceScorer):
    def __init__(self, url: str, options: ModelOptions) -> None:
        super().__init__(ServiceClient(url, options), options)
        self._preset = options.preset
        request, reply = _get_preset(options)
        self._request = request if options.request is None else options.decode_request()
        self._reply = options.reply or reply
        encoded_request = msgspec.json.encode(self._request)
        self._takes_lists = b'"{texts}"' in encoded_request
        if not self._takes_lists and b"{text}" not in encoded_request:
            raise InputError('`request` must hold "{texts}" for a list of texts, or "{text}".')
        if self._takes_lists:
            self.batch_size = options.batch_size or _BATCH_SIZE
        elif options.batch_size != 1:
            options.reject_if_set("batch_size", '`request` has no "{texts}" for a list of texts')
        self._nests_inputs = options.preset == "huggingface" and options.request is None
        multi_label = options.multi_label or options.preset == "moderation"
        self.info = ModelInfo(self._client.name, "http", None, options.labels, multi_label)
        self.cache_key = compute_digest(url, self._request, self._reply, options.output_settings)

    def _post_texts(self, post: Post, texts: list[str]) -> Any:
        body = _fill_template(self._request, texts)
        if not (self._nests_inputs and self._takes_lists and len(texts) > 1):
            return post(body)
        # Text Embeddings Inference needs [["a"], ["b"]], and silently reads ["a", "b"] as a pair.
        try:
            return post(body | {"inputs": [[text] for text in texts]})
        except RejectedRequestError:
            if len(texts) == 2:
                raise
        # It rejects a longer flat list, so a server that accepts one is a transformers pipeline.
        response = post(body)
        self._nests_inputs = False
        return response

    def fetch_outputs(self, post: Post, texts: list[str]) -> Any:
        response = self._post_texts(post, texts)
        if self._reply:
            response = _select_path(response, self._reply.split("."))
        if self._preset == "moderation" and isinstance(response, list):
            return [_drop_null_scores(output) for output in response]
        if not self._takes_lists or (self._preset == "huggingface" and len(texts) == 1):
            # Hugging Face wraps a single output in a list on some servers and not on others.
            return response if isinstance(response, list) and len(response) == 1 else [response]
        if isinstance(response, dict):
            lists = [response[key] for key in _OUTPUT_KEYS if isinstance(response.get(key), list)]
            if lists and (len(lists) == 1 or "labels" not in response):
                return lists[0]
            if lists or not all(isinstance(value, list) for value in response.values()):
                raise ModelError(
                    f"The service replied {format_short_repr(response)}. Give the path to the "
                    "outputs with `reply`, such as results.*.score."
                )
        return response


def load_scorer(address: str, options: ModelOptions) -> EndpointScorer:
    return EndpointScorer(address, options)


def _get_preset(options: ModelOptions) -> tuple[Any, str | None]:
    """Return the request template, and the path to the outputs in the response."""
    if options.preset == "moderation":
        return {"input": "{texts}"}, "results.*.category_scores"
    if options.preset == "huggingface":
        # The published schema takes one text. Many servers take a list as well.
        inputs = "{texts}" if (options.batch_size or 1) > 1 else "{text}"
        return {"inputs": inputs, "parameters": {"top_k": 1000}}, None
    return {"texts": "{texts}"}, None


def _fill_template(template: Any, texts: list[str]) -> Any:
    match template:
        case "{texts}":
            return texts
        case str():
            return template.replace("{text}", texts[0])
        case list():
            return [_fill_template(item, texts) for item in template]
        case dict():
            return {key: _fill_template(item, texts) for key, item in template.items()}
    return template


def _select_path(value: Any, path: list[str]) -> Any:
    """Index `value` by each step of `path`: a key, a list index, or * for every element."""
    if not path:
        return value
    step, *rest = path
    if isinstance(value, list) and step == "*":
        return [_select_path(item, rest) for item in value]
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return _select_path(value[int(step)], rest)
    if isinstance(value, dict) and step in value:
        return _select_path(value[step], rest)
    raise ModelError(f'The reply has no "{step}" in {format_short_repr(value)}. Check `reply`.')


def _drop_null_scores(output: Any) -> Any:
    """Older moderation models give null for the categories that they lack."""
    if not isinstance(output, dict):
        return output
    return {label: score for label, score in output.items() if score is not None}
