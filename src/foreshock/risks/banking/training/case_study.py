"""One country-year held out, as in Jack Page's study of the United Kingdom in 2006.

The study trains on every other row, including later years and the same crisis's other row, with
balanced classes. The figure that a forecaster could have had is shown beside it.
"""

import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.evaluation.dataset import Dataset
from foreshock.models.bnn.macro import HORIZON_YEARS
from foreshock.models.bnn.posterior import SUMMARY
from foreshock.progress import track
from foreshock.reports import COLOURS, Report, write_csv
from foreshock.risks.banking.training.dataset import Recipe
from foreshock.training.bnn.fitted import Fitted
from foreshock.training.recipes import Job


def add_case_study(job: Job, recipe: Recipe, rows: Dataset, report: Report) -> list[str]:
    """Write ``case.csv``, add the chart to the report, and return lines to print."""
    case = recipe.case
    held = (rows.keys == case.country) & (rows.years == case.year) if case else np.zeros(0, bool)
    if case is None or not held.any():
        if recipe.protocol == "case":
            raise InputError("the protocol case needs a [case] whose country and year have a row")
        return []
    known = rows[rows.years <= case.year - HORIZON_YEARS]
    designs = {
        "Balanced score,\nall other rows": (rows[~held], case.features, case.network),
        "Probability,\nall other rows": (rows[~held], None, recipe.network),
        "Probability,\nknown at the time": (known, None, recipe.network),
    }
    results = {}
    for title, (past, features, network) in track(designs.items(), "Holding out one row"):
        past.refuse_unlearnable()
        fitted = Fitted.to(past, recipe.signs(features), network)
        results[title.replace("\n", " ")] = *fitted.forecast(rows[held])[0], past.outcomes.mean()
    table = pd.DataFrame.from_dict(results, "index", columns=[*SUMMARY, "base_rate"])
    table = table.rename_axis("design")
    write_csv(table.reset_index(), job.output("case.csv"))

    title = f"{case.country} in {case.year}"
    happened = "did" if rows.outcomes[held][0] else "did not"
    report.heading(title)
    report.text(
        f"A crisis {happened} follow. Only the last figure is a forecast: the first two learn from "
        "later years, and the first treats crises as if they came in half of all years."
    )
    caption = f"Means and 95% intervals of {recipe.network.draws} draws; dashes are base rates"
    with report.plot(caption, columns=len(table), sharey=True) as panels:
        for axes, design, row in zip(panels, designs, table.to_numpy(), strict=True):
            mean, _, lower, upper, base_rate = row
            outcomes = ["Crisis", "No crisis"]
            ends = [lower, 1 - upper], [upper, 1 - lower]
            axes.vlines(outcomes, *ends, color=COLOURS["grey"], linewidth=9, alpha=0.5)
            axes.plot(outcomes, [mean, 1 - mean], "D", color=COLOURS["blue"])
            axes.hlines(base_rate, -0.3, 0.3, color=COLOURS["grey"], linestyles="dashed")
            axes.set(title=design, ylim=(0, 1), xlim=(-0.6, 1.6))
    report.table(table, formats=dict.fromkeys(table.columns, ".2f"))
    return [f"{title}, with 95% intervals:", table.rename_axis(None).round(2).to_string(), ""]
