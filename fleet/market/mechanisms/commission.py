"""`platform.commission`: the part of a shipper's payment that the platform keeps."""

import numpy as np

from fleet.market.mechanisms.mechanism import Mechanism


class Commission(Mechanism):
    """The base class of commissions."""

    def get_commissions(self, listings: np.ndarray, payments: np.ndarray) -> np.ndarray:
        """Return the amount that the platform keeps of each payment. A negative amount is a subsidy.

        Each amount must depend only on its own listing and payment.

        Args:
            listings: LISTING records.
            payments: What each listing's shipper pays.
        """
        raise NotImplementedError


class ProportionalCommission(Commission):
    """Keeps the same share of every payment."""

    def get_commissions(self, listings: np.ndarray, payments: np.ndarray) -> np.ndarray:
        return payments * float(self.settings.commission)
