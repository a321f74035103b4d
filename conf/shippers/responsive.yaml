# Shippers post less at higher prices, raise their offers while they wait, and cancel.
kind: responsive
