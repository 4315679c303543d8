import pytest

from foreshock.feeds.events import Claim
from foreshock.times import DAY, end_of_day
from tests.desks import start

MONITORS = ["claims_feed", "claims_activity"]


def steady(days, per_day=3, book="motor"):
    return [
        Claim(f"{book}-{day}-{index}-{per_day}", book, end_of_day(day), 100.0)
        for day in days
        for index in range(per_day)
    ]


def latest(run, metric, book="motor"):
    return run.history("claims_activity", book, metric)[-1][1:]


def test_a_repeat_counts_once_an_amendment_replaces_and_a_recovery_nets():
    first = Claim("c-1", "motor", end_of_day(1), 100.0)
    later = [
        Claim("c-1", "motor", end_of_day(2), 80.0),
        Claim("r-1", "motor", end_of_day(3), -30.0),
    ]
    run = start(only=MONITORS).feed(claims=[first, first, *later])
    assert run.values("claims_activity", "motor", "amount") == [100, 80, 50]
    assert run.values("claims_activity", "motor", "count") == [1, 1, 1]
    assert latest(run, "count_ratio") == (None, "warming")


def test_an_amendment_corrects_the_week_of_the_claim_and_may_change_its_book():
    run = start(only=MONITORS).feed(claims=steady(range(50)))
    old, recent = "motor-20-0-3", "motor-49-0-3"
    time = end_of_day(50)
    run.feed(claims=[Claim(old, "motor", time, 1e6), Claim(recent, "home", time, 100.0)])
    assert latest(run, "amount") == (1700, "live")
    assert latest(run, "count", "home") == (1, "live")


def test_a_surge_fires_explains_itself_and_resolves():
    run = start(only=MONITORS).feed(claims=steady(range(100)))
    assert latest(run, "count_ratio") == (pytest.approx(1), "live")
    run.feed(claims=steady([100], per_day=35))
    assert run.changes == []
    run.feed(claims=steady([101], per_day=15))
    assert run.changes == [("ClaimsSurge", "motor", "firing")]
    assert "65 in 7 days, 3.1 times the usual" in [one.detail for one in run.alerts[0].drivers]
    run.feed(claims=steady(range(102, 110)))
    assert run.changes[-1] == ("ClaimsSurge", "motor", "resolved")


def test_a_silent_book_is_stale_and_pages_the_data_route():
    run = start(only=MONITORS).feed(claims=steady(range(60)))
    run.at(end_of_day(71))
    assert run.changes == []
    run.at(end_of_day(72))
    assert latest(run, "count") == (None, "stale")
    (alert,) = run.alerts
    assert (alert.rule, alert.route) == ("ClaimsSilent", "data")
    assert alert.input_ages == {"claims/motor": pytest.approx(13 * DAY / 1000)}
    run.feed(claims=steady([73]))
    assert latest(run, "count") == (3, "live")
    assert run.changes[-1] == ("ClaimsSilent", "motor", "resolved")


def test_a_feed_that_dies_during_a_surge_does_not_resolve_it():
    run = start(only=MONITORS).feed(claims=steady(range(100)) + steady([100], per_day=60))
    for day in range(101, 130):
        run.at(end_of_day(day))
    assert ("ClaimsSurge", "motor", "firing") in run.changes
    assert ("ClaimsSurge", "motor", "resolved") not in run.changes


def test_claims_that_come_once_a_month_are_neither_surges_nor_silences():
    run = start(only=MONITORS).feed(claims=steady(range(0, 900, 30), per_day=80))
    assert run.changes == []
