"""The page's requests: each is checked, and handed to the session in a thread of the pool."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError, InputTypeError
from suffuse.review import _views as views
from suffuse.review._browse import ORDERS, SHOWN, Browser, Query
from suffuse.review._finder import Finder
from suffuse.review._guard import Guard
from suffuse.review._label_file import ConflictError
from suffuse.review._session import Session, search_for
from suffuse.review._status import status
from suffuse.review._topics import Topics

_STATIC = Path(__file__).with_name("static")
# The system's table of MIME types is not used, because on Windows it may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_MAX_ITEMS = 500


class Parameters:
    """The values in a request's path, query and body."""

    def __init__(self, values: dict[str, Any], n_rows: int) -> None:
        self.values, self._last = values, n_rows - 1

    def integer(
        self, name: str, default: int | None = None, low: int = 0, high: int = 2**53
    ) -> int:
        value: Any = self.values.get(name, default)
        is_digits = isinstance(value, str) and value.isdecimal()
        return check_integer(name, int(value) if is_digits else value, low, high)

    def text(self, name: str, default: str | None = None) -> str:
        if not isinstance(text := self.values.get(name, default), str):
            raise InputTypeError(f"{name} must be text", code="bad_type")
        return text

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The first choice is the default."""
        return check_choice(name, self.values.get(name, choices[0]), choices)

    def row(self, name: str = "row") -> int:
        return self.integer(name, high=self._last)

    def rows(self, name: str, default: list[int] | None = None) -> list[int]:
        if not isinstance(rows := self.values.get(name, default), list):
            raise InputTypeError(f"{name} must be a list of rows", code="bad_type")
        return [check_integer("row", row, 0, self._last) for row in rows]

    def precision(self) -> float | None:
        if "precision" not in self.values:
            return None
        if not 0 < (precision := float(self.values["precision"])) < 1:
            raise InputError(
                "the precision must lie between 0 and 1, as 0.95 does", code="bad_argument"
            )
        return precision


def make_app(session: Session, token: str, port: int) -> ASGIApp:
    """The page and its requests, all under /`token`/."""
    topics, browser, finder = Topics(session), Browser(session), Finder(session)

    def route(method: str, path: str, answer: Callable[[Parameters], Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            values = json.loads(await request.body()) if method == "POST" else request.query_params
            params = Parameters({**values, **request.path_params}, len(session.items))
            reply = await run_in_threadpool(answer, params)
            return reply if isinstance(reply, Response) else JSONResponse(reply)

        return Route(path, endpoint, methods=[method])

    def label(params: Parameters) -> dict[str, Any]:
        via = params.choice("via", ("one", "bulk", "fix", "list", "find"))
        via = search_for(params.text("sought")) if via == "find" else via
        rows, rejected = params.rows("rows"), params.rows("rejected", [])
        return _labelled(*session.label(rows, params.text("label"), via, rejected))

    def rename(params: Parameters, merges: bool) -> dict[str, Any]:
        return _labelled(*session.rename(params.text("class"), params.text("label"), merges))

    def browse(params: Parameters) -> dict[str, Any]:
        query = Query(
            params.text("words", ""),
            params.row("like") if "like" in params.values else None,
            params.text("class", ""),
            topics[params.integer("topic")].rows if "topic" in params.values else None,
            params.choice("show", SHOWN),
            params.choice("order", ORDERS),
        )
        limit = params.integer("limit", 20, 1, _MAX_ITEMS)
        return browser.page(query, params.integer("offset", 0), limit)

    reads: dict[str, Callable[[Parameters], Any]] = {
        "/": lambda _: _static("index.html"),
        "/static/{name:path}": lambda params: _static(params.values["name"]),
        "/image/{row:int}/{field:int}": lambda params: Response(
            session.items.image(params.row(), params.integer("field")), media_type="image/jpeg"
        ),
        "/api/ping": lambda _: {},
        "/api/status": lambda params: status(session, params.precision() or 0.95),
        "/api/next": lambda params: views.question(
            session, params.row() if "row" in params.values else None
        ),
        "/api/evidence": lambda params: views.evidence(session, params.row()),
        "/api/bulk": lambda params: views.bulk(
            session, params.integer("n", 12, 1, _MAX_ITEMS), params.integer("offset", 0)
        ),
        "/api/topics": lambda _: topics.overview(),
        "/api/topic": lambda params: topics.details(params.integer("id")),
        "/api/browse": browse,
        "/api/sources": lambda _: browser.sources(),
        "/api/find": lambda params: finder.question(params.text("class")),
        "/api/class/halves": lambda params: topics.halves_of_class(params.text("class")),
        "/api/suspects": lambda _: views.suspects(session),
        "/api/history": lambda params: views.history(
            session, params.integer("offset", 0), params.integer("limit", 50, 0, _MAX_ITEMS)
        ),
        "/download/table": lambda params: _attachment(
            views.labelled_table(session, params.precision()), "labelled.csv", "text/csv"
        ),
        "/download/model": lambda _: _attachment(
            views.saved_model(session), "model.suffuse", "application/octet-stream"
        ),
    }
    writes: dict[str, Callable[[Parameters], Any]] = {
        "/api/label": label,
        "/api/class/rename": lambda params: rename(params, merges=False),
        "/api/class/merge": lambda params: rename(params, merges=True),
        "/api/class/split": lambda params: _labelled(
            *session.split(params.text("class"), params.rows("rows"), params.text("label"))
        ),
        "/api/class/delete": lambda params: {"action": session.delete(params.text("class"))},
        "/api/topic/merge": lambda params: topics.merge(
            params.integer("id"), params.integer("other")
        ),
        "/api/topic/split": lambda params: topics.split(params.integer("id")),
        "/api/topic/dismiss": lambda params: topics.dismiss(params.integer("id")),
        "/api/skip": lambda params: {"action": session.skip(params.row())},
        "/api/undo": lambda params: {"rows": session.undo(params.integer("action"))},
        "/api/unlabel": lambda params: {"action": session.unlabel(params.rows("rows"))},
    }
    routes = [route("GET", *each) for each in reads.items()]
    routes += [route("POST", *each) for each in writes.items()]
    errors = (HTTPException, ConflictError, ValueError, TypeError, RecursionError, OSError)
    handlers = dict.fromkeys(errors, _error)
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)
    return Guard(app, token, port)


def _labelled(action: int, name: str) -> dict[str, Any]:
    return {"action": action, "label": name}


def _static(name: str) -> Response:
    """The name is looked up among the page's files, and never joined to a path."""
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*.*")}
    if name not in files:
        raise HTTPException(404)
    return FileResponse(files[name], media_type=_TYPES.get(files[name].suffix))


def _attachment(content: bytes, name: str, kind: str) -> Response:
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, kind)


def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, OSError):
        return JSONResponse({"error": f"not saved: {error.filename}: {error.strerror}"}, 500)
    return JSONResponse({"error": str(error)}, 409 if isinstance(error, ConflictError) else 400)
