"""A second module, which shows that an agent can import its own files."""

COST_PER_KM = 1.5


def estimate_margin(item):
    """Return the price of an item from `query_cargo`, less the cost of driving to its pickup."""
    return item["cargo"]["price"] - COST_PER_KM * item["distance_km"]
