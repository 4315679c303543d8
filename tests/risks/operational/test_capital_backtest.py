import numpy as np
import pandas as pd
from sklearn.metrics import mean_pinball_loss

from foreshock.training.recipes import load_job, run


def test_a_backdated_loss_and_an_outage_are_neither_judged_nor_in_the_baseline(tmp_path):
    days = np.repeat(np.r_[0:400, 600:800], 10)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.r_[-3000, days], unit="D")
    amounts = np.random.default_rng(0).lognormal(7, 0.5, len(times))
    pd.DataFrame({"time": times, "amount": amounts}).to_csv(tmp_path / "losses.csv", index=False)
    changes = {"horizon_months": [1], "levels": [0.5]}
    printed = run(
        load_job("loss_capital", [tmp_path / "losses.csv"], tmp_path, changes), "evaluate"
    )
    forecasts = pd.read_csv(tmp_path / "forecasts.csv")
    assert len(forecasts) > 12
    assert (forecasts["loss"] > 0).all()
    month = 300 * amounts.mean()
    assert forecasts[["capital", "baseline"]].stack().between(0.85 * month, 1.15 * month).all()

    ours, theirs = (
        mean_pinball_loss(forecasts["loss"], forecasts[n]) for n in ("capital", "baseline")
    )
    skill, low, high = map(float, printed.splitlines()[3].split()[-3:])
    assert low < skill == round(1 - ours / theirs, 3) < high
