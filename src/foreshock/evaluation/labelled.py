"""From an analyst's own table, with a column to predict, to a data set."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.evaluation.columns import require_column
from foreshock.evaluation.dataset import Dataset
from foreshock.evaluation.identifiers import (
    as_dates,
    follows_the_rows,
    holds_unread_dates,
    identifier_reason,
)
from foreshock.files import ReadOptions, read_table
from foreshock.files.headers import TIME_NAMES, plain
from foreshock.files.numbers import MISSING

type Label = str | int | bool
Days = Annotated[int, msgspec.Meta(ge=0, le=36500)]

_AFFIRMATIVE = ("1", "true", "yes", "y")
_BIRTH = re.compile(r"birth|born|dob")
_MOST_NUMBERED_CATEGORIES = 10
_NAMES_SHOWN = 12


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the columns of a labelled table are."""

    file: str | None = None
    time: str | Literal[False] | None = None
    """By default a column of dates, if there is one. ``false`` says that the rows have no order."""
    key: str | None = None
    columns: tuple[str, ...] | None = None
    """The features. By default every other column, less ids and dates."""
    keep: tuple[str, ...] = ()
    """Features, though they look like ids or dates."""
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Features whose numbers are mere names."""
    ahead_rows: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """Forecast the label as it will be this many of its key's rows later."""
    settles_days: Days | None = None
    """Or, if the label already looks ahead, how many days after its row it becomes known."""


@dataclass(frozen=True)
class LabelledTable:
    data: Dataset
    """Texts, and numbers that are names, have the dtype ``category``."""
    file_rows: Ints
    time: str | None
    description: str
    notes: list[str]
    """What was left out or assumed, and how to change that."""


def read_labelled(
    path: Path,
    label: str | None,
    positive: Label | None,
    layout: Layout,
    reading: ReadOptions | None = None,
    *,
    classify: bool = False,
    section: str = "",
    also_keep: Collection[str] = (),
) -> LabelledTable:
    """A label of two values, or with ``positive``, is an event; with ``classify`` it must be one.

    ``section`` is what precedes the layout's settings in the recipe, for messages.
    ``also_keep`` holds the names that the rest of the recipe uses, which need not be columns.
    """
    table = read_table(path, reading)
    if label is None:
        raise InputError(f"say which column of {path} to predict, with --label: {_some(table)}")

    def found(*names: str | Literal[False] | None) -> list[str]:
        return [require_column(table, name, path) for name in names if name]

    (label,), key, ignored = found(label), found(layout.key), found(*layout.ignore)
    categorical, listed = found(*layout.categorical), found(*layout.columns or ())
    asked_for = {*categorical, *listed, *found(*layout.keep), *also_keep}
    present, event = _outcomes(table[label], positive, classify, f"{path}: column {label!r}")
    if layout.time is None:
        time = _time_column(path, table.drop(columns=label), ignored, section)
    else:
        time = next(iter(found(layout.time)), None)
    if layout.ahead_rows and layout.settles_days is not None:
        raise InputError(f"set either {section}settles_days or {section}ahead_rows, not both")
    if layout.ahead_rows and not time:
        raise InputError(f"{section}ahead_rows needs a column of dates, and {path} has none")

    by_label = not time and pd.Series(present).dropna().diff().abs().gt(0).sum() == 1
    features, notes = {}, []
    for name in listed or table.columns:
        # The label's present value is fair evidence only for a forecast of its later value.
        if name in (*key, *ignored) or (name == label and not layout.ahead_rows):
            continue
        if name not in (*asked_for, label) and (why := _unusable(table[name], time, by_label)):
            if name != time:
                notes.append(
                    f"Left out the column {name!r}, which {why}. To use it, list it in "
                    f"{section}keep."
                )
        else:
            features[name] = _feature(path, table[name], name in categorical, section)
    if not features:
        raise InputError(" ".join([f"{path} has no column to predict {label!r} from.", *notes]))

    days = pd.Series(table.index)
    if time:
        days = _days(path, table[time], section)
        notes.append(
            f"The rows are in order of {time!r}, and are never shuffled. If that is not when they "
            f"were made, set {section}time to another column, or to false."
        )
        if layout.settles_days is None and not layout.ahead_rows:
            notes.append(
                f"Each {label!r} is taken to be known on its row's day. If it comes later, set "
                f"{section}settles_days."
            )
        if undated := len(table) - len(days):
            notes.append(f"Left out {undated:,} rows that have no {time!r}.")
    elif years := [name for name in features if plain(name) == "year" and layout.time is None]:
        notes.append(
            f"The rows count as undated. To order them, set {section}time to {years[0]!r}."
        )
    order = days.index.to_numpy()
    keys = table[key[0]].map(str) if key else pd.Series(path.stem, table.index)
    known = pd.DataFrame({"outcome": present[order], "day": days})
    if layout.ahead_rows:
        known = known.groupby(keys[order]).shift(-layout.ahead_rows)
    data = Dataset(
        days.to_numpy(),
        known["day"].fillna(0).to_numpy(np.int64) + ((layout.settles_days or 0) if time else 0),
        keys.to_numpy(object)[order],
        pd.DataFrame(features).iloc[order],
        known["outcome"].to_numpy(),
        {"persistence": present[order]} if layout.ahead_rows else {},
        dated=bool(time),
    )
    labelled = ~np.isnan(data.outcomes)
    if not labelled.all():
        notes.append(f"Left out {(~labelled).sum():,} rows whose outcome is not known.")
    data = data[labelled]
    description = f"{path.name}: {len(data):,} rows and {len(features)} features"
    if event is not None and len(data):
        events = f"{data.outcomes.sum():,.0f} ({data.outcomes.mean():.1%})"
        description += f"; {label} is {event} in {events}"
    return LabelledTable(data, order[labelled], time, f"{description}.", notes)


def _time_column(path: Path, table: pd.DataFrame, ignored: list[str], section: str) -> str | None:
    """A column that is no feature still dates the rows. Dates of birth and rare dates do not."""
    filled = [name for name in table.columns if table[name].count() >= len(table) / 2]
    dates = {name: as_dates(table[name]) for name in filled if not _BIRTH.search(plain(name))}
    dated = {
        n: each.count() for n, each in dates.items() if each is not None and each.nunique() > 1
    }
    if dated:
        return min(dated, key=lambda n: (n in ignored, plain(n) not in TIME_NAMES, -dated[n]))
    # Dates that could not be read must not pass unseen: the rows would then be shuffled.
    for name, each in dates.items():
        if each is None and name not in ignored and holds_unread_dates(table[name]):
            raise _not_dates(path, table[name], section)
    return None


def _days(path: Path, column: pd.Series, section: str) -> pd.Series:
    """The day of each row that has one, in order of time."""
    if (dates := as_dates(column, is_time=True)) is None:
        raise _not_dates(path, column, section)
    dates = dates.dropna().sort_values(kind="stable")
    return pd.Series(dates.to_numpy().astype("datetime64[D]").astype(np.int64), dates.index)


def _not_dates(path: Path, column: pd.Series, section: str) -> InputError:
    return InputError(
        f"{path}: the column {column.name!r} needs a date, such as 2024-01-31, in every cell that "
        f"is filled; if the rows have no order in time, set {section}time = false"
    )


def _unusable(column: pd.Series, time: str | None, sorted_by_label: bool) -> str | None:
    if column.isna().all():
        return "is empty"
    if column.name == time or as_dates(column) is not None or holds_unread_dates(column):
        return "holds dates"
    if reason := identifier_reason(column, dated=bool(time)):
        return reason
    if sorted_by_label and follows_the_rows(column):
        return "follows the order of a file that is sorted by its label"
    return None


def _feature(path: Path, column: pd.Series, is_categorical: bool, section: str) -> pd.Series:
    if column.dtype.kind == "M":
        return (column.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    if not is_categorical and column.dtype.kind != "O":
        return column.replace([np.inf, -np.inf], np.nan)
    cells = column.dropna().drop_duplicates()
    texts = cells[~np.isfinite(pd.to_numeric(cells, errors="coerce"))]
    # One slip in a column of numbers would quietly turn them all into categories.
    numbered = len(cells) - len(texts) > _MOST_NUMBERED_CATEGORIES
    if not is_categorical and numbered and 0 < len(texts) <= max(3, len(cells) / 10):
        raise InputError(
            f"{path}: column {column.name!r} holds numbers, but record {texts.index[0] + 1} has "
            f"{texts.iloc[0][:40]!r}; mend it, or list the column in {section}categorical"
        )
    return column.astype("category")


def _outcomes(
    label: pd.Series, positive: Label | None, classify: bool, place: str
) -> tuple[Floats, str | None]:
    """Each row's outcome or NaN, and the label that is the event if there is one."""
    if not classify and positive is None and label.dtype.kind in "iuf" and label.nunique() > 2:
        return label.where(np.isfinite(label)).to_numpy(np.float64), None
    texts = label.dropna().map(_as_text).astype(str)
    # A mark such as "?" is no label, but "-" beside "+" is a class.
    texts = texts[~texts.str.lower().isin({*MISSING} - ({"-"} if "+" in {*texts} else set()))]
    spelling, words = {text.casefold(): text for text in texts.unique()}, texts.str.casefold()
    held = _some(spelling.values()) or "nothing"
    if len(spelling) < 2:
        raise InputError(
            f"{place} holds only {held}; with one class only there is nothing to learn"
        )
    if positive is not None:
        if (event := _as_text(positive).casefold()) not in spelling:
            raise InputError(f"{place} never holds {positive!r}; --positive is one of {held}")
    else:
        counts = words.value_counts()
        event = min(spelling, key=lambda word: (word not in _AFFIRMATIVE, counts[word], word))
        if len(spelling) > 2 or not (classify or event in _AFFIRMATIVE):
            raise InputError(f"{place} holds {held}; say which is the event, with --positive")
    outcomes = (words == event).astype(float).reindex(label.index)
    return np.asarray(outcomes, np.float64), spelling[event]


def _as_text(label: object) -> str:
    """A 1 stays a 1 when blanks have made its column one of floats."""
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def _some(names: Iterable[object]) -> str:
    quoted = [repr(str(name)[:40]) for name in names]
    more = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
