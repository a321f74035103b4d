"""The platform's replaceable mechanisms. A user's file subclasses one of these four classes."""

from fleet.market.mechanisms.commission import Commission
from fleet.market.mechanisms.matching import Matching
from fleet.market.mechanisms.mechanism import Candidates
from fleet.market.mechanisms.pricing import Pricing, ZoneConditions
from fleet.market.mechanisms.ranking import Ranking

__all__ = ["Candidates", "Commission", "Matching", "Pricing", "Ranking", "ZoneConditions"]
