"""The value, performance and risk of portfolios."""

from foreshock.risks.portfolio.monitor import Portfolio

__all__ = ["Portfolio"]
