"""Claims as they arrive: their number, their cost and the chance of fraud."""

from foreshock.risks.claims.activity import ClaimsActivity
from foreshock.risks.claims.feed import ClaimsFeed
from foreshock.risks.claims.fraud import ClaimFraud

__all__ = ["ClaimFraud", "ClaimsActivity", "ClaimsFeed"]
