import numpy as np
import pytest

from foreshock.feeds.events import Claim
from foreshock.times import end_of_day
from tests.desks import start


def ordinary(settings=""):
    amounts = np.random.default_rng(0).lognormal(7, 1, 600).tolist()
    claims = [Claim(f"c-{n}", "fire", end_of_day(n // 3), one) for n, one in enumerate(amounts)]
    return start(f"[monitors.loss_capital]\n{settings}", only=["loss_capital"]).feed(claims=claims)


def latest(run, metric="capital"):
    return run.values("loss_capital", "fire", metric)[-1]


@pytest.mark.parametrize(("days", "level"), [(365, 0.995), (30, 0.9), (1, 0.9999)])
def test_capital_lies_above_the_mean_loss_and_within_its_interval(days, level):
    run = ordinary(f'horizon = "{days}d"\nlevel = {level}')
    assert run.history("loss_capital", "fire", "capital")[80][1:] == (None, "warming")
    assert latest(run, "losses") == pytest.approx(3 * days, rel=0.02)
    assert 3 * days * np.exp(7.5) < latest(run)
    assert latest(run, "capital_low") < latest(run) < latest(run, "capital_high")


def test_a_huge_loss_raises_capital_at_once_and_its_correction_undoes_that():
    run = ordinary()
    before = latest(run)
    run.feed(claims=[Claim("slip", "fire", end_of_day(200), 5e6)])
    assert latest(run) > 1.3 * before
    run.feed(claims=[Claim("slip", "fire", end_of_day(201), 500.0)])
    assert latest(run) == pytest.approx(before, rel=0.1)


def test_a_new_level_takes_effect_at_once():
    before = ordinary()
    after = start("[monitors.loss_capital]\nlevel = 0.5", only=["loss_capital"])
    after.engine.restore(before.engine.snapshot())
    after.at(end_of_day(199) + 60_000)
    assert latest(after) == pytest.approx(latest(before, "median_loss"), rel=0.05)


def test_the_monthly_totals_of_the_first_release_give_the_same_capital():
    run = ordinary()
    snapshot = run.engine.snapshot()
    columns = snapshot["monitors"]["seats"]["loss_capital"]["state"]["books"]["columns"]
    old = {name: columns[name] for name in ("counts", "sums", "values", "forecast_at", "moved")}
    old["clock"], old["monthly"] = (
        np.array([[end_of_day(0), end_of_day(199)]]),
        np.zeros((1, 60, 2)),
    )
    logs = np.random.default_rng(0).normal(7, 1, 600)
    months = (np.arange(600) // 3).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    np.add.at(old["monthly"][0], months[-1] - months, np.column_stack([np.ones(600), logs]))
    columns.clear()
    columns.update(old)
    upgraded = start(only=["loss_capital"])
    upgraded.engine.restore(snapshot)
    for one in run, upgraded:
        one.feed(claims=[Claim("next", "fire", end_of_day(200), 1e5)])
    assert latest(upgraded) == pytest.approx(latest(run), rel=1e-6)
