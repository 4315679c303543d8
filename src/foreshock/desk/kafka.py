"""The ``[kafka]`` table of a desk file."""

import re
from typing import Annotated, Literal

import msgspec

from foreshock.feeds.events import KINDS, RANGE_FIELDS, RECORD_TYPES, TICK_FIELDS
from foreshock.sections import DeskPath, Duration, Section
from foreshock.times import DAY, MINUTE, SECOND

OUTPUTS = ("scores", "alerts", "review", "signals", "dead-letters")
INTERNAL = ("updates", "checkpoints")

_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_ADDRESS = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\]):(?P<port>[0-9]{1,5})")


def fields_of(kind: str) -> tuple[str, ...]:
    """The public names of an event's fields."""
    if kind in TICK_FIELDS:
        key, value = TICK_FIELDS[kind]
        return key, "time", value, *RANGE_FIELDS
    return RECORD_TYPES[kind].__struct_fields__


class Kafka(Section, frozen=True, kw_only=True):
    brokers: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("127.0.0.1:9092",)
    """Bootstrap addresses, each ``host:port``."""
    group: str | None = None
    """The workers' consumer group. By default it is named after the desks that they run."""
    topics: dict[str, str] = msgspec.field(default_factory=dict)
    """Topic names that differ from the defaults, such as ``prices = "md.ticks"``."""
    fields: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    """For each stream, your producer's name for a field, such as ``prices.symbol = "ric"``."""

    tls: bool | None = None
    """On by default when a certificate or a login is given."""
    ca_file: DeskPath | None = None
    """The authority that signed the brokers' certificates, if the system does not trust it."""
    cert_file: DeskPath | None = None
    """A client certificate, for mutual TLS."""
    key_file: DeskPath | None = None
    """The client certificate's key."""
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """The login mechanism."""
    username: str | None = None
    password_env: str = "FORESHOCK_KAFKA_PASSWORD"
    """The environment variable that holds the password."""
    password_file: DeskPath | None = None
    """A file that holds the password. It takes the place of the variable."""

    partitions: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 4
    """Partitions of the prices topic, if Foreshock creates it."""
    log_retention: Duration = Duration(7 * DAY)
    """How long the desk's log is kept, if Foreshock creates it."""
    checkpoint_interval: Duration = Duration(30 * SECOND)
    """The least time between checkpoints."""
    session_timeout: Duration = Duration(15 * SECOND)
    """How long after a worker dies another takes over."""
    stall_timeout: Duration = Duration(5 * MINUTE)
    """A worker that makes no progress for this long exits."""
    max_clock_skew: Duration = Duration(5 * MINUTE)
    """An event stamped further ahead of the worker's clock than this is a dead letter."""

    def __post_init__(self) -> None:
        # The address is left out of the message, since a mistaken URL may hold a password.
        addresses = map(_ADDRESS.fullmatch, self.brokers)
        if not all(address and int(address["port"]) < 2**16 for address in addresses):
            raise ValueError("write each of brokers as host:port, such as kafka-1:9092")
        for role, topic in self.topics.items():
            _require_one_of(role, (*KINDS, *OUTPUTS, *INTERNAL), "topics")
            if not _TOPIC_NAME.fullmatch(topic):
                raise ValueError(f"topics.{role} may hold only letters, digits, '.', '_' and '-'")
        for kind, renamed in self.fields.items():
            _require_one_of(kind, KINDS, "fields")
            for name in renamed:
                _require_one_of(name, fields_of(kind), f"fields.{kind}")
            on_the_wire = [renamed.get(name, name) for name in fields_of(kind)]
            if len(set(on_the_wire)) < len(on_the_wire):
                raise ValueError(f"fields.{kind} gives two fields the same name")
        if bool(self.sasl) != bool(self.username):
            raise ValueError("a login needs both sasl and username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("tls = false contradicts ca_file and cert_file; remove one side")
        if min(self.session_timeout, self.stall_timeout) < SECOND:
            raise ValueError("session_timeout and stall_timeout must be at least 1s")

    @property
    def encrypted(self) -> bool:
        return bool(self.sasl or self.ca_file or self.cert_file) if self.tls is None else self.tls


def _require_one_of(name: str, known: tuple[str, ...], table: str) -> None:
    if name not in known:
        raise ValueError(f"{table} has no entry {name!r}; choose from {', '.join(known)}")
