"""What the portfolio monitor reports, and when it alerts."""

from foreshock.desk.rules import Rule, Runbook
from foreshock.monitors import Output


def _loss(name: str, meaning: str) -> Output:
    return Output(name, meaning, "money", horizon="1 trading day", horizon_days=1)


RISK = (
    _loss("var", "Value-at-Risk at 99%: the last 250 days, scaled to present volatility"),
    _loss("expected_shortfall", "Mean loss on the worst 2.5% of those scaled days"),
    _loss("historical_var", "Value-at-Risk from the days as they were"),
    _loss("historical_shortfall", "Expected shortfall from the days as they were"),
    _loss("parametric_var", "Value-at-Risk of a normal distribution with the days' variance"),
    _loss("parametric_shortfall", "Expected shortfall of that normal distribution"),
    _loss("stressed_var", "Value-at-Risk with the benchmark's worst quarter; never under `var`"),
    _loss("stressed_shortfall", "Expected shortfall with that quarter"),
)
EXPOSURE = (
    Output("var_share", "Value-at-Risk over gross exposure", "fraction"),
    Output("value", "Longs less shorts, which is also net exposure", "money"),
    Output("gross_exposure", "Longs plus shorts", "money"),
    Output("largest_weight", "The largest position's share of gross exposure", "fraction"),
    Output("concentration", "Sum of squared shares of gross exposure (Herfindahl)"),
)
RECORD = (
    Output("profit", "Profit or loss since the previous close", "money"),
    Output("total_profit", "Profit or loss since the portfolio opened", "money"),
    Output("return", "Today's return on gross exposure", "fraction"),
    Output("drawdown", "Fall of compounded returns from their highest close", "fraction"),
    Output("annual_return", "Return in the calendar year so far", "fraction"),
    Output("average_annual_return", "Mean return of the whole calendar years held", "fraction"),
    Output("compound_return", "Yearly compound rate since opening, after a year", "fraction"),
    Output("volatility", "Annualised standard deviation of the last 250 returns", "fraction"),
    Output("beta", "Slope of those returns on the benchmark's"),
    Output("sharpe", "Mean excess return over its standard deviation, annualised"),
    Output("sortino", "Mean excess return over its downside deviation, annualised"),
    Output("treynor", "Annualised mean excess return over a positive beta"),
    Output("var_exceeded", "Today's loss is past the previous close's Value-at-Risk", "flag"),
    Output("exceptions", "Such days among the last 250", "count"),
    Output("kupiec", "P-value that exceptions are as frequent as promised"),
    Output("christoffersen", "P-value that they are as frequent as promised, and not clustered"),
    Output("traffic_light", "Basel zone of the exceptions: 0 green, 1 amber, 2 red"),
)
QUALITY = (
    Output("positions", "Open positions", "count"),
    Output("unpriced_positions", "Positions that lack a price or an exchange rate", "count"),
    Output("stale_positions", "Positions valued at a stale price or exchange rate", "count"),
    Output("unconfirmed_positions", "Positions whose price has jumped in one tick alone", "count"),
    Output("refused_positions", "Left out, past `max_positions` or `max_portfolios`", "count"),
)


def scenario_output(name: str) -> Output:
    return Output(f"{name}_loss", f"Loss in the scenario {name}", "money")


RULES = (
    Rule(
        name="LossPastValueAtRisk",
        metric="var_exceeded",
        above=0.5,
        summary="Loss past Value-at-Risk",
        runbook=Runbook(
            what_happened="A portfolio has lost more today than its Value-at-Risk at the previous "
            "close.",
            why_it_matters="At 99% this should happen on two or three days a year.",
            how_to_investigate="The drivers name the positions behind the loss. Check their prices "
            "against a second source, and look for an undeclared split.",
            what_to_do="Tell the portfolio's manager, and check its limits against the new "
            "Value-at-Risk.",
        ),
    ),
    Rule(
        name="ValueAtRiskTooLow",
        metric="traffic_light",
        above=1.5,
        route="model",
        summary="Value-at-Risk is in the red zone",
        runbook=Runbook(
            what_happened="Losses passed Value-at-Risk too often to be chance: at 99%, ten times "
            "or more in 250 days.",
            why_it_matters="Limits set on this figure allow more risk than they seem to.",
            how_to_investigate="See whether the exceptions follow trading during the day, prices "
            "that update rarely, or holdings with little history.",
            what_to_do="Tighten the portfolio's limits, and lean on its stress scenarios until the "
            "cause is known.",
        ),
    ),
    Rule(
        name="UnpricedPosition",
        metric="unpriced_positions",
        above=0,
        route="data",
        summary="A position cannot be valued",
        runbook=Runbook(
            what_happened="A portfolio holds a symbol for which no price, or no exchange rate, has "
            "arrived, or whose currency or side is in doubt.",
            why_it_matters="The portfolio's value and risk are unknown, so its limits cannot fire.",
            how_to_investigate="The notes name the symbol. Compare its spelling with the price "
            "feed's, and check the currency's rate in the desk file.",
            what_to_do="Publish a price or rate for it, or close it with a quantity of 0.",
        ),
    ),
    Rule(
        name="StalePosition",
        metric="stale_positions",
        above=0,
        route="data",
        summary="A position's price is stale",
        runbook=Runbook(
            what_happened="A holding's price or exchange rate has stopped arriving. It is valued "
            "at the last one.",
            why_it_matters="Its losses since then are unseen, and its risk is understated.",
            how_to_investigate="The drivers name the holdings and the day of their last price. "
            "Look for a halt, a delisting or a broken feed.",
            what_to_do="Restore the feed or publish a fair price. Until then, judge the holding's "
            "risk by hand.",
        ),
    ),
    Rule(
        name="TooManyPositions",
        metric="refused_positions",
        above=0,
        severity="critical",
        route="data",
        summary="Positions are being left out",
        runbook=Runbook(
            what_happened="More positions or portfolios have arrived than `max_positions` or "
            "`max_portfolios` allows.",
            why_it_matters="The portfolio is incomplete, so its figures are unknown and its limits "
            "cannot fire.",
            how_to_investigate="Look for a producer that puts an id or a time in its portfolio "
            "names or symbols.",
            what_to_do="Fix the producer, raise the limit in the desk file and restart, then "
            "publish all the portfolio's positions again.",
        ),
    ),
)
