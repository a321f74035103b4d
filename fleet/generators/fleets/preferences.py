"""The preferences that generated drivers can have.

Each sampler draws a rule's parameters, a fine, and a sentence from sentence_templates.toml. It returns None
if the market has no suitable category or place.
"""

import tomllib
from calendar import month_name
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from pathlib import Path

from fleet.generators.fleets.profiles import DriverProfile
from fleet.geo.coordinates import get_haversine_km
from fleet.preferences.drivers import PreferenceRecord
from fleet.preferences.rules import Circle, OrderFilter, Rule
from fleet.preferences.rules.area import Area
from fleet.preferences.rules.curfew import Curfew
from fleet.preferences.rules.days_off import DaysOff
from fleet.preferences.rules.distance import Distance
from fleet.preferences.rules.errand import Errand, Stop
from fleet.preferences.rules.filters import Range
from fleet.preferences.rules.first_order import FirstOrder
from fleet.preferences.rules.gap import Gap
from fleet.preferences.rules.hours import Hours
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.quota import Quota
from fleet.preferences.rules.rest import Rest
from fleet.preferences.rules.streak import Streak
from fleet.preferences.rules.visits import Visits
from fleet.preferences.rules.window import Window

_TEMPLATES = tomllib.loads(Path(__file__).with_name("sentence_templates.toml").read_text("utf-8"))
_WEEKEND_NAMES = {"sat": {"zh": "周六", "en": "Saturday"}, "sun": {"zh": "周日", "en": "Sunday"}}
_WORKDAYS = ("mon", "tue", "wed", "thu", "fri")


def _sample_sentence(driver: DriverProfile, template: str, **values: object) -> str:
    """Return a random sentence of the section `template`, in the driver's language, filled with `values`."""
    return driver.rng.choice(_TEMPLATES[template][driver.market.language]).format(**values)


def _build_minor(driver: DriverProfile, template: str, *rules: Rule, **values: object) -> PreferenceRecord:
    """Return a preference that can be violated many times, with a small fine and perhaps a cap."""
    fine_yuan = driver.market.scale_money(driver.rng.choice((100, 200, 300, 500, 800)))
    cap_yuan = driver.rng.choice((None, round(fine_yuan * 10, 2), round(fine_yuan * 30, 2)))
    sentence = _sample_sentence(driver, template, **values)
    return PreferenceRecord(content=sentence, penalty_amount=fine_yuan, penalty_cap=cap_yuan, rule=rules)


def _build_major(driver: DriverProfile, template: str, rule: Rule, **values: object) -> PreferenceRecord:
    """Return a preference that is rarely violated, with a large fine and no cap."""
    fine_yuan = driver.market.scale_money(driver.rng.choice((1000, 1200, 1500)))
    sentence = _sample_sentence(driver, template, **values)
    return PreferenceRecord(content=sentence, penalty_amount=fine_yuan, rule=(rule,))


def _build_sleep(driver: DriverProfile, template: str, *rules: Rule, **values: object) -> PreferenceRecord:
    """Return a preference whose fine exceeds that of any other, so that nothing is worth a violation."""
    sentence = _sample_sentence(driver, template, **values)
    return PreferenceRecord(content=sentence, penalty_amount=driver.market.scale_money(2000), rule=rules)


def _format_point(point: Circle) -> str:
    return f"({point.lat:.2f}, {point.lng:.2f})"


def _format_date(driver: DriverProfile, day: date) -> str:
    return (
        f"{month_name[day.month]} {day.day}"
        if driver.market.language == "en"
        else f"{day.month}月{day.day}日"
    )


def _sample_workday(driver: DriverProfile) -> date:
    """Return a date in the run's first four weeks. It avoids weekends, which the driver may have off."""
    dates = [driver.market.cargo.start + timedelta(days=day_index) for day_index in range(28)]
    return driver.rng.choice([day for day in dates if day.weekday() < 5])


def _sample_daily_rest(driver: DriverProfile) -> PreferenceRecord:
    hours = driver.rng.randint(7, 9)
    return _build_sleep(driver, "rest", Rest(minutes=hours * 60), hours=hours)


def _sample_night_rest(driver: DriverProfile) -> PreferenceRecord:
    start, end = driver.rng.randint(21, 23), driver.rng.randint(6, 7)
    mode = driver.rng.choice(("no_work", "parked"))
    rule = Window(start=f"{start}:00", end=f"0{end}:00", mode=mode)
    return _build_sleep(driver, f"night_{mode}", rule, start=start, start_pm=start - 12, end=end)


def _sample_late_weekends(driver: DriverProfile) -> PreferenceRecord:
    """Return a night rest that starts an hour later at weekends."""
    start, end = driver.rng.randint(21, 22), driver.rng.randint(6, 7)
    workday_rule = Window(start=f"{start}:00", end=f"0{end}:00", mode="parked", weekdays=_WORKDAYS)
    weekend_rule = workday_rule.model_copy(update={"start": f"{start + 1}:00", "weekdays": ("sat", "sun")})
    return _build_sleep(driver, "late_weekends", workday_rule, weekend_rule, start=start, end=end)


def _sample_curfew(driver: DriverProfile) -> PreferenceRecord:
    deadline, end = driver.rng.randint(22, 23), driver.rng.randint(6, 7)
    rule = Curfew(home=driver.home, by=f"{deadline}:00", until=f"0{end}:00")
    return _build_minor(driver, "curfew", rule, deadline=deadline, end=end, home=_format_point(driver.home))


def _sample_hours_limit(driver: DriverProfile) -> PreferenceRecord:
    hours = driver.rng.randint(11, 14)
    return _build_minor(driver, "hours", Hours(minutes=hours * 60), hours=hours)


def _sample_category_ban(driver: DriverProfile) -> PreferenceRecord | None:
    if not (category := driver.sample_other_term("category")):
        return None
    rule = Limit(orders=OrderFilter(categories=category.market_names))
    return _build_minor(driver, "category_ban", rule, category=category.text)


def _sample_region_ban(driver: DriverProfile) -> PreferenceRecord | None:
    if not (city := driver.sample_other_term("origin")):
        return None
    rule = Limit(orders=OrderFilter(regions=city.market_names))
    return _build_minor(driver, "region_ban", rule, city=city.text)


def _sample_dated_region_ban(driver: DriverProfile) -> PreferenceRecord | None:
    city, day = driver.sample_other_term("origin"), _sample_workday(driver)
    if not city:
        return None
    rule = Limit(orders=OrderFilter(regions=city.market_names), first_date=day, last_date=day)
    return _build_minor(driver, "dated_region_ban", rule, city=city.text, day=_format_date(driver, day))


def _sample_region_repeat_ban(driver: DriverProfile) -> PreferenceRecord | None:
    """Return a ban on a city that starts after the first order there."""
    if not (city := driver.sample_other_term("origin")):
        return None
    orders = OrderFilter(regions=city.market_names)
    return _build_minor(driver, "region_once", Limit(orders=orders, after=orders), city=city.text)


def _sample_forbidden_area(driver: DriverProfile) -> PreferenceRecord | None:
    centre, radius = driver.sample_drop_point(), driver.market.scale_distance(driver.rng.choice((5, 10, 15)))
    if (
        get_haversine_km(centre.lat, centre.lng, driver.home.lat, driver.home.lng)
        < radius.km + driver.market.scale_distance(15).km
    ):
        return None
    rule = Area(shape=Circle(lat=centre.lat, lng=centre.lng, radius_km=radius.km), stay="outside")
    return _build_minor(driver, "no_go_zone", rule, centre=_format_point(centre), distance=radius.text)


def _sample_home_area(driver: DriverProfile) -> PreferenceRecord:
    radius = driver.market.get_haul_quantile(driver.rng.choice((0.7, 0.8)), reference_margin_km=10)
    rule = Area(shape=Circle(lat=driver.home.lat, lng=driver.home.lng, radius_km=radius.km), stay="inside")
    return _build_minor(driver, "stay_near", rule, centre=_format_point(driver.home), distance=radius.text)


def _sample_haul_limit(driver: DriverProfile) -> PreferenceRecord:
    limit = driver.market.get_haul_quantile(driver.rng.choice((0.7, 0.8, 0.9)))
    return _build_minor(
        driver, "haul_limit", Limit(orders=OrderFilter(haul_km=Range(over=limit.km))), distance=limit.text
    )


def _sample_pickup_limit(driver: DriverProfile) -> PreferenceRecord:
    limit = driver.market.scale_distance(driver.rng.randrange(30, 100, 10))
    return _build_minor(
        driver, "pickup_limit", Limit(orders=OrderFilter(pickup_km=Range(over=limit.km))), distance=limit.text
    )


def _sample_min_fare(driver: DriverProfile) -> PreferenceRecord:
    yuan = driver.market.get_quantile(
        "price_yuan", driver.rng.choice((0.1, 0.25, 0.4)), step=driver.market.scale_money(50)
    )
    rule = Limit(orders=OrderFilter(price_yuan=Range(under=yuan)))
    return _build_minor(driver, "fare_floor", rule, money=driver.market.format_money(yuan))


def _sample_long_haul_limit(driver: DriverProfile) -> PreferenceRecord:
    minutes, count = int(driver.market.get_quantile("haul_minutes", 0.8, step=60)), driver.rng.randint(3, 8)
    rule = Limit(orders=OrderFilter(haul_minutes=Range(over=minutes)), at_most=count)
    return _build_minor(driver, "few_long_hauls", rule, hours=minutes // 60, count=count)


def _sample_deadhead_limit(driver: DriverProfile) -> PreferenceRecord | None:
    """Return a monthly limit on empty driving, with a fine for each excess kilometre."""
    market = driver.market
    if market.unit_km != 1:
        return None
    limit = market.to_distance(driver.rng.randrange(600, 1600, 200))
    fine_yuan = round(driver.rng.choice((2, 5, 10)) * market.money_scale / market.distance_scale, 2)
    return PreferenceRecord(
        content=_sample_sentence(driver, "deadhead", distance=limit.text),
        penalty_amount=fine_yuan,
        penalty_cap=market.scale_money(3000),
        rule=(Distance(at_most_km=limit.km),),
    )


def _sample_days_off(driver: DriverProfile) -> PreferenceRecord:
    days, mode = driver.rng.randint(2, 4), driver.rng.choice(("no_work", "no_orders"))
    return _build_major(driver, f"days_{mode}", DaysOff(at_least=days, mode=mode), days=days)


def _sample_weekly_day_off(driver: DriverProfile) -> PreferenceRecord:
    day = driver.rng.choice(sorted(_WEEKEND_NAMES))
    day_name = _WEEKEND_NAMES[day][driver.market.language]
    return _build_minor(driver, "weekday_off", Window(weekdays=(day,)), day=day_name)


def _sample_streak_limit(driver: DriverProfile) -> PreferenceRecord:
    days = driver.rng.randint(5, 9)
    return _build_minor(driver, "streak", Streak(at_most=days), days=days)


def _sample_daily_order_limit(driver: DriverProfile) -> PreferenceRecord:
    count = driver.rng.randint(2, 4)
    return _build_minor(driver, "orders_a_day", Limit(at_most=count, per="day"), count=count)


def _sample_first_order_deadline(driver: DriverProfile) -> PreferenceRecord:
    hour = driver.rng.randint(9, 11)
    return _build_minor(driver, "first_order", FirstOrder(by=f"{hour:02}:00"), hour=hour)


def _sample_order_gap(driver: DriverProfile) -> PreferenceRecord:
    minutes = driver.rng.choice((20, 30, 45, 90))
    return _build_minor(driver, "gap", Gap(min_minutes=minutes), minutes=minutes)


def _sample_category_quota(driver: DriverProfile) -> PreferenceRecord | None:
    category, count = driver.find_home_term("category"), driver.rng.randint(2, 5)
    if not category:
        return None
    rule = Quota(orders=OrderFilter(categories=category.market_names), at_least=count)
    return _build_minor(driver, "category_quota", rule, category=category.text, count=count)


def _sample_region_quota(driver: DriverProfile) -> PreferenceRecord | None:
    city, days = driver.find_home_term("origin"), driver.rng.randint(3, 6)
    if not city:
        return None
    rule = Quota(orders=OrderFilter(regions=city.market_names), at_least=days, by_days=True, once=True)
    return _build_major(driver, "region_days", rule, city=city.text, days=days)


def _sample_visits(driver: DriverProfile) -> PreferenceRecord:
    days, point = driver.rng.randint(2, 5), driver.sample_nearby_point()
    rule = Visits(place=point, at_least=days)
    return _build_major(driver, "visits", rule, days=days, place=_format_point(point))


def _sample_errand(driver: DriverProfile) -> PreferenceRecord:
    day, point = _sample_workday(driver), driver.sample_nearby_point()
    hour, minutes = driver.rng.randint(13, 17), driver.rng.choice((30, 60, 90, 120))
    midnight, deadline = datetime.combine(day, time()), datetime.combine(day, time(hour))
    rule = Errand(stops=(Stop(place=point, not_before=midnight, by=deadline, stay_minutes=minutes),))
    day_text, place_text = _format_date(driver, day), _format_point(point)
    return _build_major(driver, "errand", rule, day=day_text, hour=hour, minutes=minutes, place=place_text)


Sampler = Callable[[DriverProfile], PreferenceRecord | None]

SLEEP_SAMPLERS: list[Sampler] = [
    _sample_daily_rest, _sample_daily_rest, _sample_daily_rest, _sample_night_rest, _sample_night_rest,
    _sample_late_weekends,
]  # fmt: skip
"""Each gives at least seven hours of sleep a day."""

SAMPLERS_BY_TOPIC: dict[str, list[Sampler]] = {
    "hours": [_sample_hours_limit, _sample_curfew],
    "categories": [_sample_category_ban],
    "regions": [
        _sample_region_ban, _sample_region_ban, _sample_dated_region_ban, _sample_region_repeat_ban,
        _sample_forbidden_area, _sample_home_area,
    ],
    "hauls": [
        _sample_haul_limit, _sample_pickup_limit, _sample_min_fare, _sample_long_haul_limit,
        _sample_deadhead_limit,
    ],
    "days_off": [_sample_days_off, _sample_days_off, _sample_weekly_day_off, _sample_streak_limit],
    "order_timing": [_sample_daily_order_limit, _sample_first_order_deadline, _sample_order_gap],
    "obligations": [_sample_category_quota, _sample_region_quota, _sample_visits, _sample_errand],
}  # fmt: skip
"""A driver has at most one preference of each topic, because two could contradict each other.

A sampler that is listed twice is twice as likely.
"""
