"""The table that a model is fitted to or evaluated on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from foreshock.arrays import Flags, Floats, Ints, Names
from foreshock.errors import InputError
from foreshock.text import counted
from foreshock.times import DAY

MIN_ROWS = 30
RARE = 0.02
"""Under this share of events, an even sample or even bins of rows hold too few of them."""


@dataclass(frozen=True)
class Dataset:
    """Rows in order of day, of which a key may have many in a day. Days count from 1970."""

    days: Ints
    settled: Ints
    """The day on which the row's outcome became known."""
    keys: Names
    features: pd.DataFrame
    """As known on the row's day; NaN where unknown."""
    outcomes: Floats
    baselines: dict[str, Floats] = field(default_factory=dict)
    """Forecasts that need no fitting, by name."""
    dated: bool = True
    """If not, days are row numbers, and the rows have no order in time."""
    times: Ints | None = None
    """In milliseconds, if a key has many rows in a day."""

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: Ints | Flags) -> Self:
        return type(self)(
            self.days[rows],
            self.settled[rows],
            self.keys[rows],
            self.features.iloc[rows].reset_index(drop=True),
            self.outcomes[rows],
            {name: forecasts[rows] for name, forecasts in self.baselines.items()},
            self.dated,
            None if self.times is None else self.times[rows],
        )

    @property
    def dates(self) -> Names:
        return (
            (self.days.astype("datetime64[D]") if self.dated else self.days)
            .astype(str)
            .astype(object)
        )

    @property
    def stamps(self) -> Names:
        """Each row's time if it has one, and else its date."""
        if self.times is None:
            return self.dates
        times = self.times.astype("datetime64[ms]")
        return np.datetime_as_string(times, timezone="UTC").astype(object)

    @property
    def span(self) -> str:
        first, last = self[np.array([0, -1])].dates
        return f"{first} to {last}" if self.dated else "undated"

    @property
    def is_event(self) -> bool:
        return bool(np.isin(self.outcomes, (0, 1)).all())

    @property
    def categorical(self) -> list[str]:
        return list(self.features.select_dtypes("category").columns)

    def is_learnable(self, fewest_rows: int = MIN_ROWS) -> bool:
        return len(self) >= fewest_rows and bool(np.ptp(self.outcomes))

    def refuse_unlearnable(self, fewest_rows: int = MIN_ROWS) -> None:
        if unknown := int((~np.isfinite(self.outcomes)).sum()):
            raise InputError(f"no outcome is known for {counted(unknown, 'row')}; leave such out")
        if len(self) < fewest_rows:
            raise InputError(
                f"too few rows: {len(self)} have a known outcome; {fewest_rows} are needed"
            )
        if not self.is_learnable(fewest_rows):
            raise InputError(f"one class only: all {len(self):,} outcomes are {self.outcomes[0]:g}")

    def numbers(self, feature: str) -> Floats:
        """A feature's values. A category's is its place in the list of categories."""
        column = self.features[feature]
        if isinstance(column.dtype, pd.CategoricalDtype):
            return np.where(column.isna(), np.nan, column.cat.codes)
        return column.to_numpy(np.float64)

    def by_key(self) -> list[Ints]:
        """The row numbers of each key, in order of day."""
        return [*map(np.asarray, pd.Series(self.keys).groupby(self.keys).indices.values())]

    def thinned(self, most: int) -> Self:
        """At most this many rows, evenly spread over time."""
        if len(self) <= most:
            return self
        # Jittered, since a fixed stride can land on the same key every day.
        jitter = np.random.default_rng(0).random(most)
        return self[((np.arange(most) + jitter) * len(self) / most).astype(np.int64)]

    @property
    def years(self) -> Ints:
        return self.days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970

    @classmethod
    def of_outcomes(
        cls, table: pd.DataFrame, horizon_days: int, features: Sequence[str] = ()
    ) -> Self:
        """From the columns ``time``, ``key`` and ``outcome``. `join` puts such parts in order."""
        days = table["time"].to_numpy("datetime64[D]").astype(np.int64)
        keys, outcomes = table["key"].to_numpy(object), table["outcome"].to_numpy(np.float64)
        times = table["time"].to_numpy("datetime64[ms]").astype(np.int64)
        within_days = times if (times != days * DAY).any() else None
        return cls(days, days + horizon_days, keys, table[[*features]], outcomes, times=within_days)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        times = [part.times for part in parts if part.times is not None]
        joined = cls(
            np.concatenate([part.days for part in parts]),
            np.concatenate([part.settled for part in parts]),
            np.concatenate([part.keys for part in parts]),
            pd.concat([part.features for part in parts], ignore_index=True),
            np.concatenate([part.outcomes for part in parts]),
            {
                name: np.concatenate([part.baselines[name] for part in parts])
                for name in parts[0].baselines
            },
            times=np.concatenate(times) if len(times) == len(parts) else None,
        )
        return joined[np.argsort(joined.days, kind="stable")]
