"""Whether some methods are better than others across data sets (Demšar, 2006)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Ranking(NamedTuple):
    friedman_p: float
    """The chance of ranks this uneven if all methods were alike."""
    methods: pd.DataFrame
    """Best first: each one's mean rank, and Holm's adjusted p-value against the best."""


def rank_methods(scores: pd.DataFrame) -> Ranking:
    """``scores`` has a row per data set and three or more methods as columns; higher is better."""
    sets, methods = scores.shape
    ranks = scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    gaps = (ranks.to_numpy()[1:] - ranks.iloc[0]) / np.sqrt(methods * (methods + 1) / (6 * sets))
    # The worst method has the smallest p-value, so Holm's steps run from the end.
    plain = 2 * stats.norm.sf(gaps)
    adjusted = np.maximum.accumulate((plain * np.arange(1, methods))[::-1])[::-1]
    columns = {
        "method": ranks.index,
        "mean rank": ranks.to_numpy(),
        "Holm p": np.append(np.nan, np.minimum(adjusted, 1)),
    }
    all_tied = (scores.nunique(axis=1) == 1).all()
    friedman_p = 1.0 if all_tied else stats.friedmanchisquare(*scores.to_numpy().T).pvalue
    return Ranking(friedman_p, pd.DataFrame(columns))
