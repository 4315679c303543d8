"""The risk of a systemic crisis in a country's banks."""

from foreshock.risks.banking.monitor import BankingCrisis

__all__ = ["BankingCrisis"]
