"""The ``[paging]`` table: where a desk's alerts are sent."""

import os
import re

import msgspec

from foreshock.desk.web import is_web_address
from foreshock.sections import DeskPath, Duration, Section
from foreshock.times import DAY, MINUTE

_LABEL_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]*")
OWN_LABELS = frozenset(
    {"alertname", "area", "desk", "key", "monitor", "route", "scope", "service", "severity"}
)
STAGE_LABEL = "incident_stage"
"""Only on an incident that has fired again, so that Alertmanager takes it for news."""
_RESENDS_BEFORE_EXPIRY = 4


def _alertmanagers_of_the_environment() -> tuple[str, ...]:
    return tuple(os.environ.get("FORESHOCK_ALERTMANAGERS", "").replace(",", " ").split())


class Paging(Section, frozen=True, kw_only=True):
    """Secrets stay out of the desk file: each ``_env`` field names an environment variable."""

    alertmanagers: tuple[str, ...] = msgspec.field(
        default_factory=_alertmanagers_of_the_environment
    )
    """Every instance, not a load balancer. By default, those in ``FORESHOCK_ALERTMANAGERS``."""
    token_env: str = "FORESHOCK_ALERTMANAGER_TOKEN"
    """Holds a bearer token for Alertmanager."""
    username: str | None = None
    """The user for Alertmanager's basic authentication."""
    password_env: str = "FORESHOCK_ALERTMANAGER_PASSWORD"
    """Holds that user's password."""
    ca_file: DeskPath | None = None
    """Certificates to trust for Alertmanager, in place of the system's."""
    webhook_env: str = "FORESHOCK_WEBHOOK_URL"
    """Holds the address of a webhook. It is a secret, since whoever knows it can post."""
    webhook_info: bool = False
    """Whether the webhook also gets alerts of severity ``info``, which are meant to wake no one."""
    labels: dict[str, str] = {}
    """Added to every alert, for an existing routing tree."""
    resend: Duration = Duration(MINUTE)
    """How often firing alerts are repeated, and the least time that one stays firing."""
    expiry: Duration = Duration(7 * DAY)
    """How long Alertmanager keeps an alert firing when it hears nothing more from the desk."""
    runbook_url: str | None = None
    """Where the runbooks are published; ``/RULE.md`` is appended."""

    def __post_init__(self) -> None:
        for address in self.alertmanagers:
            if "@" in address:
                raise ValueError("alertmanagers must hold no login; use username and password_env")
            if not is_web_address(address):
                raise ValueError(f"write {address!r} in alertmanagers like http://host:9093")
        for name in self.labels:
            if name in OWN_LABELS or name == STAGE_LABEL:
                raise ValueError(f"the label {name!r} is set by Foreshock; choose another name")
            if not _LABEL_NAME.fullmatch(name):
                raise ValueError(f"the label {name!r} may hold only letters, digits and _")
        if not 0 < self.resend * _RESENDS_BEFORE_EXPIRY <= self.expiry:
            raise ValueError(
                f"resend must be above zero and expiry at least {_RESENDS_BEFORE_EXPIRY} times "
                "resend, or one lost request would resolve an alert"
            )
