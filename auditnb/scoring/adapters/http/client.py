"""JSON over HTTP, with a rate limit and retries, and with secrets kept out of every message."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event, Lock
from typing import Any

import httpx
import msgspec
import tenacity

from auditnb import __version__
from auditnb.errors import InputError, ModelError
from auditnb.parallel.mapping import DaemonExecutor
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.redaction import redact_output

MAX_REPLY_BYTES = 16 << 20
_MAX_RETRY_AFTER = 600
_TIMEOUT = 120
_QUOTA_BACKOFF = 2.5
RETRYABLE_STATUS_CODES = {408, 409, 425, 429, 500, 502, 503, 504, 520, 522, 524, 529}
_MIN_SECRET_LENGTH = 4
_MIN_LONG_KEY_LENGTH = 12

Post = Callable[[object], Any]


class RejectedRequestError(ModelError):
    """The service rejected the request, so a retry would fail too."""

    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status, self.body = status, body


class TransientHTTPError(ModelError):
    """An error that a retry may resolve."""


class QuotaError(TransientHTTPError):
    """A 429 response that does not say when to retry."""


class ServiceClient:
    def __init__(self, url: str, options: ModelOptions, default_key_env: str = "") -> None:
        try:
            self.url = httpx.URL(url)
        except httpx.InvalidURL:
            self.url = httpx.URL()
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise InputError("The service's address must look like https://HOST/PATH.")
        self.name = str(self.url.copy_with(userinfo=b"", query=None, fragment=None))
        self._options = options
        self._timeout = options.timeout or _TIMEOUT
        self._headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",  # so that the limit on a reply bounds memory
            "User-Agent": f"auditnb/{__version__}",
        }
        if key := _read_key(options.key_env, default_key_env):
            header = options.key_header or "Authorization"
            self._headers[header] = key if options.key_header else f"Bearer {key}"
        else:
            options.reject_if_set("key_header", "there is no key, which `key_env` names")
        self._long_key = key.encode() if len(key) >= _MIN_LONG_KEY_LENGTH else b"[hidden]"
        private = [key, self.url.password, self.url.query.decode(), *self.url.params.values()]
        self._secrets = [secret for secret in private if len(secret) >= _MIN_SECRET_LENGTH]

    @contextmanager
    def open_session(self) -> Iterator[Post]:
        """Yield a thread-safe function that posts a JSON body, and returns the decoded response."""
        limiter = RateLimiter(self._options.rate_limit)
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)

        def pause_for_quota(state: tenacity.RetryCallState) -> None:
            # With no Retry-After, the default 5 retries must outlast a per-minute quota.
            if state.outcome and isinstance(state.outcome.exception(), QuotaError):
                limiter.pause_requests(
                    min(_QUOTA_BACKOFF * 2 ** min(state.attempt_number - 1, 5), 60)
                )

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientHTTPError),
            stop=tenacity.stop_after_attempt(self._options.retries + 1),
            wait=tenacity.wait_random_exponential(multiplier=0.5, min=0.25, max=30),
            before_sleep=pause_for_quota,
            sleep=limiter.sleep,
            reraise=True,
        )
        with httpx.Client(headers=self._headers, timeout=self._timeout, limits=limits) as client:
            try:
                yield lambda body: retrying.copy()(self._post_once, client, limiter, body)
            finally:
                limiter.stop()

    def _post_once(self, client: httpx.Client, limiter: RateLimiter, body: object) -> Any:
        limiter.acquire()
        try:
            # httpx's timeout is for each read, so a server that sends slowly never reaches it.
            future = DaemonExecutor().submit(self._read_response, client, body)
            response, content = future.result(self._timeout)
        except TimeoutError, httpx.TimeoutException:
            raise TransientHTTPError(
                f"{self.name} sent no reply in {self._timeout:g} seconds. Raise `timeout`, or "
                "lower `batch_size`."
            ) from None
        except httpx.TransportError as error:
            # A protocol error quotes the bytes that were received.
            reason = redact_output(str(error)) if isinstance(error, httpx.ProtocolError) else error
            raise TransientHTTPError(f"Cannot reach {self.name}: {reason}") from None
        if not response.is_success:
            raise self._make_status_error(response, self._format_excerpt(content), limiter)
        try:
            # A key that is echoed as a label would reach the cache and the report.
            return msgspec.json.decode(content.replace(self._long_key, b"[hidden]"))
        except ValueError, RecursionError:
            excerpt = redact_output(self._format_excerpt(content))
            raise ModelError(
                f"The reply from {self.name} is not JSON, or holds NaN: {excerpt}"
            ) from None

    def _read_response(
        self, client: httpx.Client, body: object
    ) -> tuple[httpx.Response, bytearray]:
        deadline, content = time.monotonic() + self._timeout, bytearray()
        with client.stream("POST", self.url, content=msgspec.json.encode(body)) as response:
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise ModelError(
                        f"{self.name} sent more than the limit of {MAX_REPLY_BYTES >> 20} MB in "
                        "one reply. Try a smaller `batch_size`."
                    )
                if time.monotonic() > deadline:  # the caller has stopped waiting
                    raise TimeoutError
        return response, content

    def _make_status_error(
        self, response: httpx.Response, body: str, limiter: RateLimiter
    ) -> ModelError:
        status = response.status_code
        reason = httpx.codes.get_reason_phrase(status)
        message = f"{self.name} answered {status} {reason}: {redact_output(body)}"
        if status in (401, 403):
            message += "\nName the environment variable that holds the key with `key_env`."
        if status not in RETRYABLE_STATUS_CODES:
            return RejectedRequestError(message, status, body)
        delay = _parse_retry_after(response.headers)
        if delay is None:
            return QuotaError(message) if status == 429 else TransientHTTPError(message)
        if delay > _MAX_RETRY_AFTER:
            return ModelError(
                f"{message}\nIt asks for a wait of {delay:,.0f} seconds, and the limit is "
                f"{_MAX_RETRY_AFTER}."
            )
        limiter.pause_requests(delay)
        return TransientHTTPError(message)

    def _format_excerpt(self, content: bytearray) -> str:
        return " ".join(self.mask_secrets(content.decode(errors="replace"))[:500].split())

    def mask_secrets(self, message: str) -> str:
        for secret in self._secrets:
            for spelling in (secret, secret.replace("/", r"\/")):
                message = message.replace(spelling, "[hidden]")
        return message


def _read_key(key_env: str | None, default_key_env: str) -> str:
    key = os.environ.get(key_env or default_key_env, "").strip()
    # The name is not shown, since people give the key itself by mistake.
    if key_env and not key:
        raise InputError("The environment variable that `key_env` names is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError("The service's key holds a line break, or a character that is not ASCII.")
    return key


def _parse_retry_after(headers: httpx.Headers) -> float | None:
    """Return the delay in seconds. Retry-After is seconds or a date (RFC 9110, 10.2.3)."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (value := headers.get(name, "")).replace(".", "", 1).isdecimal():
            return float(value) * scale
    try:
        retry_time = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return (retry_time.replace(tzinfo=retry_time.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


class RateLimiter:
    """Spaces the requests of all threads. `pause` delays all of them."""

    def __init__(self, per_second: float | None) -> None:
        self._interval = 1 / per_second if per_second else 0
        self._next_start = 0.0
        self._lock = Lock()
        self._stopped = Event()

    def acquire(self) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                if (wait := self._next_start - now) <= 0:
                    self._next_start = now + self._interval
                    return
            self.sleep(wait)

    def pause_requests(self, seconds: float) -> None:
        with self._lock:
            self._next_start = max(self._next_start, time.monotonic() + seconds)

    def sleep(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise ModelError("The run has ended.")

    def stop(self) -> None:
        self._stopped.set()
