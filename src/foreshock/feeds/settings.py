"""The ``[prices.KEY]`` and ``[rates.KEY]`` tables: how one series, or a family of them, trades."""

import math
from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from zoneinfo import available_timezones

import msgspec

from foreshock.feeds.asset_classes import AssetClass, usual_class
from foreshock.feeds.usual_names import is_credit_spread, tenor_of
from foreshock.sections import Duration, Section


class SeriesSettings(Section, frozen=True):
    asset_class: AssetClass | None = msgspec.field(default=None, name="class")
    """By default that of a well-known name, or else a share for a price and a bond for a rate."""
    calendar: str | None = None
    """An exchange's code, such as XNYS. Without one, trading hours are learnt from the feed."""
    timezone: str | None = None
    """Where midnight ends the bar of a series that has no calendar. The default is UTC."""
    max_age: Duration | None = None
    """Trading time after which silence means stale. The default follows the feed's cadence."""
    max_jump: float | None = None
    """A larger move waits for a second tick: a fraction for prices, a difference for rates."""
    splits: dict[date, float] | None = None
    """New shares for each old one, by the first day that trades at the new price."""
    dividends: dict[date, float] | None = None
    """Cash for each share, by the first day that trades without it."""

    def __post_init__(self) -> None:
        if self.calendar is not None:
            import exchange_calendars

            if self.calendar not in exchange_calendars.get_calendar_names():
                raise ValueError(
                    f"calendar {self.calendar!r} is unknown; use a code such as XNYS, XLON or 24/7"
                )
        if self.timezone is not None and self.timezone not in available_timezones():
            raise ValueError(f"timezone {self.timezone!r} is unknown; write it like Asia/Tokyo")
        if self.max_age == 0:
            raise ValueError("max_age must be above zero")
        if self.max_jump is not None and not self.max_jump > 0:
            raise ValueError("max_jump must be above zero; inf turns the check off")
        if any(not 1e-6 <= ratio <= 1e6 for ratio in (self.splits or {}).values()):
            raise ValueError("splits give new shares for each old one: 2 for two-for-one")
        if not all(map(math.isfinite, (self.dividends or {}).values())):
            raise ValueError("dividends give the cash for each share, such as 0.25")


def class_of(kind: str, key: str, settings: SeriesSettings) -> AssetClass:
    """
    >>> class_of("rates", "DGS10", SeriesSettings()), class_of("rates", "VIX", SeriesSettings())
    ('bond', 'volatility')
    """
    return settings.asset_class or usual_class(key) or ("bond" if _is_rate(kind, key) else "share")


def moves_by_differences(kind: str, key: str, asset_class: AssetClass) -> bool:
    """A yield or a spread does, on either stream: Yahoo quotes yields as prices.

    >>> [moves_by_differences("prices", key, "bond") for key in ("^TNX", "BAA10Y", "TLT")]
    [True, True, False]
    """
    return asset_class == "bond" and _is_rate(kind, key)


def _is_rate(kind: str, key: str) -> bool:
    return kind == "rates" or is_credit_spread(key) or tenor_of(key, is_price=True) is not None


def settings_for(key: str, tables: Mapping[str, SeriesSettings]) -> SeriesSettings:
    """Merge the tables that match a key. Later patterns beat earlier ones; its own name beats all.

    >>> tables = {"AAPL": SeriesSettings(max_jump=0.2), "*": SeriesSettings(timezone="UTC")}
    >>> merged = settings_for("AAPL", tables)
    >>> merged.max_jump, merged.timezone
    (0.2, 'UTC')
    """
    matches = [table for name, table in tables.items() if "*" in name and fnmatchcase(key, name)]
    if key in tables:
        matches.append(tables[key])
    return SeriesSettings(
        **{
            field: value
            for table in matches
            for field, value in msgspec.structs.asdict(table).items()
            if value is not None
        }
    )
