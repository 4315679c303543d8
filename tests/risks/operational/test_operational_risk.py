import pytest

from foreshock.errors import DeskError
from foreshock.feeds.events import Claim, Indicator
from foreshock.times import end_of_day
from tests.desks import start

FROM_INDICATORS = """
[monitors.operational_risk.evidence.economic_cycle]
indicator = "growth"
sets = { Down = { triangle = [-1, -1, 1] }, Up = { triangle = [-1, 1, 1] } }
[monitors.operational_risk.evidence.business_volume]
indicator = "sales"
sets = { Low = { triangle = [0, 0, 1] }, High = { triangle = [0, 1, 1] } }
"""
FROM_PRICES = """
[monitors.operational_risk.evidence.economic_cycle]
monitor = "rolling"
metric = "drawdown"
key = "*"
sets = { Up = { triangle = [0, 0, 0.3] }, Down = { triangle = [0, 0.3, 0.3] } }
"""
STRESS = {"junior_underwriters": 1, "branch_reliance": 1, "sales": 1, "growth": -3}


def desk(text="[monitors.operational_risk]", also=()):
    run = start(text, only=["operational_risk", *also])
    return run.feed(claims=[Claim("c-1", "motor", end_of_day(1), 1.0)])


def publish(run, day, entity="motor", **figures):
    time = end_of_day(day)
    return run.feed(
        indicators=[
            Indicator(entity, name, f"{day:04}", time, one) for name, one in figures.items()
        ]
    )


def latest(run, metric="probability"):
    return run.values("operational_risk", "motor", metric)[-1]


def test_without_evidence_it_gives_the_baseline_of_the_paper():
    run = desk()
    assert latest(run, "capital_interpolated") == pytest.approx(64_286, abs=0.5)
    assert latest(run, "capital") == 100_000


def test_the_scenario_of_the_paper_fires_with_its_drivers():
    run = publish(desk(FROM_INDICATORS), 2, **STRESS)
    assert latest(run) == pytest.approx(0.57)
    (alert,) = run.alerts
    assert [driver.name for driver in alert.drivers[:2]] == [
        "economic_cycle",
        "underwriter_experience",
    ]
    assert len(run.engine.explain("operational_risk", "motor").network) == 12


def test_a_share_is_read_as_the_distribution_of_its_node():
    senior, mixed, junior = (
        latest(publish(desk(), 2, junior_underwriters=share)) for share in (0, 0.4, 1)
    )
    assert mixed == pytest.approx(0.6 * senior + 0.4 * junior)


def test_a_figure_for_all_books_gives_way_to_a_books_own():
    run = desk()
    usual = latest(run)
    assert latest(publish(run, 2, "all", junior_underwriters=1)) > usual
    assert latest(publish(run, 3, junior_underwriters=0)) < usual


def test_follows_another_monitor_and_turns_stale_with_it():
    run = desk(FROM_PRICES, also=["rolling"])
    run.feed(prices=[("INDEX", f"1970-01-{day:02d}", 100) for day in range(5, 25)])
    calm = latest(run)
    run.feed(prices=[("INDEX", "1970-01-26", 70)])
    assert latest(run) > 3 * calm
    run.at("1970-03-30")
    assert "rolling.drawdown is stale" in said(run, "unjudged")
    assert run.history("operational_risk", "motor", "capital")[-1][1:] == (None, "stale")


def said(run, kind):
    found = run.engine.monitors["operational_risk"].diagnose(run.engine.view)
    return " ".join(str(one) for one in found if one.kind == kind)


def test_a_percentage_sent_as_a_share_is_unknown_until_it_is_corrected():
    run = publish(desk(), 2, junior_underwriters=30)
    assert latest(run) is None
    assert "junior_underwriters is not a share" in said(run, "unjudged")
    assert latest(publish(run, 3, junior_underwriters=0.3)) > 0


def test_names_that_match_nothing_and_nodes_without_evidence_are_named():
    run = publish(publish(desk(FROM_INDICATORS), 2, sales=1), 3, "Motor", random_checks=0.1)
    assert "'growth' has never appeared" in said(run, "unmatched")
    assert "sales" not in said(run, "unmatched")
    assert "published for Motor" in said(run, "ignored")
    assert "random_checks (indicators/random_checks)" in said(run, "assumed")


def test_sets_must_match_the_states_of_the_node():
    with pytest.raises(DeskError, match="the node's states are Up, Down"):
        desk(FROM_PRICES.replace("Down", "Falling"))


@pytest.mark.parametrize("entity", ["motor", "all"])
@pytest.mark.parametrize(
    ("setting", "days"),
    [("", 550), ('max_age = "40d"', 40), (FROM_INDICATORS + 'max_age = "9d"', 9)],
)
def test_an_old_figure_makes_the_book_stale_until_it_is_renewed(entity, setting, days):
    figure = "sales" if "sales" in setting else "junior_underwriters"
    run = desk(f"[monitors.operational_risk]\n{setting}")
    known = latest(publish(run, 2, entity, **{figure: 1}))
    assert latest(run.at(end_of_day(2 + days))) == known
    run.at(end_of_day(3 + days))
    assert run.history("operational_risk", "motor", "probability")[-1][1:] == (None, "stale")
    assert f"{figure} is over {days}d old" in said(run, "unjudged")
    assert latest(publish(run, 4 + days, entity, **{figure: 1})) == known
    assert not said(run, "unjudged")
