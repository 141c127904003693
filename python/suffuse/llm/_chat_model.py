"""`ChatModel`, which asks about many items at once and pays for each only once."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any

from suffuse._base.checks import check_integer, check_number, require
from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.runtime import ProgressBar
from suffuse._base.wording import count, listing
from suffuse.llm._endpoint import Endpoint, RequestError, Session
from suffuse.llm._prompt import Answer, Prompt, message_for
from suffuse.llm._store import AnswerStore, key_of
from suffuse.targets import read_classes

_MAX_FAILURES_IN_A_ROW = 8
_RESERVED_OPTIONS = {"model", "messages", "response_format", "stream", "n"}
_UNUSABLE_REMEDY = "if replies are truncated, allow more tokens; otherwise try another model"
# It is not an attribute, so that a ChatModel can be pickled.
_counting = threading.Lock()


class ChatModel:
    """Asks a language model for the class of each item. Pass it to `label` as `ask`.

    It works with any OpenAI-compatible endpoint, and needs the extra `llm`. Each answer is stored
    as it arrives, so no later run pays for it again.

    Parameters
    ----------
    url : str
        The base URL, such as "http://localhost:8080/v1". No other address is contacted.
    model : str
        The server's name for the model.
    classes : sequence or mapping, optional
        The names of the classes, or a description for each name. Those given to `label` replace
        them. Without either, they are the classes of its labels and votes.
    instructions : str
        What the model should know about the task.
    key_variable : str, optional
        The environment variable that holds the API key. By default it is SUFFUSE_API_KEY, and for
        OpenAI's own server OPENAI_API_KEY. Without a key, none is sent.
    options : mapping, optional
        Further fields of each request, such as `{"reasoning_effort": "low"}`.
    concurrency : int
        The most requests that are under way at once.
    timeout : float
        The seconds to wait for a reply.
    max_retries : int
        How often a request is repeated after a rate limit, a timeout or an error of the server.
    max_chars : int
        A longer item raises an error. Items are never cut.
    progress : bool
        Whether to show a progress bar.

    Attributes
    ----------
    n_calls : int
        The requests that the model has replied to.
    n_cached : int
        The answers that were stored already, and so cost nothing.
    n_prompt_tokens, n_completion_tokens : int
        The tokens of those calls, as the server reported them.

    Examples
    --------
    >>> import suffuse as sf
    >>> chat = sf.ChatModel("http://localhost:8080/v1", "my-model", classes=["billing", "bug"])
    >>> chat(["I was charged twice", "Hello"])  # doctest: +SKIP
    ['billing', None]
    """

    def __init__(
        self,
        url: str,
        model: str,
        *,
        classes: Any = None,
        instructions: str = "",
        key_variable: str | None = None,
        options: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        timeout: float = 120.0,
        max_retries: int = 4,
        max_chars: int = 20_000,
        progress: bool = True,
    ) -> None:
        require("openai", "ChatModel", "suffuse[llm]")
        self._endpoint = Endpoint(
            url,
            key_variable,
            check_number("timeout", timeout, 0, 86_400, "(]"),
            check_integer("max_retries", max_retries),
        )
        if not isinstance(model, str) or not model.strip():
            problem = f"model must be the name of a model, not {model!r:.60}"
            raise InputError(problem, code="bad_argument", argument="model")
        if not isinstance(instructions, str):
            problem = f"instructions must be a text, not {instructions!r:.60}"
            raise InputTypeError(problem, code="bad_type", argument="instructions")
        self.url, self.model, self._instructions = self._endpoint.url, model, instructions
        self._descriptions = {} if classes is None else read_classes(classes)
        self._options = _read_options(options)
        self._concurrency = check_integer("concurrency", concurrency, 1, 256)
        self._max_chars, self._progress = check_integer("max_chars", max_chars, 1), progress
        self.n_calls = self.n_cached = self.n_prompt_tokens = self.n_completion_tokens = 0
        self._has_worked, self._n_failures = False, 0

    def __repr__(self) -> str:
        return (
            f"<ChatModel {self.model!r} at {self.url}: {count(self.n_calls, 'call')}, "
            f"{self.n_cached:,} cached, {self.n_prompt_tokens:,} prompt and "
            f"{self.n_completion_tokens:,} completion tokens>"
        )

    def __call__(self, items: Iterable[Any]) -> list[Any]:
        """Return a class or None for each text, or each dictionary of a row's cells."""
        if not self._descriptions:
            raise InputError(
                "ChatModel does not know the classes",
                "pass classes= to label or to ChatModel",
                code="chat_needs_classes",
                argument="classes",
            )
        return self.for_classes(self._descriptions)(items)

    @property
    def needs_classes(self) -> bool:
        """Whether it was made without classes, so that `label` gives it those of the labels."""
        return not self._descriptions

    def for_classes(self, descriptions: Any) -> Callable[[Iterable[Any]], list[Any]]:
        """Return a function that asks for these classes, and adds to this object's counters."""
        merged = {
            name: text or self._descriptions.get(name, "")
            for name, text in read_classes(descriptions).items()
        }
        return partial(self._label, Prompt(merged, self._instructions))

    def _label(self, prompt: Prompt, items: Iterable[Any]) -> list[Any]:
        is_one = isinstance(items, str | Mapping) or not isinstance(items, Iterable)
        if is_one or hasattr(items, "columns"):
            problem = f"items must be a list of texts or dictionaries, not {type(items).__name__}"
            raise InputTypeError(problem, code="bad_type", argument="items")
        messages = [message_for(item, self._max_chars) for item in items]
        question = key_of(self.url, self.model, self._options, prompt.system).hex()
        keys = {message: key_of(question, message) for message in messages if message}
        store = AnswerStore()
        stored = store.read(keys.values())
        with _counting:
            self.n_cached += len(stored)
        self._has_worked |= any(answer.defect is None for answer in stored.values())
        answers, failures = dict(stored), []
        if new := {key: message for message, key in keys.items() if key not in stored}:
            store.check_writable()
            for key, outcome in self._ask_all(prompt, new, store).items():
                if isinstance(outcome, Answer):
                    answers[key] = outcome
                else:
                    failures.append(outcome)
        if failures and not answers and not self._has_worked:
            raise failures[-1]
        _warn_of_gaps(answers.values(), failures)
        labels = {key: prompt.classes[a.name] for key, a in answers.items() if a.name is not None}
        return [labels.get(keys[message]) if message else None for message in messages]

    def _ask_all(
        self, prompt: Prompt, messages: dict[bytes, str], store: AnswerStore
    ) -> dict[bytes, Answer | RequestError]:
        session, bar = Session(self._endpoint), ProgressBar()
        pool = ThreadPoolExecutor(self._concurrency)
        errors: list[Exception] = []

        def ask(key: bytes) -> Answer | RequestError:
            try:
                outcome = self._ask(session, prompt, messages[key])
                if isinstance(outcome, Answer):
                    store.write(key, outcome)
                self._stop_if_failing(outcome)
                return outcome
            except Exception as error:
                errors.append(error)
                session.stopped.set()
                raise

        def finish() -> None:
            pool.shutdown(cancel_futures=True)
            session.close()

        try:
            futures = {key: pool.submit(ask, key) for key in messages}
            self._show(bar, 0, len(futures))
            for n_done, _ in enumerate(as_completed(futures.values()), 1):
                if errors:
                    break
                self._show(bar, n_done, len(futures))
            finish()
        except BaseException:
            # Ctrl-C takes effect at once, while the replies that are under way are still stored.
            session.stopped.set()
            threading.Thread(target=finish).start()
            raise
        finally:
            bar.close()
        if errors:
            self._n_failures = 0
            raise errors[0]
        return {key: future.result() for key, future in futures.items()}

    def _show(self, bar: ProgressBar, n_done: int, total: int) -> None:
        if self._progress:
            bar.show(f"asking {self.model}", n_done, total)

    def _ask(self, session: Session, prompt: Prompt, message: str) -> Answer | RequestError:
        reply = session.complete(
            {
                "model": self.model,
                "messages": [
                    {"role": "system", "content": prompt.system},
                    {"role": "user", "content": message},
                ],
                "response_format": prompt.response_format(),
                "temperature": 0,
                **self._options,
            }
        )
        if isinstance(reply, RequestError):
            return reply
        with _counting:
            self.n_calls += 1
            self.n_prompt_tokens += _tokens(reply, "prompt_tokens")
            self.n_completion_tokens += _tokens(reply, "completion_tokens")
        return prompt.read(reply["choices"][0])

    def _stop_if_failing(self, outcome: Answer | RequestError) -> None:
        """Once a model has worked, its unusable replies are put down to the items."""
        with _counting:
            self._has_worked |= isinstance(outcome, Answer) and outcome.defect is None
            is_fine = isinstance(outcome, Answer) and self._has_worked
            self._n_failures = 0 if is_fine else self._n_failures + 1
            is_failing = self._n_failures >= _MAX_FAILURES_IN_A_ROW
        if isinstance(outcome, RequestError):
            if is_failing or outcome.is_fatal:
                raise outcome
        elif is_failing:
            raise InputError(
                f"none of the first {_MAX_FAILURES_IN_A_ROW} replies of {self.model} was usable, "
                f"and the last was {outcome.defect}",
                _UNUSABLE_REMEDY,
                code="chat_unusable_replies",
            )


def _read_options(options: Any) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(json.dumps({**(options or {})}, allow_nan=False))
    except (TypeError, ValueError):
        problem = "options must map the names of fields to values that JSON can hold"
        raise InputTypeError(problem, code="bad_type", argument="options") from None
    if reserved := sorted(_RESERVED_OPTIONS & set(fields)):
        problem = f"options cannot set {listing(reserved)}"
        raise InputError(problem, code="bad_argument", argument="options")
    return fields


def _tokens(reply: dict[str, Any], name: str) -> int:
    usage = reply.get("usage")
    number = usage.get(name) if isinstance(usage, dict) else None
    return number if isinstance(number, int) else 0


def _warn_of_gaps(answers: Iterable[Answer], failures: list[RequestError]) -> None:
    if defects := Counter(answer.defect for answer in answers if answer.defect):
        kinds = listing(f"{number:,} {defect}" for defect, number in sorted(defects.items()))
        problem = f"the model's reply was unusable for {count(defects.total(), 'item')} ({kinds})"
        warn(problem, _UNUSABLE_REMEDY, code="chat_unusable_replies", counts=dict(defects))
    if failures:
        last = failures[-1]
        problem = f"no answer came for {count(len(failures), 'item')}, because {last.problem}"
        warn(problem, last.remedy, code=last.code, n_items=len(failures), **last.details)
