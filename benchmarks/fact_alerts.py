"""How often the rules that report present facts fire on real data: rows of docs/default-rules.md.

Needs the data sets that FORESHOCK_TEST_DATA names.
"""

import calendar
from collections import Counter

import pandas as pd

from benchmarks.claims import CALENDAR
from benchmarks.default_rules import Row
from benchmarks.shock_pages import YEAR, alerts_of, table_of, years_of

WITHOUT_DATA = (
    *("AuditImpossible", "ImpossibleEvidence", "LimitNotJudged", "NameMatchesNothing"),
    *("ServiceErrorsHigh", "TooManyKeys", "TooManyPositions", "UnpricedPosition"),
)
"""They are about a desk's own audits, networks, limits or size, of which none is public."""
FORECASTS_WITHOUT_DATA = ("ForecastHigh", "FraudRiskHigh")
"""One serves a desk's own model, and the other reads controls that no public data set records."""


def rows(rules, alerts, years, unit, data):
    """How often each rule fired, whatever its severity."""
    fired = Counter(one.rule for one in alerts if one.state == "firing")
    return (
        Row(rule=rule, forecasts=False, data=data, pages=fired[rule] / years, unit=unit)
        for rule in rules
    )


def market_desk(folder):
    def read(name, **keys):
        table = table_of(folder / "markets" / f"{name}_daily.csv").loc["1998":"2025"]
        return table[list(keys)].rename(columns=keys)

    prices = pd.concat([read("sp500", close="SP500"), read("wti", wti="WTI")], axis=1, sort=True)
    rates = [
        read("vix", vix="VIX"),
        read("treasury", y3m="US3M", y10y="US10Y"),
        read("credit_spreads", baa10y="BAA10Y"),
    ]
    rates = pd.concat(rates, axis=1, sort=True)
    held = {"portfolio": ["index"], "symbol": "SP500", "time": prices.index[:1], "quantity": 1}
    fired = alerts_of("", {"prices": prices, "rates": rates, "positions": pd.DataFrame(held)})
    years, span = years_of(prices), "daily, 1998 to 2025"
    yield from rows(
        ["LossPastValueAtRisk", "ValueAtRiskTooLow", "StalePosition"],
        *(fired, years, "portfolio-year", f"A holding of the S&P 500, {span}"),
    )
    desk = f"The S&P 500, oil, the VIX, two yields and a spread, {span}"
    yield from rows(["MonitorFailed", "AlertStuck"], fired, years, "desk-year", desk)
    yield from rows(
        ["ModelInputsDrifting", "ModelNeedsRetraining"],
        *(fired, years, "desk-year", f"{desk}. The models were fitted on these years: expect more"),
    )


def vehicle_claims(folder):
    """Dated by the accident, for which the file gives a month, a week of it and a weekday."""
    table = pd.read_csv(folder / "claims/claims_vehicle_fraud.csv")
    month = table.Month.map(list(calendar.month_abbr).index)
    first = pd.to_datetime({"year": table.Year, "month": month, "day": 1})
    weekday = table.DayOfWeek.map(list(calendar.day_name).index)
    days = 7 * (table.WeekOfMonth - 1) + (weekday - first.dt.weekday) % 7
    days = days.where(days < first.dt.days_in_month, days - 7)
    claims = table.rename(columns={"PolicyNumber": "id", "FraudFound": "fraud"})
    claims = claims.drop(columns=CALENDAR)
    return claims.assign(book="motor", time=first + pd.to_timedelta(days, "D"))


def claims_desks(folder):
    fire = pd.read_csv(folder / "claims/losses_danish_fire.csv", parse_dates=["Date"])
    fire = pd.DataFrame({"id": fire.index, "book": "fire", "time": fire.Date, "amount": fire.Total})
    fired = alerts_of("", {"claims": fire})
    yield from rows(
        ["ClaimsSurge", "ClaimsCostly", "ClaimsSilent"],
        *(fired, span_of(fire), "book-year", "Danish fire losses, 1980 to 1990"),
    )
    motor = vehicle_claims(folder)
    late = motor.time + pd.Timedelta(days=30)
    verdicts = motor[["id", "book"]].assign(time=late, fraud=motor.fraud == "Yes")
    claims = pd.concat([motor.drop(columns="fraud"), verdicts[late <= motor.time.max()]])
    data = "Vehicle claims, 1994 to 1996, with verdicts 30 days late"
    fired = alerts_of("", {"claims": claims.sort_values("time", kind="stable")})
    yield from rows(["FraudSurge", "ModelErrorsDrifting"], fired, span_of(motor), "book-year", data)


def span_of(claims):
    return (claims.time.max() - claims.time.min()) / YEAR


def default_rule_rows(folder):
    yield from (Row(rule=rule, forecasts=False) for rule in WITHOUT_DATA)
    yield from (Row(rule=rule, forecasts=True) for rule in FORECASTS_WITHOUT_DATA)
    for desks in (claims_desks, market_desk):
        yield from desks(folder)
