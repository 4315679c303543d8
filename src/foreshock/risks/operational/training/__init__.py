"""The ``loss_capital`` and ``operational_risk`` recipes."""
