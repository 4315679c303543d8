"""Nothing is dropped, guessed or left unjudged in silence."""

import pytest

from foreshock.feeds.events import Claim, Position
from foreshock.times import parse_time
from tests.desks import start

DAYS = [f"2024-03-{day:02}" for day in (4, 5, 6, 7, 8)]
PRICES = [("ACME", day, 100 + index) for index, day in enumerate(DAYS)]
FIRST = parse_time(DAYS[0])[0]
HELD = [Position("core", "ACME", FIRST, 10)]


def limit(metric, keys="*", monitor="portfolio"):
    return f'[rules.Limit]\nmonitor="{monitor}"\nmetric="{metric}"\nkeys=["{keys}"]\nabove=1e6\n'


def found(run, kind):
    return [str(one) for one in run.engine.diagnostics() if one.kind == kind]


@pytest.mark.parametrize("name", ["Core", "cor", "core ", "co?e/*"])
def test_a_rule_on_a_key_that_matches_nothing_is_a_data_alert(name):
    run = start(limit("value", name)).feed(PRICES, positions=HELD)
    [alert] = run.alerts
    assert (alert.rule, alert.key, alert.route) == ("NameMatchesNothing", "rules.Limit", "data")
    assert alert.notes == found(run, "unmatched")
    assert repr(name) in alert.notes[0]
    assert "core" in alert.notes[0].partition("Correct")[2]


def test_it_resolves_when_the_key_comes():
    later = Position("hedge", "ACME", parse_time(DAYS[2])[0], 5)
    run = start(limit("value", "hedge")).feed(PRICES, positions=[*HELD, later])
    assert [state for _, _, state in run.changes] == ["firing", "resolved"]


@pytest.mark.parametrize("keys", ["*", "core", "co*"])
def test_a_limit_pages_only_if_its_figure_is_unknown(keys):
    assert start(limit("value", keys)).feed(PRICES, positions=HELD).changes == []
    [alert] = start(limit("var", keys)).feed(PRICES, positions=HELD).alerts
    assert (alert.rule, alert.route) == ("LimitNotJudged", "data")
    assert "the var of core" in alert.notes[0]


def test_a_rule_on_every_price_is_named_while_one_warms_up_but_pages_no_one():
    run = start(limit("volatility", monitor="rolling")).feed(PRICES)
    assert run.changes == []
    assert any("volatility of ACME" in text for text in found(run, "unjudged"))


def test_a_limit_on_a_monitor_with_no_input_is_named():
    texts = found(start(limit("var")).feed(PRICES), "missing_input")
    assert any(text.startswith("rules.Limit") for text in texts)


def test_every_monitor_that_scores_nothing_is_named_with_what_it_lacks():
    run = start().feed(PRICES)
    text = " ".join(found(run, "missing_input"))
    # A desk of a few shares is not nagged for being no market.
    unasked = {"systemic_stress", "cross_section", "crash_loss", "yield_curve", "recession"}
    for name, board in run.engine.view.scores.items():
        if name in unasked:
            assert name not in text
        elif not len(board.table) and run.engine.monitors[name].scope not in ("feed", "model"):
            assert name in text
    assert "is of class index" in text
    assert "positions" in text


@pytest.mark.parametrize("twin", ["CORE", "core\u00a0", "co\u200bre", "core\t", "\uff43ore"])
def test_keys_that_look_alike_are_named(twin):
    run = start().feed(
        [(key, DAYS[0], 1) for key in ("core", twin, "ACME")],
        positions=[*HELD, Position(twin, "ACME", FIRST, 1)],
        claims=[Claim(key, key, FIRST, 1.0) for key in ("core", twin)],
    )
    texts = [text for text in found(run, "assumed") if "look alike" in text]
    assert sorted(text.partition(":")[0] for text in texts) == ["books", "portfolios", "prices"]
    assert all(ascii(twin) in text for text in texts)


@pytest.mark.parametrize("prices", [[], [("SP500", DAYS[0], 1)]])
def test_evidence_that_is_found_under_another_spelling_is_no_look_alike(prices):
    run = start().feed(prices, [(key, DAYS[0], 2) for key in ("vix", "baa10y")])
    assert not [text for text in found(run, "assumed") if "look alike" in text]


def test_two_publishers_names_for_one_series_are_named_unless_it_is_a_tenor():
    prices = [(key, DAYS[0], 20) for key in ("^VIX", "^TNX", "^GSPC", "CL=F", "DCOILWTICO")]
    run = start().feed(prices, [(key, DAYS[0], 20) for key in ("VIXCLS", "DGS10")])
    [text] = [text for text in found(run, "assumed") if "one series" in text]
    assert "prices/^VIX and rates/VIXCLS" in text


def about(run, monitor):
    return [str(one) for one in run.engine.diagnostics() if monitor in str(one)]


def test_a_monitor_that_says_why_it_has_no_score_is_not_named_again():
    [note] = about(start().feed(PRICES), "market_stress")
    assert 'class = "index"' in note
    warming = start().feed([("SP500", *row[1:]) for row in PRICES])
    assert any("it needs more bars" in note for note in about(warming, "market_stress"))
    assert about(warming, "MarketStressHigh") == []


def test_a_written_rule_and_a_warming_price_are_still_named_beside_that():
    run = start(limit("probability", monitor="market_stress").replace("1e6", "0.5"))
    run.feed([("SP500", *row[1:]) for row in PRICES])
    subjects = {text.partition(":")[0] for text in found(run, "unjudged")}
    assert subjects == {"rules.Limit", "rules.InstrumentStressHigh", "rules.SystemicStressHigh"}


def test_the_series_that_scores_go_without_are_named_in_one_note():
    prices = [("SP500", *row[1:]) for row in PRICES]
    assert about(start().feed(prices), "rates/VIX") == []
    run = start("".join(f"monitors.market_{n}.inputs.vix = 'VIX'\n" for n in ("stress", "crisis")))
    [note] = about(run.feed(prices), "rates/VIX")
    assert "market_stress" in note
    assert "market_crisis" in note
