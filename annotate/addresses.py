"""The address at which people reach a study, and the sign-in links made from it."""

import socket
from urllib.parse import urlsplit

from sqlalchemy import Connection

from db.location import DEFAULT_HOST, DEFAULT_PORT
from db.settings import get_setting, set_setting
from rollouts.utils.errors import HumanScoreError

SIGN_IN, JOIN = "/signin/", "/join/"


def server_url(host: str, port: int, scheme: str = "http") -> str:
    """The address of a server that listens on `host`. One on every interface goes by the computer's name."""
    if host in ("0.0.0.0", "::", ""):
        host = socket.gethostname()
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def checked_url(url: str) -> str:
    """An address that a user typed, without its last slash."""
    try:
        parts = urlsplit(url.strip())
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole or parts.path.strip("/") or parts.query or parts.fragment:
        raise HumanScoreError(
            f"{url!r} is not the address of a site. Give one with no path, such as https://labels.example.org."
        )
    return f"{parts.scheme}://{parts.netloc}"


def study_url(connection: Connection) -> str:
    """Where the study was last served, or else where it would be."""
    return get_setting(connection, "url") or server_url(DEFAULT_HOST, DEFAULT_PORT)


def is_local(url: str) -> bool:
    """Whether only the server's own computer, or a tunnel to it, reaches this address."""
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def set_url(connection: Connection, url: str) -> None:
    """Remember where the study is served, for the links made later."""
    set_setting(connection, "url", url)


def sign_in_link(url: str, token: str) -> str:
    """The link that signs in the holder of a token from `annotate.people.invite`."""
    return f"{url}{SIGN_IN}{token}"
