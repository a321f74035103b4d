"""The scales of a market in time, distance and money, from running means of the listings that a driver sees.

Every length, duration and amount in the planner is a multiple of one of these scales, so the planner acts
alike on taxi rides and on hauls of several days.
"""

import math
from typing import NamedTuple

import numpy as np

from fleet.core.jit import Record, jitable
from fleet.domain.actions import MAX_SEARCH_SIZE, get_scan_minutes
from fleet.domain.hauls import get_loaded_km
from fleet.geo.travel import TravelModel, estimate_cost_per_great_circle_km, estimate_duration_minutes
from fleet.policies.planner.options import TAKE
from fleet.policies.planner.settings import PlannerSettings
from fleet.policies.planner.strategy import MarketFeatures, Strategy, choose_strategy
from fleet.policies.view import View

RETENTION = 0.98
"""The weight that the means keep at each search, so that they follow about the last 50 searches."""
GAP_OPTIONS = 4
"""The number of best options whose gaps measure the spread."""
PRIOR_GAP_COUNT, PRIOR_WEIGHT = 5, 3.0
"""The gaps and the listing weight that the first guesses of the spread and of the weighted means count as."""
MEAN_TO_GEOMETRIC_MEAN = 1.8
"""That ratio for an exponential distribution. A geometric mean resists a few very old listings."""
POLLS_PER_HAUL, POLLS_PER_TURNOVER = 8, 2
"""An idle driver searches often enough to lose little time, and to see most listings."""
MIN_DAMPING_SPREADS = 0.15
"""A margin on the cost of waiting, because an error in the forecast tends to favour it."""
MAX_SAMPLED_LISTINGS = 32
"""The plain means take about this many listings of a search. Their cost would otherwise dominate it."""
MAX_WEIGHT_SPREADS = 2.0
"""The surplus above which all listings count equally in the weighted means."""

MARKET_STATISTICS = np.dtype(
    [
        ("count", "f8"),  # the effective number of listings in the next seven means
        ("fare_yuan", "f8"),
        ("net_yuan", "f8"),
        ("haul_km", "f8"),
        ("haul_minutes", "f8"),
        ("deviation_yuan", "f8"),  # the mean absolute deviation of the net less the value of the haul's time
        ("km_variance", "f8"),  # with the covariance, it gives the line of fares against distance
        ("km_fare_covariance", "f8"),
        ("weight", "f8"),  # the total weight in the next four means, which favour the better listings
        ("top_fare_yuan", "f8"),
        ("log_age", "f8"),  # of the minutes since a listing was created
        ("log_slack", "f8"),  # of the minutes until its load window closes
        ("elapsed_share", "f8"),  # its age, as a share of the time for which it can be claimed
        ("gap_sum_yuan", "f8"),  # see `record_value_gaps`
        ("gap_count", "f8"),
    ]
)
"""Running means over the listings that fit the truck."""


class MarketScales(NamedTuple):
    """The scales that a replan derives from the MARKET_STATISTICS and the value of time."""

    spread_yuan: float
    """The typical difference in value between the best listings."""
    damping_yuan: float
    """The cost of rejecting all live listings and waiting for new ones."""
    haul_km: float
    haul_minutes: float
    decay_km: float
    """The distance at which the worth of a listing to a driver has fallen to 1/e."""
    search_km: float
    """The same for a search, which also accounts for load windows that close before the truck arrives."""
    fare_spreads: float
    """The fare of a good listing in spreads, by which a relative change in fares changes a log weight."""
    turnover_minutes: float
    """The time in which the market replaces its good listings."""
    crowding: float
    """The share of the good listings that other drivers claim before they expire."""
    search_size: int
    scan_minutes: int
    """The duration of a search of that size."""
    poll_minutes: int
    """The length of a wait for new listings."""
    features: MarketFeatures
    strategy: Strategy
    """The trained factors for a market with those features."""


def reset_statistics(
    means: np.void, fare_yuan: float, net_yuan: float, haul_km: float, haul_minutes: float
) -> None:
    """Start the MARKET_STATISTICS `means` from a single listing with these figures."""
    means["fare_yuan"] = means["top_fare_yuan"] = fare_yuan
    means["net_yuan"], means["deviation_yuan"] = net_yuan, fare_yuan / 4
    means["haul_km"], means["haul_minutes"] = haul_km, haul_minutes
    means["log_age"] = means["log_slack"] = math.log(max(haul_minutes / 4, 1))
    means["count"], means["weight"], means["elapsed_share"] = 1, PRIOR_WEIGHT, 0.5


@jitable
def get_fare_premium(means: Record, listing: Record) -> float:
    """Return the share by which a listing's fare exceeds the usual one for its distance, from -1 to 1."""
    fare_per_km = max(means.km_fare_covariance / (means.km_variance + 1e-9), 0.0)
    usual_yuan = max(
        means.fare_yuan + fare_per_km * (listing.haul_km - means.haul_km), 0.1 * means.fare_yuan, 1e-9
    )
    return min(listing.price_yuan / usual_yuan, 2.0) - 1


@jitable
def record_value_gaps(means: Record, options: np.ndarray) -> None:
    """Add the amounts by which the best takes exceed the next option, whose mean estimates the spread.

    This is Hill's estimator of an exponential tail. The tail ends at the first option that is not a take.
    """
    count = 0
    while count < GAP_OPTIONS - 1 and options[count].kind == TAKE and options[count + 1].value_yuan > -np.inf:
        count += 1
    means.gap_sum_yuan, means.gap_count = RETENTION * means.gap_sum_yuan, RETENTION * means.gap_count + count
    for index in range(count):
        # One outlier, such as a listing that avoids a large fine, must not distort the mean.
        means.gap_sum_yuan += min(options[index].value_yuan - options[count].value_yuan, 2 * means.fare_yuan)


@jitable
def _record_means(means: Record, forecast: Record, listing: Record, net_yuan: float) -> None:
    """Add `listing` to the plain means."""
    extra_minutes = listing.haul_minutes - means.haul_minutes
    deviation_yuan = abs(net_yuan - means.net_yuan - forecast.yuan_per_minute * extra_minutes)
    means.count += 1
    share = 1 / means.count
    km_error, fare_error = listing.haul_km - means.haul_km, listing.price_yuan - means.fare_yuan
    means.km_variance += share * ((1 - share) * km_error * km_error - means.km_variance)
    means.km_fare_covariance += share * ((1 - share) * km_error * fare_error - means.km_fare_covariance)
    means.fare_yuan += share * fare_error
    means.net_yuan += share * (net_yuan - means.net_yuan)
    means.haul_km += share * km_error
    means.haul_minutes += share * extra_minutes
    means.deviation_yuan += share * (deviation_yuan - means.deviation_yuan)


@jitable
def _record_weighted_means(means: Record, listing: Record, surplus_spreads: float, minute: int) -> None:
    """Add `listing`, which was seen at `minute`, to the means that favour the better listings."""
    weight = np.exp(min(surplus_spreads, MAX_WEIGHT_SPREADS))
    # A market may start empty with the run, so that the first ages say little about the later ones.
    weight *= (minute / (minute + means.haul_minutes)) ** 2
    age_minutes = max(minute - listing.created, 0) + 0.5
    lifetime_minutes = age_minutes + max(min(listing.removed, listing.closes) - minute, 0) + 0.5
    means.weight += weight
    share = weight / means.weight
    means.top_fare_yuan += share * (listing.price_yuan - means.top_fare_yuan)
    means.log_age += share * (np.log(age_minutes) - means.log_age)
    means.log_slack += share * (np.log(float(listing.closes - minute)) - means.log_slack)
    means.elapsed_share += share * (age_minutes / lifetime_minutes - means.elapsed_share)


@jitable
def record_statistics(
    means: Record, forecast: Record, travel: TravelModel, listings: np.ndarray, minute: int, mask: np.ndarray
) -> None:
    """Add those of a search's `listings` that fit the truck's `mask` to the MARKET_STATISTICS `means`."""
    if len(listings):
        means.count *= RETENTION
        means.weight *= RETENTION
    stride, skip_count = 1 + len(listings) // MAX_SAMPLED_LISTINGS, 0
    for index in range(len(listings)):
        listing = listings[index]
        if not mask[listing.trucks]:
            continue
        haul_km = get_loaded_km(travel, listing.road_km, listing.haul_km)
        net_yuan = listing.price_yuan - forecast.cost_per_km * haul_km
        if not skip_count:
            _record_means(means, forecast, listing, net_yuan)
        skip_count = (skip_count if skip_count else stride) - 1
        surplus_yuan = net_yuan - forecast.yuan_per_minute * listing.haul_minutes
        if listing.closes > minute and surplus_yuan > -forecast.spread_yuan:
            _record_weighted_means(means, listing, surplus_yuan / forecast.spread_yuan, minute)


def derive_scales(
    means: np.void, yuan_per_minute: float, settings: PlannerSettings, view: View
) -> MarketScales:
    """Return the scales of a market.

    Args:
        means: A MARKET_STATISTICS record.
        yuan_per_minute: The value of the driver's time.
        settings: The options, of which those that are set replace a derived scale.
        view: The driver's view.
    """
    world, travel = view.context.world, view.context.travel
    mean = dict(zip(MARKET_STATISTICS.names or (), means.item(), strict=True))
    prior_gap_yuan = 0.7 * mean["deviation_yuan"]  # about the scale of a normal distribution's upper tail
    gap_yuan = (mean["gap_sum_yuan"] + PRIOR_GAP_COUNT * prior_gap_yuan) / (
        mean["gap_count"] + PRIOR_GAP_COUNT
    )
    gap_yuan = max(gap_yuan, 0.01 * mean["fare_yuan"], 1e-6)
    turnover_minutes = max(MEAN_TO_GEOMETRIC_MEAN * math.exp(mean["log_age"]), 1.0)
    haul_minutes = max(mean["haul_minutes"], 1.0)
    haul_yuan = yuan_per_minute * haul_minutes
    # Without competition a live listing is on average halfway through its life. Claims leave younger ones.
    crowding = max(1 - mean["elapsed_share"] / (1 - mean["elapsed_share"]), 0.0) * world.is_shared
    crowding *= mean["weight"] / (mean["weight"] + 10)
    turnover_hauls, gap_hauls = turnover_minutes / haul_minutes, gap_yuan / haul_yuan
    features = MarketFeatures.from_scales(crowding, turnover_hauls, gap_hauls, haul_minutes)
    strategy = choose_strategy(features, settings.strategy)

    spread_yuan = (
        max(settings.spread * mean["fare_yuan"], 1e-6) if settings.spread else strategy.spread * gap_yuan
    )
    # The reservation value of a search with exponential offers lies this many spreads below the best offer.
    damping = strategy.damping * math.log1p(yuan_per_minute * turnover_minutes / spread_yuan)
    damping += MIN_DAMPING_SPREADS + strategy.crowded_wait * crowding**2 * haul_yuan / spread_yuan
    yuan_per_km = estimate_cost_per_great_circle_km(travel, view.truck.cost_per_km, yuan_per_minute * 60)
    decay_km = strategy.reach * spread_yuan / yuan_per_km
    window_km = math.exp(mean["log_slack"]) / estimate_duration_minutes(travel, travel.detour)
    scan_minutes = strategy.search_size / (yuan_per_minute / spread_yuan + crowding / turnover_minutes)
    search_size = settings.search_size or min(max(round(scan_minutes), 1) * world.scan_rate, MAX_SEARCH_SIZE)
    poll_minutes = strategy.poll / (POLLS_PER_HAUL / haul_minutes + POLLS_PER_TURNOVER / turnover_minutes)
    return MarketScales(
        spread_yuan=spread_yuan,
        damping_yuan=spread_yuan * (damping if settings.damping is None else settings.damping),
        haul_km=max(mean["haul_km"], 0.1),
        haul_minutes=haul_minutes,
        decay_km=decay_km,
        search_km=1 / (1 / decay_km + 1 / window_km),
        fare_spreads=mean["top_fare_yuan"] / spread_yuan,
        turnover_minutes=turnover_minutes,
        crowding=crowding,
        search_size=search_size,
        scan_minutes=get_scan_minutes(search_size, world.scan_rate),
        poll_minutes=max(round(poll_minutes), 1),
        features=features,
        strategy=strategy,
    )
