"""The ASGI application and its loopback server."""

import errno
import logging
import os
import secrets
import signal
import socket
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import shiny
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.types import ASGIApp

from speciesbridge.cache import get_cache_directory
from speciesbridge.errors import InputError
from speciesbridge.web.guards import LOOPBACK_ADDRESS, AccessGuard
from speciesbridge.web.jobs import JobManager
from speciesbridge.web.routes import create_routes
from speciesbridge.web.views.page import build_page, serve_page
from speciesbridge.web.workspace import Workspace

_SHUTDOWN_TIMEOUT_SECONDS = 2


def create_app(workspace: Workspace, token: str, port: int, max_upload_bytes: int) -> ASGIApp:
    jobs = JobManager(workspace)
    shiny_app = shiny.App(
        build_page(),
        partial(serve_page, jobs),
        static_assets={"/static": Path(__file__).with_name("static")},
    )
    routes = [*create_routes(jobs, max_upload_bytes), Mount("/", shiny_app)]
    return AccessGuard(Starlette(routes=routes), token, port)


def serve_app(
    workspace: Workspace, port: int | None, max_upload_bytes: int, announce_url: Callable[[str], None]
) -> None:
    """Serve until a signal ends the process. `announce_url` is called once connections are accepted."""
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port or 0))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(f"Port {port} is in use. Choose another --port, or omit it.") from error
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    _confine_process(workspace)
    logging.getLogger("speciesbridge").setLevel(logging.WARNING)  # load notes name patients' samples
    config = uvicorn.Config(
        create_app(workspace, token, port, max_upload_bytes),
        log_level="warning",
        access_log=False,  # it would record the token
        proxy_headers=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    # uvicorn raises the signal again after its shutdown. The default action waits for no loading thread.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_DFL)
    announce_url(f"http://{LOOPBACK_ADDRESS}:{port}/?token={token}")
    uvicorn.Server(config).run([listener])


def _confine_process(workspace: Workspace) -> None:
    """Keep temporary files private, and leave no local file that an accession or collection could name."""
    os.environ["SPECIESBRIDGE_CACHE"] = str(get_cache_directory())
    os.environ["TMPDIR"] = tempfile.tempdir = str(workspace.temporary)
    os.chdir(workspace.temporary)
