"""The chance of a deep fall in the market, from a fuzzy network over prices and rates."""

from foreshock.monitors import Output, Rule, Runbook
from foreshock.monitors.networks.fuzzy import FuzzyNetworkMonitor


class MarketStress(FuzzyNetworkMonitor):
    """Scores every price of class `index` once it has 60 bars. The other indices, the VIX and the
    Baa spread add evidence if the desk has them, each as it stood before that bar's day.

    Much of what looks like warning is the detection of a fall that is already under way.
    """

    name = "market_stress"
    default = True
    shipped_model = "market_stress"
    outputs = (
        Output(
            "probability",
            "Chance of a fall of 10% or more within 60 trading days",
            "probability",
            horizon="60 trading days",
            horizon_days=84,
        ),
        *FuzzyNetworkMonitor.outputs[1:],
    )
    rules = (
        Rule(
            name="MarketStressHigh",
            metric="probability",
            # About twice the odds of the base rate, as for market_crisis.
            above=0.32,
            clear=0.26,
            severity="info",
            summary="Market stress is high",
            runbook=Runbook(
                what_happened="The chance of a further deep fall in the index is well above its "
                "usual rate. Often a fall is already under way.",
                why_it_matters="Losses, margin calls and correlations rise together in such "
                "spells, though on most days of high stress no deep fall follows.",
                how_to_investigate="Read the drivers, and check the ages of the inputs and the "
                "notes on missing or conflicting evidence. Compare with market_crisis, and see how "
                "many instruments are under stress.",
                what_to_do="Tell the head of the desk. Review limits, hedges and liquidity against "
                "a further 10% fall. Do not trade on this figure alone.",
            ),
        ),
    )
