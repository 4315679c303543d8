"""Actuarial mathematics: compound losses, capital as a quantile, and error rates from audits."""
