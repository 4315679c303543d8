"""A move of many keys at once, which is one page however many they are."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.arrays import Codes, Flags, Floats
from foreshock.desk.rules import Severity
from foreshock.feeds.asset_classes import INDEX, SHARE
from foreshock.feeds.sigma import change
from foreshock.feeds.urgency import SHOCK_SIGMAS
from foreshock.feeds.window import NO_BAR
from foreshock.kernels import kernel
from foreshock.monitors import (
    CLOSED,
    LIVE,
    STALE,
    Column,
    Driver,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    Table,
    View,
)
from foreshock.risks.shock.budget import USUAL_LEVEL, USUAL_PAGES_A_YEAR, still_owed
from foreshock.risks.shock.moves import UNCONFIRMED, amount, stakes_of
from foreshock.risks.shock.stages import NEXT_DAY
from foreshock.times import DAY, NEVER

KEY = "market"
_BROAD_SHARE, _BROAD_SIGMAS = 0.25, 3.0
_LEAST_TYPICAL_MOVE = 2.0
_LEAST_IN_SHOCK, _LEAST_MOVING, _LEAST_EQUITIES = 3, 5, 10
_MEDIAN_FALL = 0.025
"""Late in a crisis sigmas are so large that only this tells a broken market."""
_FIRES, _CRITICAL_STRENGTH = 0.999, 3.0
"""A rule fires above its level, and a count that is just enough gives exactly one."""
_CRITICAL_DEPTH = 2 * SHOCK_SIGMAS
_LEADERS = 5
_MOST_PAGES_A_YEAR, _SHARE_OF_THE_BUDGET = 25, 0.5
_RESERVE_IN_YEARS = 2
"""Markets break in clusters: US shares did on some forty days of 2008."""


class MarketShock(Monitor):
    """How much of the desk is moving at once. It counts the keys that are trading, and needs three.

    Once it has paged, the shocks of single keys are `info`, unless one is far beyond the rest.
    """

    name = "market_shock"
    scope = "market"
    may_skip_steps = True
    inputs = (Input("prices"), Input("rates"))
    outputs = (
        Output(
            "strength",
            "One when a quarter of the keys, and at least five, have moved three sigmas one way; "
            "or a quarter, and at least three, are in shock; or the median of ten or more shares "
            "and indices is 2.5% under its previous close",
        ),
        Output(
            "breadth", "Share of keys that have moved three sigmas, negative for falls", "fraction"
        ),
        Output("typical_move", "Mean size of those moves, in sigmas, or 0"),
        Output("median_return", "Median return of the shares and indices on the day", "fraction"),
    )
    rules = (
        Rule(
            name="MarketShock",
            metric="strength",
            above=_FIRES,
            clear=0.6,
            summary="Market-wide shock",
            runbook=Runbook(
                what_happened="Many of the desk's prices and rates have moved far at once.",
                why_it_matters="Diversification fails on such days, and liquidity thins. It pages "
                "again if it worsens, and on each further day like it.",
                how_to_investigate="The drivers name the leaders, with holdings first by the money "
                "at stake. Each key in shock also has a `Shock` alert on the alerts topic.",
                what_to_do="Review limits, margin and hedges for the whole book.",
            ),
        ),
    )

    def __init__(self, settings: Monitor.Settings) -> None:
        super().__init__(settings)
        self.paged = Table(
            time=Column(NEVER),
            strength=Column(0.0),
            depth=Column(0.0),
            debt=Column(0.0),
            count=Column(0),
        )

    def step(self, view: View) -> Reading | None:
        is_few = len(view.prices) + len(view.rates) < _LEAST_IN_SHOCK
        if is_few and not len(view.scores[view.name_of(self)].table):
            return None
        values, status = _survey(*_columns(view), NO_BAR)
        if status == CLOSED:
            board = view.scores[view.name_of(self)].table
            values = board["values"][0] if len(board) else values
        return Reading([KEY], values[None], status)

    def triage(
        self, view: View, rule: Rule, fired: Sequence[str], firing: Sequence[str]
    ) -> Mapping[str, Severity]:
        if rule.name != "MarketShock" or rule.severity == "info":
            return {}
        [row], paged = self.paged.add([KEY]), self.paged
        board, last = view.scores[view.name_of(self)], int(paged["time"][row])
        strength = board.value(KEY, "strength")
        # Strength counts keys, so it stops rising once they are all in the move.
        is_broad = abs(board.value(KEY, "breadth")) >= _BROAD_SHARE
        depth = board.value(KEY, "typical_move") if is_broad else 0.0
        is_deep = depth >= _CRITICAL_DEPTH
        has_deepened = is_deep and depth >= 2 * paged["depth"][row]
        has_worsened = bool(firing) and (strength >= 2 * paged["strength"][row] or has_deepened)
        is_another_day = (
            view.time - last >= NEXT_DAY
            and strength > rule.level
            and _survey(*_columns(view), last // DAY)[0][0] > rule.level
        )
        if not (fired or has_worsened or is_another_day):
            return {}
        is_critical = has_worsened or is_deep or strength >= _CRITICAL_STRENGTH
        # A desk of wild shares would otherwise be paged every day.
        allowance = _allowance(view)
        debt = 1 + still_owed(paged["debt"][row], view.time - last, allowance)
        if debt > _RESERVE_IN_YEARS * allowance * (1 + is_critical):
            return dict.fromkeys(fired, "info")
        paged["time"][row], paged["strength"][row], paged["debt"][row] = view.time, strength, debt
        paged["depth"][row] = depth
        paged["count"][row] += 1
        return {KEY: "critical" if is_critical else rule.severity}

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        (strength, breadth, _, median), _ = _survey(*_columns(view), NO_BAR)
        if math.isnan(breadth):
            return Explanation(notes=["Fewer than three keys are trading."])
        has_fallen = median <= -_MEDIAN_FALL or math.copysign(1, breadth) < 0
        stakes, moving = stakes_of(view), []
        for series, trading in zip(
            (view.prices, view.rates), _trading(*_columns(view)[:2]), strict=True
        ):
            moves = series.paths["move"]
            is_along = (moves < 0) ^ series.paths["rises_only"] == has_fallen
            rows = np.flatnonzero(trading & (np.abs(moves) >= np.where(is_along, 1, _BROAD_SIGMAS)))
            moving += [(series.keys[row], series.paths[row]) for row in rows]
        moving.sort(
            key=lambda one: (
                -stakes.get(one[0], 0) * abs(one[1]["move"] * one[1]["sigma"]),
                -abs(one[1]["move"]),
            )
        )
        leaders = [_leader(*one, stakes.get(one[0])) for one in moving[:_LEADERS]]
        way = "fallen" if breadth < 0 else "risen"
        parts = [f"{abs(breadth):.0%} of the keys have {way} three sigmas"] if breadth else []
        if not math.isnan(median):
            parts.append(f"the median share or index is at {median:+.1%}")
        headline = ", and ".join(parts) or "many keys are moving fast"
        if strength < _FIRES:
            headline = ", and ".join(["it has eased", *parts])
        elif leaders:
            # A yield's sigmas mean little until they are put in basis points, and a key that rose
            # must not be taken for one of those that fell.
            names = (
                key
                if path["is_relative"] and (path["move"] < 0) == has_fallen
                else f"{key} {_way(path)}"
                for key, path in moving[:3]
            )
            headline += f"; led by {', '.join(names)}"
        is_unsure = 2 * sum(bool(path["unconfirmed"]) for _, path in moving) > len(moving)
        return Explanation(
            leaders,
            caveat=UNCONFIRMED if is_unsure else "",
            headline=headline if metric == "strength" else "",
        )


def typical_move(view: View) -> float:
    """In sigmas, while the market is in a shock that has paged within a day. Otherwise zero."""
    paged = _paged(view)
    if paged is None or view.time - paged["time"][0] > DAY:
        return 0.0
    board = view.scores[MarketShock.name]
    is_in_shock = board.value(KEY, "strength") > _FIRES and board.table["status"][0] == LIVE
    return max(board.value(KEY, "typical_move"), _LEAST_TYPICAL_MOVE) if is_in_shock else 0.0


def market_pages(view: View) -> int:
    paged = _paged(view)
    return 0 if paged is None else int(paged["count"][0])


def _paged(view: View) -> Table | None:
    monitor = view.monitors.get(MarketShock.name)
    return monitor.paged if isinstance(monitor, MarketShock) and len(monitor.paged) else None


def _allowance(view: View) -> float:
    """The market's part of the desk's pages a year, which are a setting of `shock`."""
    asked = getattr(view.monitors.get("shock"), "pages_a_year", USUAL_PAGES_A_YEAR)
    return min(_SHARE_OF_THE_BUDGET * asked, _MOST_PAGES_A_YEAR)


def _way(path: Any) -> str:
    return f"{'down' if path['move'] < 0 else 'up'} {amount(path)}"


def _leader(key: str, path: Any, stake: float | None) -> Driver:
    detail = f"sigmas, {_way(path)}" + (f", {stake:,.0f} at stake" if stake else "")
    return Driver(key, round(float(path["move"]), 1), detail)


type _Pair[T] = tuple[T, T]


def _columns(view: View) -> tuple[_Pair[NDArray[Any]], _Pair[Codes], NDArray[Any], _Pair[Floats]]:
    prices, rates = view.prices.feed, view.rates.feed
    return (
        (prices.paths, rates.paths),
        (prices.status, rates.status),
        prices.terms,
        (prices.windows[0], rates.windows[0]),
    )


@kernel
def _trading(paths: _Pair[NDArray[Any]], statuses: _Pair[Codes]) -> list[Flags]:
    """Live keys, less those whose latest value is a day older than the others'."""
    latest = NEVER
    for some in paths:
        for row in range(len(some)):
            latest = max(latest, some[row].time)
    found = []
    for kind in range(2):
        trading = statuses[kind] == LIVE
        for row in range(len(trading)):
            path = paths[kind][row]
            trading[row] &= path.time > latest - NEXT_DAY or path.unconfirmed
        found.append(trading)
    return found


@kernel
def _survey(
    paths: _Pair[NDArray[Any]],
    statuses: _Pair[Codes],
    terms: NDArray[Any],
    closes: _Pair[Floats],
    after_day: int,
) -> tuple[Floats, int]:
    """With ``after_day``, only what has happened since that day's close counts. A move within the
    day stays in a path for a whole trading day, and would otherwise be news again tomorrow.
    """
    counts, sums, returns = np.zeros(2), np.zeros(2), np.empty(len(terms))
    keys = in_shock = equities = 0
    for kind, trading in enumerate(_trading(paths, statuses)):
        for row in np.flatnonzero(trading):
            path = paths[kind][row]
            # Within a day a move starts at a high or low, which would overstate the day's fall.
            is_daily, move, size = math.isnan(path.pace), path.move, path.size
            before = path.origin if is_daily else closes[kind][row, -2] / path.unit
            if after_day != NO_BAR and not is_daily:
                before = before if path.bar_day > after_day else path.value
                move = change(before, path.value, path.is_relative) / path.sigma
                size = move if path.rises_only else abs(move)
            keys, in_shock = keys + 1, in_shock + (size >= USUAL_LEVEL)
            if abs(move) >= _BROAD_SIGMAS and (move > 0 or not path.rises_only):
                # Fear rises when the market falls.
                side = 0 if move < 0 or path.rises_only else 1
                counts[side], sums[side] = counts[side] + 1, sums[side] + abs(move)
            if kind == 0 and terms[row].asset_class in (SHARE, INDEX) and before > 0:
                returns[equities], equities = path.value / before - 1, equities + 1
    if keys < _LEAST_IN_SHOCK:
        is_heard = (statuses[0] != STALE).sum() + (statuses[1] != STALE).sum() >= _LEAST_IN_SHOCK
        return np.full(4, np.nan), CLOSED if is_heard else STALE
    side, broad = 0 if counts[0] >= counts[1] else 1, _BROAD_SHARE * keys
    median = np.median(returns[:equities]) if equities >= _LEAST_EQUITIES else math.nan
    strength = max(counts[side] / max(broad, _LEAST_MOVING), in_shock / max(broad, _LEAST_IN_SHOCK))
    if -median / _MEDIAN_FALL > strength:
        strength = -median / _MEDIAN_FALL
    typical = sums[side] / counts[side] if counts[side] else 0.0
    return np.array([strength, (2 * side - 1) * counts[side] / keys, typical, median]), LIVE
