"""An evaluation as files, as a page and as text, all from the same forecasts."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

from foreshock.evaluation.evaluate import Evaluation
from foreshock.evaluation.metrics import calibration
from foreshock.evaluation.savings import savings_table
from foreshock.reports import COLOURS, Report, format_value, write_csv

_COLUMNS = {
    "balanced_accuracy": ("Balanced accuracy", ".3f"),
    "auc": ("AUC", ".3f"),
    "brier": ("Brier", ".4f"),
    "skill": ("Brier skill", "+.3f"),
    "precision": ("Precision", ".2f"),
    "recall": ("Recall", ".2f"),
    "f1": ("F1", ".2f"),
    "crossings": ("Crossings", ",.0f"),
    "mape": ("MAPE", ".2%"),
    "mae": ("MAE", ".4g"),
    "rmse": ("RMSE", ".4g"),
    "r_squared": ("R squared", ".3f"),
}
_CURVES = 3


def publish(
    evaluation: Evaluation,
    folder: Path,
    report: Report,
    column: str | None = None,
    **labels: ArrayLike,
) -> str:
    """Write the predictions and metrics, add them to the report, and return them as text.

    ``column`` renames the forecast in ``predictions.csv``, and ``labels`` add or replace columns.
    """
    data, forecasts = evaluation.data, evaluation.forecasts
    column = column or ("probability" if data.is_event else "forecast")
    predictions = pd.DataFrame(
        {
            "time": data.stamps,
            "key": data.keys,
            column: forecasts[evaluation.name],
            "outcome": data.outcomes.astype(int) if data.is_event else data.outcomes,
            **labels,
            **({} if evaluation.repeats is None else {"repeat": evaluation.repeats}),
        }
    )
    write_csv(predictions, folder / "predictions.csv")
    flags = [evaluation.flagged.astype(int).add_suffix(" flagged")] if data.is_event else []
    every = pd.concat([predictions.drop(columns=column), forecasts, *flags], axis=1)
    write_csv(every, folder / "all_predictions.csv")
    write_csv(evaluation.scores.reset_index(), folder / "metrics.csv")

    notes = list(evaluation.notes)
    if unanswered := np.isnan(evaluation.models[evaluation.name]).sum():
        stand_in = forecasts.columns[-1]
        notes.append(f"For {unanswered:,} rows the {stand_in} stands in for a missing forecast.")
    report.heading("Out of sample")
    report.text(describe(evaluation))
    report.note(*notes)
    _add_scores(report, evaluation)
    tables = [score_table(evaluation).rename_axis(None)]
    for formula in data.baselines if data.is_event else ():
        tables.append(savings_table(evaluation, formula))
        report.table(tables[-1].rename_axis("model"), f"Against the {formula}")
    if data.dated:
        _add_history(report, evaluation)
    _add_calibration(report, evaluation)
    table = "\n\n".join(one.to_string() for one in tables)
    return "\n".join([describe(evaluation), *notes, "", table, ""])


def describe(evaluation: Evaluation) -> str:
    data, repeats = evaluation.data, evaluation.repeats
    times = 1 if repeats is None else repeats.max()
    tested = f"{len(data) // times:,} rows ({data.span})"
    if data.is_event:
        tested += (
            f", {data.outcomes.sum() / times:,.0f} of them events ({data.outcomes.mean():.1%})"
        )
    pooled = f" Scores pool the {times} repeats." if times > 1 else ""
    return f"{evaluation.method}. Tested on {tested}.{pooled} Intervals are 90%."


def score_table(evaluation: Evaluation) -> pd.DataFrame:
    """Scores as text, each with its interval if it has one."""
    scores, table = evaluation.scores, {}
    if not evaluation.decisions:
        scores = scores.drop(columns="balanced_accuracy", errors="ignore")
    for name, (title, style) in _COLUMNS.items():
        if name in scores and scores[name].notna().any():
            cells = scores.filter([name, f"{name}_low", f"{name}_high"]).to_numpy()
            pattern = "{} ({} to {})" if f"{name}_low" in scores else "{}"
            table[title] = [pattern.format(*(format_value(v, style) for v in c)) for c in cells]
    return pd.DataFrame(table, scores.index)


def _loss(evaluation: Evaluation) -> str:
    return "brier" if evaluation.data.is_event else "mape" if evaluation.relative else "mae"


def _add_scores(report: Report, evaluation: Evaluation) -> None:
    name, loss = evaluation.name, evaluation.scores[_loss(evaluation)]
    title, table = _COLUMNS[_loss(evaluation)][0], score_table(evaluation)
    if len(better := loss.index[loss < loss[name]]):
        report.note(f"By {title}, the {name} is beaten here by: {', '.join(better)}.")
    table[f"{title} ratio"] = (loss[name] / loss).map("{:.3f}".format)
    caption = f"The ratio is the {name}'s loss over that row's: under 1, the {name} is better."
    if evaluation.data.is_event:
        caption += (
            f" Skill is against the {loss.index[-1]}. A model with no cut-off of its own flags a "
            f"row at {evaluation.flag_at:g} times those odds."
        )
    report.table(table, caption)


def _add_history(report: Report, evaluation: Evaluation) -> None:
    data, name = evaluation.data, evaluation.name
    rows = pd.DataFrame({"forecast": evaluation.forecasts[name], "outcome": data.outcomes})
    daily = rows.groupby(data.days.astype("datetime64[D]")).mean()
    averaged = ", averaged over each day's rows" if len(daily) < len(data) else ""
    with report.plot(f"Held-out forecasts and outcomes{averaged}") as axes:
        if data.is_event:
            shade = {"color": COLOURS["red"], "alpha": 0.15, "linewidth": 0, "step": "mid"}
            axes.fill_between(daily.index, daily["outcome"], label="the event followed", **shade)
        else:
            axes.plot(daily["outcome"], color=COLOURS["grey"], linewidth=0.7, label="outcome")
        axes.plot(daily["forecast"], color=COLOURS["blue"], linewidth=0.9, label=name)
        axes.legend(loc="upper right")


def _add_calibration(report: Report, evaluation: Evaluation) -> None:
    outcomes, forecasts = evaluation.data.outcomes, evaluation.forecasts[evaluation.name].to_numpy()
    if not evaluation.data.is_event:
        with report.plot("Each held-out row's forecast against what happened") as axes:
            axes.scatter(forecasts, outcomes, s=4, alpha=0.3, rasterized=True)
            axes.axline((forecasts.mean(),) * 2, slope=1, color=COLOURS["grey"])
            axes.set(xlabel="forecast", ylabel="outcome")
    elif np.ptp(outcomes):
        caption = "Calibration with 90% intervals, and the ROC curves of the best rivals"
        with report.plot(caption, columns=2) as (reliability, roc):
            bins = calibration(outcomes, forecasts, evaluation.blocks)
            reliability.vlines(bins["forecast"], bins["low"], bins["high"])
            reliability.plot(bins["forecast"], bins["observed"], "o-")
            reliability.set(xlabel="forecast", ylabel="share that happened")
            best = evaluation.scores["brier"].nsmallest(_CURVES).index
            for name in dict.fromkeys([evaluation.name, *best]):
                roc.plot(*roc_curve(outcomes, evaluation.forecasts[name])[:2], label=name)
            roc.set(xlabel="share of quiet rows flagged", ylabel="share of events flagged")
            roc.legend()
            for axes in (reliability, roc):
                axes.axline((0, 0), slope=1, color=COLOURS["grey"], linewidth=0.8)
