"""Listening for browsers."""

import logging
import socket

import waitress
from flask import Flask
from waitress.server import BaseWSGIServer

from go_rl.common.errors import InputError
from go_rl.frontends.web.guards import LARGEST_FILE
from go_rl.frontends.web.thinkers import MOST_WAITING


def listen(app: Flask, host: str, port: int) -> BaseWSGIServer:
    """Port 0 is any free one. Call `run` on the result to answer requests."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {reason}; choose another --port or --host") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.
    return waitress.create_server(
        app,
        sockets=[listener],
        threads=MOST_WAITING + 8,  # However many wait for a machine, some are left for clicks.
        connection_limit=400,
        max_request_body_size=4 * LARGEST_FILE,  # Up to here the refusal is ours, and beyond it waitress's.
    )
