"""The ``[web]`` table: the desk page, its API and the metrics."""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from foreshock.sections import Section


class Web(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    """The address to listen on. Any but a loopback address needs a token."""
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 6066
    """Zero takes any free port."""
    token_env: str = "FORESHOCK_WEB_TOKEN"
    """The environment variable that holds the token for the page, the API and the metrics."""
    public_metrics: bool = False
    """Serve ``/metrics`` without the token. They show every score, including portfolio values."""
    url: str | None = None
    """Where people reach the desk page. Alerts link to it."""
    note: str = ""
    """A line at the top of the page, such as which of its data is simulated."""
    metric_keys: Annotated[int, msgspec.Meta(ge=1)] = 500
    """The most keys of one monitor that get series of their own in ``/metrics``."""

    def __post_init__(self) -> None:
        # Alertmanager refuses every alert whose link is malformed.
        if self.url is not None and ("@" in self.url or not is_web_address(self.url)):
            raise ValueError("write url like https://risk.example.org, with no login in it")


def is_web_address(url: str) -> bool:
    """
    >>> is_web_address("http://host:9093/path"), is_web_address("host:9093")
    (True, False)
    """
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and parts.scheme in ("http", "https") and url.isprintable() and " " not in url
