"""Sends requests to the one URL that the user gave, and keeps the key out of everything else."""

import json
import logging
import os
import re
import ssl
import threading
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from suffuse._base.errors import InputError

_KEY_VARIABLE, _OPENAI_VARIABLE = "SUFFUSE_API_KEY", "OPENAI_API_KEY"
# Shorter keys are placeholders such as "ollama", which may well be part of a URL.
_MIN_SECRET_LENGTH = 8
# These log parts of a response, in which a server may repeat the key.
_LOGGERS = ("openai._base_client", "httpx2", "httpcore2.http11", "httpcore2.connection")
_KEY_REMEDY = f"put the key for this server in the environment variable {_KEY_VARIABLE}"
_URL_REMEDY = "check the name of the model and the URL, which usually ends in /v1"
# Not every server accepts these fields. Each step leaves out some, and the first that works stays.
_FALLBACKS = ((), ("temperature",), ("response_format",), ("temperature", "response_format"))


class RequestError(InputError):
    """A request that brought no reply from the model. `details["status"]` is its HTTP status."""

    @property
    def is_fatal(self) -> bool:
        """Whether any other request would fail too."""
        status = self.details["status"] or 0
        return 300 <= status < 400 or status in (401, 402, 404, 405)


@dataclass
class Endpoint:
    """Where and how to ask. It holds the name of the key's variable, never the key."""

    url: str
    key_variable: str | None
    timeout: float
    max_retries: int
    fallback: int = 0

    def __post_init__(self) -> None:
        # Neither argument is quoted in an error, because either may hold a key by mistake.
        if not _is_plain_url(self.url):
            raise InputError(
                "url must be like https://HOST/v1, without a user, a password or a query",
                f"if there is a key, put it in the environment variable {_KEY_VARIABLE}",
                code="bad_argument",
                argument="url",
            )
        self.url = self.url.rstrip("/").removesuffix("/chat/completions")
        keys = (self.key(), *(os.environ.get(v, "") for v in (_KEY_VARIABLE, _OPENAI_VARIABLE)))
        if any(len(key) >= _MIN_SECRET_LENGTH and key in unquote(self.url) for key in keys):
            problem = "url contains an API key"
            raise InputError(problem, "leave it out", code="bad_argument", argument="url")

    def key(self) -> str:
        """The key, or "". OpenAI's variable is meant for OpenAI, so no other host gets it."""
        names, parts = [_KEY_VARIABLE], urlsplit(self.url)
        if self.key_variable is not None:
            names = [str(self.key_variable)]
        elif (parts.scheme, parts.hostname) == ("https", "api.openai.com"):
            names.insert(0, _OPENAI_VARIABLE)
        key = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
        if self.key_variable is not None and not key:
            raise InputError(
                "key_variable names no environment variable that is set",
                "give the name of the variable, not the key",
                code="bad_argument",
                argument="key_variable",
            )
        if not re.fullmatch("[!-~]*", key):
            problem = "the API key contains spaces or characters that are not ASCII"
            raise InputError(problem, "copy it again", code="chat_unauthorized")
        return key


def _is_plain_url(url: Any) -> bool:
    if not isinstance(url, str) or not re.fullmatch(r"https?://[^\s?#\\]+", url):
        return False
    try:
        parts = urlsplit(url)
        is_named = bool(parts.hostname) and "@" not in parts.netloc
        return is_named and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


class Session:
    """Open connections to an endpoint, for several threads. Once `stopped`, it sends nothing."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self.stopped = threading.Event()
        self._endpoint, self._key = endpoint, endpoint.key()
        has_own_authority = "SSL_CERT_FILE" in os.environ or "SSL_CERT_DIR" in os.environ
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key="set by _before_request",
            timeout=endpoint.timeout,
            max_retries=endpoint.max_retries,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=False,
                verify=ssl.create_default_context() if has_own_authority else True,
                event_hooks={"request": [self._before_request]},
            ),
        )
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._redact_record)

    def close(self) -> None:
        self._client.close()
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._redact_record)

    def complete(self, body: dict[str, Any]) -> dict[str, Any] | RequestError:
        """A completion with a message. An error is returned, so it has no cause with the key."""
        for step in range(self._endpoint.fallback, len(_FALLBACKS)):
            reply = self._post({k: v for k, v in body.items() if k not in _FALLBACKS[step]})
            if not isinstance(reply, RequestError):
                self._endpoint.fallback = max(step, self._endpoint.fallback)
                break
            names_field = any(field in reply.problem for field in _FALLBACKS[-1])
            if reply.details["status"] not in (400, 422) and not names_field:
                break
        return reply

    def _post(self, body: dict[str, Any]) -> dict[str, Any] | RequestError:
        import openai

        try:
            text = self._client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIStatusError as error:
            detail = error.body.get("message") if isinstance(error.body, dict) else None
            return self._status_error(error.status_code, detail or error.body)
        except openai.APITimeoutError:
            problem = f"did not reply within {self._endpoint.timeout:g} seconds"
            return self._error(problem, "raise timeout, or lower concurrency", "chat_timeout")
        except openai.OpenAIError as error:
            problem = f"cannot be reached: {self._quote(error.__cause__ or error)}"
            return self._error(problem, "check that the server runs there", "chat_unreachable")
        try:
            reply = json.loads(text)
            choice = reply["choices"][0]
            has_failed = dict(choice).get("finish_reason") in ("error", "abort")
            if isinstance(choice["message"], dict) and not has_failed:
                return dict(reply)
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        problem = f"sent no chat completion, but {self._quote(text)}"
        return self._error(problem, _URL_REMEDY, "chat_bad_response")

    def _status_error(self, status: int, detail: Any) -> RequestError:
        problem = f"answered with status {status}"
        if status < 400:
            remedy = "redirects are not followed, so give the final URL"
            return self._error(problem, remedy, "chat_redirected", status)
        if status == 401:  # Its message often repeats a part of the key.
            problem = "rejected the API key" if self._key else "needs an API key"
            named = self._endpoint.key_variable
            remedy = f"check the key in {named}" if named else _KEY_REMEDY
            return self._error(problem, remedy, "chat_unauthorized", status)
        problem += f": {self._quote(detail)}" if detail else ""
        if status == 429:
            remedy = "check your quota, lower concurrency, or run again later"
            return self._error(problem, remedy, "chat_rate_limited", status)
        if status >= 500:
            return self._error(problem, "run again later", "chat_server_error", status)
        return self._error(
            problem, _URL_REMEDY if status in (404, 405) else None, "chat_rejected", status
        )

    def _error(
        self, problem: str, remedy: str | None, code: str, status: int | None = None
    ) -> RequestError:
        return RequestError(f"{self._endpoint.url} {problem}", remedy, code=code, status=status)

    def _before_request(self, request: Any) -> None:
        """Replace all headers, since the client adds any that OPENAI_* variables name."""
        import openai

        if self.stopped.is_set():
            raise openai.OpenAIError("the run has stopped")
        request.headers.clear()
        request.headers.update(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "suffuse",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _quote(self, value: Any) -> str:
        return repr(self._redact(str(value))[:300])

    def _redact(self, text: str) -> str:
        escaped = json.dumps(self._key)[1:-1]
        for form in {self._key, quote(self._key, safe=""), escaped, escaped.replace("/", r"\/")}:
            text = text.replace(form, "[key]") if form else text
        return text

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._redact(record.getMessage()), ()
        return True
