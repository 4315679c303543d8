"""An evaluation's figures, worked out again from its predictions by scikit-learn."""

import pandas as pd
import pytest
from sklearn import metrics

OF_PROBABILITIES = {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss}
OF_FLAGS = {
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
}
OF_NUMBERS = {
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "rmse": metrics.root_mean_squared_error,
    "r_squared": metrics.r2_score,
}
STYLES = {"auc": ".3f", "brier": ".4f", "mae": ".4g", "mape": ".2%"}


def assert_figures_follow_from_predictions(folder, printed=None):
    """Checks every model's row of ``metrics.csv``, and returns the first model's figures."""
    reported = pd.read_csv(folder / "metrics.csv", index_col="model")
    own, every = (pd.read_csv(folder / name) for name in ("predictions.csv", "all_predictions.csv"))
    assert own.iloc[:, 2].equals(every[reported.index[0]])
    outcomes, found = own["outcome"], {}
    for model in reported.index:
        scores = {n: s for n, s in (OF_PROBABILITIES | OF_NUMBERS).items() if n in reported}
        found[model] = {name: score(outcomes, every[model]) for name, score in scores.items()}
        if "auc" in reported:
            flags = every[f"{model} flagged"]
            found[model] |= {name: score(outcomes, flags) for name, score in OF_FLAGS.items()}
            reference = metrics.brier_score_loss(outcomes, every[reported.index[-1]])
            found[model]["skill"] = 1 - found[model]["brier"] / reference
        assert reported.loc[model, list(found[model])].to_dict() == pytest.approx(found[model])
    figures = found[reported.index[0]]
    for text in filter(None, [(folder / "report.html").read_text(), printed]):
        for name in STYLES.keys() & figures.keys():
            assert f"{figures[name]:{STYLES[name]}} (" in text
    return figures
