"""What the tests of awkward portfolios share."""

from foreshock.feeds.events import Position
from foreshock.risks.portfolio.declarations import RECORD
from foreshock.times import parse_time
from tests.risks.portfolio.test_monitor import (
    latest,
)

INDEXED = 'benchmark = "INDEX"\n'
START = parse_time("2020-06-01")[0]


def diagnostics(run, kind):
    found = run.engine.monitors["portfolio"].diagnose(run.engine.view)
    return " ".join(str(one) for one in found if one.kind == kind)


def record_of(run):
    return {output.name: latest(run, output.name) for output in RECORD}


def position(symbol, quantity, portfolio="book", time=START, **terms):
    return Position(portfolio, symbol, time, quantity, **terms)
