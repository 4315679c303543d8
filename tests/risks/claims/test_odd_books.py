"""Backdated claims, outages, absurd amounts and missing ones, through all the claims monitors."""

import math
from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock import archive
from foreshock.feeds.events import Claim, Command, Indicator
from foreshock.risks.claims.exposure import watched_days
from foreshock.times import DAY, end_of_day
from tests.desks import start

MONITORS = ["claims_feed", "claims_activity", "claim_fraud", "loss_capital"]
MEAN_CLAIM = math.exp(6.5 + 0.5)


def claims_on(days, rate=20, book="motor"):
    random = np.random.default_rng(0)
    return [
        Claim(f"{book}-{day}-{n}", book, end_of_day(day), random.lognormal(6.5, 1))
        for day in days
        for n in range(random.poisson(rate))
    ]


def strays(days, amount=900.0):
    return [Claim(f"stray-{n}", "motor", end_of_day(day), amount) for n, day in enumerate(days)]


def replay(claims):
    return start(only=MONITORS).feed(claims=sorted(claims, key=lambda claim: claim.time))


def known(run, metric, monitor="loss_capital"):
    return np.array([one for one in run.values(monitor, "motor", metric) if one is not None])


def said(run):
    monitors = run.engine.monitors.values()
    return " ".join(str(one) for monitor in monitors for one in monitor.diagnose(run.engine.view))


def assert_is_a_calm_book_of_twenty_a_day(run):
    capital = known(run, "capital")
    assert len(capital) > 0
    assert (capital > 20 * 365 * MEAN_CLAIM).all()
    assert (capital < 1.6 * 20 * 365 * MEAN_CLAIM).all()
    assert (known(run, "capital_low") < capital).all()
    assert (capital < known(run, "capital_high")).all()
    assert known(run, "losses") == pytest.approx(20 * 365, rel=0.08)
    assert known(run, "count_ratio", "claims_activity") == pytest.approx(1, abs=0.35)
    assert run.alerts == []


@pytest.mark.parametrize(
    "days", [[-10], [-90], [-60_000], [-400, -200, -35], range(-700, 0, 60), [-90] * 300]
)
def test_backdated_claims_change_nothing(days):
    run = replay(claims_on(range(200)) + strays(days))
    assert_is_a_calm_book_of_twenty_a_day(run)


@pytest.mark.parametrize("arrival", [0, 50])
def test_many_backdated_claims_on_a_running_desk_change_nothing(arrival):
    run = start(only=MONITORS)
    for day in range(130):
        today = [msgspec.structs.replace(one, id=f"{day}{one.id}") for one in on_day(day)]
        run.at(end_of_day(day), claims=today + strays(range(-300, 0)) * (day == arrival))
    assert_is_a_calm_book_of_twenty_a_day(run)


@cache
def steady():
    return claims_on(range(200))


def on_day(day):
    return [claim for claim in steady() if claim.time // DAY == day]


def test_a_history_that_follows_the_first_live_claims_is_used():
    run = start(only=MONITORS).at(end_of_day(199), claims=on_day(199))
    assert_is_a_calm_book_of_twenty_a_day(run.at(end_of_day(199) + 60_000, claims=steady()))


@pytest.mark.parametrize("length", [8, 60, 700, 30_000])
@pytest.mark.parametrize("backlog", [False, True])
def test_an_outage_is_not_a_time_without_claims(length, backlog):
    claims = claims_on([*range(130), *range(130 + length, 230 + length)])
    run = replay(claims + strays([130 + length] * 20 * min(length, 60) * backlog, MEAN_CLAIM))
    assert_is_a_calm_book_of_twenty_a_day(run)
    assert ("as unwatched" in said(run)) == (length < 30_000)


@pytest.mark.parametrize(("rate", "length", "count"), [(20, 120, 30), (20, 21, 9), (5, 90, 20)])
def test_strays_do_not_hide_an_outage(rate, length, count):
    claims = claims_on([*range(200), *range(200 + length, 260 + length)], rate)
    run = replay(claims + strays(np.linspace(201, 198 + length, count).astype(int).tolist()))
    assert known(run, "losses") == pytest.approx(rate * 365, rel=0.12)
    assert known(run, "capital")[-1] == pytest.approx(known(replay(claims), "capital")[-1], rel=0.1)
    assert "as unwatched" in said(run)
    assert run.alerts == []


def test_a_feed_that_is_down_to_a_trickle_is_unknown_and_named():
    run = replay(steady() + strays(range(202, 260, 4)))
    assert run.values("claims_activity", "motor", "count_surge")[-1] is None
    assert "taken as an outage" in said(run)
    assert "outage" not in said(replay(steady()))


@pytest.mark.parametrize(
    "rates",
    [
        [1.2] * 1800,
        ([20] * 244 + [1] * 120) * 3,
        [20] * 400 + [4] * 100 + [20] * 100,
        [1] * 100 + [30] * 70 + [1] * 150,
        [20] * 200 + [1] * 250,
    ],
    ids=["chance", "season", "lull", "long storm", "shrunk"],
)
def test_a_books_own_quiet_spells_are_watched(rates):
    counts = np.random.default_rng(0).poisson(rates)[::-1].astype(float)
    assert watched_days(counts, len(counts) - 1, 0).mean() > 0.96


def test_a_start_after_many_strays_is_named_as_one_reading_and_leaves_no_mark():
    run = replay(claims_on(range(200)) + strays(range(-360, 0, 9)))
    assert "the feed has only now started" in run.alerts[0].notes[0]
    assert max(alert.time for alert in run.alerts) // DAY <= 42
    assert run.alerts[-1].state == "resolved"
    assert known(run, "capital")[-1] == pytest.approx(known(replay(steady()), "capital")[-1], 0.02)


def test_a_backdated_claim_neither_pages_for_silence_nor_hides_a_later_one():
    clock = claims_on(range(-400, 60), rate=9, book="other")
    run = replay(clock + strays([-400]) + claims_on(range(30)))
    assert run.changes == [("ClaimsSilent", "motor", "firing")]
    assert run.alerts[0].time // DAY == 29 + 13


@pytest.mark.parametrize(
    ("rate", "days"), [(0.1, range(1500)), (28, [d for d in range(400) if d % 7 < 5])]
)
def test_quiet_days_of_a_thin_or_weekday_book_are_watched(rate, days):
    claims = claims_on(days, rate)
    span = (claims[-1].time - claims[0].time) / DAY
    run = replay(claims)
    assert known(run, "losses")[-1] == pytest.approx(len(claims) / span * 365, rel=0.1)
    assert "unwatched" not in said(run)


def test_a_storm_on_a_thin_book_still_pages():
    run = replay(claims_on(range(400), rate=0.1) + strays([400] * 100))
    assert ("ClaimsSurge", "motor", "firing") in run.changes


def thin(amount):
    days = [*range(0, 240, 30), *range(300, 400, 30)]
    return replay(claims_on(days, rate=5) + strays([270], amount))


@pytest.mark.parametrize("amount", [1e-300, 5.5e-17, 0.01, 1, 0, -1e100, 1e9, 1e15, 1e100, None])
def test_one_absurd_amount_in_a_thin_book_leaves_capital_as_it_was(amount):
    run = thin(amount)
    assert known(run, "capital")[-1] == pytest.approx(known(thin(700), "capital")[-1], rel=0.4)
    assert ("leaves out a few losses" in said(run)) == (amount is not None and amount > 1)


def test_capital_covers_a_loss_that_came_in_the_books_only_year_and_says_that_it_rests_on_it():
    run = thin(1e6)
    assert 1e6 < known(run, "capital")[-1] < 3e6
    assert "rests on one loss" in said(run)


@pytest.mark.parametrize("unit", [1e-300, 1e90])
def test_amounts_beyond_any_currency_give_no_capital(unit):
    run = replay([msgspec.structs.replace(one, amount=one.amount * unit) for one in steady()])
    assert len(known(run, "capital")) == 0
    assert "another unit" in said(run)


def test_a_slip_hides_no_later_costly_week_and_amending_it_restores_its_own():
    run = replay(steady() + strays([100, 198], 1e100))
    run.feed(claims=[Claim("stray-1", "motor", end_of_day(200), 0.0)])
    week = sum(claim.amount for claim in steady() if claim.time // DAY > 193)
    assert known(run, "amount", "claims_activity")[-1] == pytest.approx(week)
    assert known(run, "amount_ratio", "claims_activity")[-1] == pytest.approx(6 / 7, abs=0.25)


def without_amounts(share):
    blank = np.random.default_rng(1).random(len(steady())) < share
    pairs = zip(steady(), blank, strict=True)
    return [msgspec.structs.replace(one, amount=None) if gone else one for one, gone in pairs]


def test_claims_without_amounts_are_counted_and_their_costs_are_unknown():
    run = replay(without_amounts(1))
    counts = [known(one, "count", "claims_activity").tolist() for one in (run, replay(steady()))]
    assert counts[0] == counts[1]
    for metric in "amount", "amount_ratio", "amount_surge":
        assert len(known(run, metric, "claims_activity")) == 0
    assert len(known(run, "capital")) == 0
    assert "no claim has an amount" in said(run)
    assert "losses with an amount" in said(run)


def test_a_book_with_some_amounts_has_the_capital_of_all_its_claims():
    run = replay(without_amounts(0.5))
    assert_is_a_calm_book_of_twenty_a_day(run)
    assert run.values("claims_activity", "motor", "amount")[-1] is None
    assert known(run, "amount_ratio", "claims_activity").mean() == pytest.approx(1, abs=0.05)
    assert "claims without an amount" in said(run)

    later = end_of_day(200)
    run.at(later, claims=[msgspec.structs.replace(one, time=later) for one in steady()])
    assert known(run, "losses")[-1] == pytest.approx(20 * 365, rel=0.05)
    assert "without an amount" not in said(run)


NUMBERS = st.sampled_from([0, 1e-300, 1e-5, 0.3, 1, 40, 1e3, 1e9, 1e16, 1e100, -1, -1e100])
BOOKS = st.sampled_from(["motor", "home"])
ATTRIBUTES = st.dictionaries(
    st.sampled_from(["age", "AGE", "area", "", "İ" * 300]),
    NUMBERS | st.sampled_from([None, True, "", "Urban", 1e308, -1e308]),
)
BURSTS = st.tuples(
    BOOKS,
    st.sampled_from(["old", "new"]),
    st.sampled_from([1, 3, 60]),
    st.sampled_from([0, 1, 40, 400, 20_000]),
    st.sampled_from([0, 1, 9]),
    NUMBERS | st.none(),
    ATTRIBUTES,
    st.sampled_from([None, True, False]),
)
FIGURES = st.tuples(
    BOOKS, st.sampled_from(["audit_cases", "audit_errors", "random_checks"]), st.just("p"), NUMBERS
)
CHANGES = st.sampled_from(
    [
        ("loss_capital", {"level": 0.5, "horizon": "1d", "half_life": "30d"}),
        ("loss_capital", {"level": 0.9999, "horizon": "999999999d", "half_life": "999999999d"}),
        ("claim_fraud", {"window": 100, "open_claims": 1, "review_odds": 1e308}),
        ("claim_fraud", {"classifier": "linear_model.LogisticRegression"}),
        ("claim_fraud", {"classifier": "tree.HoeffdingTreeClassifier", "categorical": ["age"]}),
        ("service_quality", {"half_life": "1ms"}),
        ("operational_risk", {"level": 1e-300}),
    ]
)
STEPS = st.tuples(
    st.sampled_from([1, 1, 20, 45, 400, 9000]),
    st.lists(BURSTS, max_size=3),
    st.lists(FIGURES, max_size=3),
    st.lists(CHANGES, max_size=1),
)


def everything():
    others = ["service_quality", "operational_risk", "model_health"]
    return start("[monitors.operational_risk]", only=[*MONITORS, *others])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([0.3, 3]), st.lists(STEPS, min_size=1, max_size=8))
def test_no_legal_event_raises_or_gives_an_impossible_figure(rate, steps):
    usual = [
        Claim(f"old-{n}", "motor", one.time, one.amount, {"age": n % 7}, fraud=n % 7 < 2)
        for n, one in enumerate(claims_on(range(150), rate))
    ]
    run, day = everything().at(end_of_day(150), claims=usual), 150
    for wait, bursts, figures, changes in steps:
        day += wait
        now = end_of_day(day)
        claims = [
            Claim(f"{ids}-{n + day * (ids == 'new')}", book, now - (age + n * spacing) * DAY, *rest)
            for book, ids, count, age, spacing, *rest in bursts
            for n in range(count)
        ]
        commands = [
            Command(monitor, action, now, {"settings": chosen})
            for monitor, chosen in changes
            for action in ("shadow", "activate")
        ]
        indicators = [Indicator(*figure[:3], now, figure[3]) for figure in figures]
        run.at(now, claims=claims, indicators=indicators, commands=commands)
        # The engine contains a monitor that raises, and refuses a command that does.
        assert [one for one in run.engine.diagnostics() if one.kind == "failed"] == []
        assert [alert.summary for alert in run.alerts if alert.key == "refused"] == []
        for scores in run.outcomes[-1].scores:
            assert_possible(scores)
            for key in scores.keys:
                monitor = run.engine.monitors[scores.monitor]
                monitor.explain(run.engine.view, key, scores.metrics[0])

    stored = archive.pack(run.engine.snapshot(), kind="test", version=1)
    restarted = everything()
    restarted.engine.restore(archive.unpack(stored, kind="test", version=1, source="memory"))
    assert said(restarted) == said(run)
    last = [
        one.at(end_of_day(day + 20), claims=strays([day])).outcomes[-1] for one in (run, restarted)
    ]
    for ours, theirs in zip(last[0].scores, last[1].scores, strict=True):
        np.testing.assert_array_equal(ours.values, theirs.values)


def assert_possible(scores):
    values = dict(zip(scores.metrics, scores.values.T, strict=True))
    for name in {"probability", "flagged_share", "error_rate", "low", "high"} & values.keys():
        assert not ((values[name] < -1e-9) | (values[name] > 1 + 1e-9)).any(), name
    for name in {"count", "flagged", "capital", "losses"} & values.keys():
        assert not (values[name] < 0).any(), name
    if "capital_low" in values:
        assert not (values["capital"] < values["capital_low"]).any()
        assert not (values["capital"] > values["capital_high"]).any()
        assert not (values["median_loss"] > values["capital"] * (1 + 1e-9)).any()
        assert (np.isnan(values["capital"]) == np.isnan(values["losses"])).all()
