"""Serves the page on the loopback interface."""

import os
import secrets
import socket
import sys
import warnings
from collections.abc import Callable

import uvicorn

from suffuse._base.errors import InputError, SuffuseWarning
from suffuse.review._app import make_app
from suffuse.review._session import Session

# A request takes the GIL many times, and would wait Python's usual 5 ms for a refit at each.
_SWITCH_SECONDS = 0.0005


def listen(port: int) -> socket.socket:
    """A socket on `port`, or on any free one for 0."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(
            f"cannot listen on port {port}: {reason}",
            "choose another --port",
            code="port_unavailable",
        ) from None
    # Otherwise the body of each reply waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(session: Session, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Tell `announce` the address, and answer until the process is asked to stop."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        make_app(session, token, port),
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    sys.setswitchinterval(_SWITCH_SECONDS)
    # The warnings would repeat with each refit, and the page shows the same information.
    warnings.simplefilter("ignore", SuffuseWarning)
    session.start()
    try:
        announce(f"http://127.0.0.1:{port}/{token}/")
        uvicorn.Server(config).run([listener])
    finally:
        session.learner.stop()
