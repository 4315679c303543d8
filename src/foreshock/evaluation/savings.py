"""What models save on a formula that needs no fitting, and whether their highest forecasts hold."""

import numpy as np
import pandas as pd

from foreshock.arrays import Floats, Ints
from foreshock.evaluation.evaluate import Evaluation
from foreshock.evaluation.metrics import bootstrap
from foreshock.reports import format_value


def savings_table(evaluation: Evaluation, formula: str) -> pd.DataFrame:
    """For each model, as text: the share of the formula's Brier score that it saves, and the mean
    forecast and outcome in the tenth of the rows where it is highest."""
    outcomes, blocks, rows = evaluation.data.outcomes, evaluation.blocks, {}
    formulas_loss = (evaluation.forecasts[formula].to_numpy() - outcomes) ** 2
    for name in evaluation.models:
        forecasts = evaluation.forecasts[name].to_numpy()
        saved = formulas_loss - (forecasts - outcomes) ** 2
        top = forecasts >= np.quantile(forecasts, 0.9)
        rows[name] = {
            f"Brier saved on the {formula}": _ratio(saved, formulas_loss, blocks),
            "Top tenth: forecast": format_value(forecasts[top].mean(), ".1%"),
            "happened": _ratio(outcomes * top, top.astype(np.float64), blocks),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _ratio(above: Floats, below: Floats, blocks: Ints) -> str:
    distinct, block_of = np.unique(blocks, return_inverse=True)
    upper, lower = np.bincount(block_of, above), np.bincount(block_of, below)
    found = bootstrap(lambda weights: weights @ upper / (weights @ lower), distinct)
    return "{} ({} to {})".format(*(format_value(one, ".1%") for one in found[:, 0]))
