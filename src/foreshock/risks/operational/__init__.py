"""Operational risk: capital for a book's losses, and services' error rates."""

from foreshock.risks.operational.loss_capital import LossCapital
from foreshock.risks.operational.operational_risk import OperationalRisk
from foreshock.risks.operational.service_quality import ServiceQuality

__all__ = ["LossCapital", "OperationalRisk", "ServiceQuality"]
