import pytest

from foreshock.feeds.claims import Ledger
from foreshock.feeds.events import Claim, Indicator
from foreshock.feeds.indicators import Indicators
from foreshock.times import DAY
from tests.desks import start

APRIL, MAY = 100, 200


def test_a_revision_counts_from_its_publication_and_is_still_one_observation():
    known, first = Indicators(), Indicator("GBR", "growth", "2024Q1", APRIL, 1.0)
    known.advance([first])
    assert known.latest("GBR", "growth").value == 1.0
    known.advance([Indicator("GBR", "growth", "2024Q1", MAY, -0.5)])
    known.advance([first])
    assert [figure.value for figure in known.periods("GBR", "growth").values()] == [-0.5]
    assert known.changed == []


def test_revising_an_old_period_does_not_make_it_the_latest():
    known = Indicators()
    known.advance([Indicator("GBR", "x", "2006", APRIL, 1), Indicator("GBR", "x", "2005", MAY, 2)])
    assert known.latest("GBR", "x").period == "2006"


def test_an_amendment_names_what_it_replaces():
    ledger = Ledger(10)
    ledger.advance([Claim("c", "motor", APRIL, 100.0, {"age": 31})])
    [change] = ledger.advance([Claim("c", "home", MAY, -20.0)])
    assert (change.previous, change.first_time) == (Claim("c", "motor", APRIL, 100.0), APRIL)


def test_a_repeat_does_not_undo_an_amendment_of_the_same_date_even_after_a_restart():
    original, ledger, restarted = Claim("c", "motor", APRIL, 100.0), Ledger(10), Ledger(10)
    assert len(ledger.advance([original, Claim("c", "motor", APRIL, 80.0)])) == 2
    restarted.restore(ledger.snapshot())
    assert restarted.advance([original]) == []


def test_an_amendment_without_an_amount_keeps_the_earlier_one():
    ledger, verdict = Ledger(10), Claim("c", "motor", MAY, fraud=True)
    changes = ledger.advance([Claim("c", "motor", APRIL, 100.0), verdict, verdict])
    assert [change.claim.amount for change in changes] == [100, 100]


def test_the_ledger_says_what_it_left_out_or_assumed_even_after_a_restart():
    ledger, restarted = Ledger(2, max_books=2), Ledger(2, max_books=2)
    first = Claim("a", "motor", APRIL, 1.0)
    ledger.advance([first, Claim("a", "motor", MAY, 2.0)])
    ledger.advance([first])
    assert list(ledger.diagnose()) == []
    ledger.advance([Claim("a", "motor", APRIL, 3.0), Claim("a", "home", MAY, 2.0)])
    ledger.advance([Claim("b", "home", MAY), Claim("c", "home", MAY), Claim("d", "pets", MAY)])
    restarted.restore(ledger.snapshot())
    refused, outdated, moved, forgotten = map(str, restarted.diagnose())
    assert "'pets'" in refused
    assert "amendments dated before" in outdated
    assert "another book" in moved
    assert "remembered_claims" in forgotten


def test_the_ledger_forgets_the_claim_that_changed_longest_ago():
    ledger = Ledger(2)
    a, b, c = (Claim(name, "motor", APRIL, 1.0) for name in "abc")
    ledger.advance([a, b])
    ledger.advance([Claim("a", "motor", MAY, 2.0)])
    ledger.advance([c])
    assert [change.claim.id for change in ledger.advance([a, b])] == ["b"]


def test_books_and_entities_past_the_limit_raise_an_alert():
    run = start("max_books = 1\nmax_keys = 1", ["feeds"]).feed(
        claims=[Claim("a", "motor", 0, 1.0), Claim("b", "home", DAY, 1.0)],
        indicators=[Indicator("GBR", "x", "2006", 0, 1), Indicator("USA", "x", "2006", 2 * DAY, 1)],
    )
    assert run.changes == [("TooManyKeys", kind, "firing") for kind in ("claims", "indicators")]


@pytest.mark.parametrize(
    "periods",
    [
        ("2024-9", "2024-10"),
        ("2024M9", "2024-10", "202411", "Dec 2024", "1/2025"),
        ("Q4 2023", "2024Q1", "2024-04-30", "2024-H1", "FY2024"),
        ("2024-W9", "2024-W10"),
        ("2024-03-01 9:00", "2024-03-01T10:00", "2024-03-02"),
    ],
)
def test_the_latest_figure_is_of_the_period_that_ends_last_however_it_is_spelt(periods):
    known = Indicators()
    for count, period in enumerate(periods):
        known.advance([Indicator("GBR", "growth", period, MAY - count, 1.0)])
        assert known.latest("GBR", "growth").period == period


def test_of_two_spellings_of_one_period_the_later_publication_counts():
    known = Indicators()
    known.advance([Indicator("GBR", "growth", "2024Q1", APRIL, 1.0)])
    known.advance([Indicator("GBR", "growth", "2024-Q1", MAY, 2.0)])
    assert known.latest("GBR", "growth").value == 2.0
