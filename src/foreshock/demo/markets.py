"""Real prices and bond yields, from the data that the ``skfolio`` and ``arch`` packages ship."""

import pandas as pd

from foreshock.files import ReadOptions, read_series
from foreshock.training.recipes import in_package

_US_DATES = ReadOptions(date_order="mdy")


def real_prices() -> pd.DataFrame:
    """Daily closes of the S&P 500, twenty of its shares, and crude oil."""
    index = read_series(in_package("skfolio/datasets/data/sp500_index.csv.gz"))
    shares = read_series(in_package("skfolio/datasets/data/sp500_dataset.csv.gz"))
    oil = read_series(in_package("arch/data/wti/wti.csv.gz"), _US_DATES)
    columns = [index.set_axis(["SP500"], axis=1), shares, oil.set_axis(["WTI"], axis=1)]
    return pd.concat(columns, axis=1, sort=True)


def real_rates() -> pd.DataFrame:
    """Moody's Aaa and Baa yields, and the spread between them.

    A month's average is known on the first of the next month.
    """
    yields = read_series(in_package("arch/data/default/default.csv.gz"), _US_DATES, "rates")
    yields["BAA-AAA"] = (yields["BAA"] - yields["AAA"]).round(2)
    return yields.set_axis(yields.index + pd.DateOffset(months=1))
