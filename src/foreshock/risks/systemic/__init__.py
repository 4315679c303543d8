"""Stress of the whole system: one index across markets, and the signals of a desk's own shares."""

from foreshock.risks.systemic.crash_loss import CrashLoss
from foreshock.risks.systemic.cross_section import CrossSection
from foreshock.risks.systemic.stress import SystemicStress

__all__ = ["CrashLoss", "CrossSection", "SystemicStress"]
