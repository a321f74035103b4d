"""Renders seeded random rules as Chinese and English sentences, independently of the parser's vocabulary."""

from dataclasses import dataclass

from fleet.preferences.period_caps import NO_CAPS, PeriodCaps
from fleet.preferences.rules import OrderFilter, Rule
from fleet.preferences.rules.days_off import DaysOff
from fleet.preferences.rules.distance import Distance
from fleet.preferences.rules.gap import Gap
from fleet.preferences.rules.hours import Hours
from fleet.preferences.rules.limit import Limit
from fleet.preferences.rules.quota import Quota
from fleet.preferences.rules.rest import Rest
from fleet.preferences.rules.window import Window

# Each pair is the Chinese wording and the English one.
CATEGORIES = {"水果": ("水果", "fruit"), "金属钢材": ("钢材", "steel"), "家具家居": ("家具", "furniture")}
CITIES = {"深圳": ("深圳", "Shenzhen"), "惠州": ("惠州", "Huizhou"), "中山": ("中山", "Zhongshan")}
PERIODS = {"day": ("每天", "a day"), "week": ("每周", "a week"), "month": ("每月", "a month")}
WEEKDAYS = {("tue",): ("周二", "On Tuesdays"), ("sat", "sun"): ("周末", "At weekends")}
# A wording is (Chinese templates, English templates), with | between the templates.
REASONS = ("年纪大了，{}|因为家里有事，{}|{}，谢谢", "My eyes are bad, so {}|For safety, {}|{}, please")
CONDITIONS = (
    "路上积水，{}|逢集，{}|空车的时候{}|{}，熟人除外|{}，赶时间可以|手头紧，{}|拖挂时{}|第三趟{}|堵车，{}",
    "Flooded roads, {}|When towing, {}|{} on my second trip|{} unless I am late|{}, regulars aside|"
    "{} while loaded|Harvest time, {}|{} in the 2nd week|Heavy traffic, {}|{}, even on Mondays",
)
UNSUPPORTED_FINES = (
    "扣收入的{small}%|罚{fine}欧元|每半小时罚{fine}元|罚{fine}元，每两天最多罚{cap}元|每吨罚{fine}元|"
    "罚{fine}元，至少{cap}元",
    "fine {small}% of my earnings|fine €{fine}|fine {fine} dollars|fine {fine} yuan per 15 minutes|"
    "fine {fine} yuan, capped at {cap} yuan a year|fine {fine} yuan per tonne",
)
# The fines that only some rules can have, by the fields that they set.
SHARE_FINES = (
    "扣运费的{small}%|违者扣{small}%的运费|按运费的百分之{small}罚款",
    "fine {small}% of the fare|or I lose {small} percent of the pay",
)
EXCESS_FINES = {
    "km": (
        "每超一公里罚{fine}元|超出部分每公里扣{fine}块",
        "fine {fine} yuan per km over|each extra km costs me {fine} yuan",
    ),
    "hour": (
        "每超一小时罚{fine}元|每小时扣{fine}块",
        "fine {fine} yuan per hour|each extra hour costs me {fine} yuan",
    ),
}


@dataclass(frozen=True)
class RenderedSentence:
    """A sentence and its meaning. `rule` is None if no rule can express the sentence."""

    text: str
    rule: Rule | None
    fine_yuan: float | None = None
    cap_yuan: float | None = None
    period_caps: PeriodCaps = NO_CAPS


class SentenceRenderer:
    """Renders sentences in one language, with the choices that `random` makes."""

    def __init__(self, random, is_english):
        self.random, self.is_english = random, is_english

    def render_sentence(self):
        """Return a rule with an optional scope, reason and fine. About half cannot be expressed."""
        random = self.random
        renderers = (self.render_window, self.render_ban, self.render_order_limit, self.render_period_limit)
        rule, text = random.choice(renderers)()
        if (rule.kind == "limit" or rule.counted_per == "day") and random.random() < 0.3:
            weekdays, name = self.choose_entry(WEEKDAYS)
            rule, text = rule.model_copy(update={"weekdays": weekdays}), self.join_clauses(name, text)
        variant = random.choice(
            ("plain", "reason", "fine", "share", "excess", "condition", "unsupported fine")
        )
        amounts = {"small": random.randint(2, 9), "fine": 10 * random.randint(2, 50), "cap": 2000}
        if variant in ("plain", "reason", "condition"):
            wording = {"plain": ("{}", "{}"), "reason": REASONS, "condition": CONDITIONS}[variant]
            return RenderedSentence(
                self.choose_template(*wording).format(text), None if variant == "condition" else rule
            )
        if variant == "unsupported fine":
            fine_text = self.choose_template(*UNSUPPORTED_FINES).format(**amounts)
            return RenderedSentence(self.join_clauses(text, fine_text), None)
        rule, template = self.render_fine(rule, variant, amounts["small"])
        text = self.join_clauses(text, template.format(**amounts))
        fine_yuan = None if variant == "share" else amounts["fine"]
        if not (cap_period := random.choice((None, "run", *PERIODS))):
            return RenderedSentence(text, rule, fine_yuan)
        period_text = "" if cap_period == "run" else PERIODS[cap_period][self.is_english]
        cap_template = self.choose_template(
            "{1}最多罚{0}元|{1}封顶{0}元", "capped at {0} yuan {1}|at most {0} yuan {1}"
        )
        text = self.join_clauses(text, cap_template.format(amounts["cap"], period_text))
        caps = {cap_period: amounts["cap"]}
        return RenderedSentence(text, rule, fine_yuan, caps.pop("run", None), PeriodCaps(**caps))

    def render_fine(self, rule, variant, percent):
        """Return the rule with its kind of fine, or None if it cannot have that fine, and the template."""
        if variant == "share":
            is_per_order = rule.kind in ("limit", "gap")
            rule = rule.model_copy(update={"fare_share": percent / 100}) if is_per_order else None
            return rule, self.choose_template(*SHARE_FINES)
        if variant == "fine" or rule.kind == "distance":
            return rule, self.choose_fine_template(rule)
        unit, orders = self.random.choice(list(EXCESS_FINES)), rule.counted_orders
        is_timed = rule.kind in ("hours", "rest") or getattr(rule, "mode", "") == "no_work"
        has_excess = is_timed if unit == "hour" else orders.haul_km or orders.pickup_km
        rule = rule.model_copy(update={"fine_per": unit}) if has_excess else None
        return rule, self.choose_template(*EXCESS_FINES[unit])

    def choose_template(self, chinese, english):
        return self.random.choice((english if self.is_english else chinese).split("|"))

    def choose_entry(self, table):
        key = self.random.choice(list(table))
        return key, table[key][self.is_english]

    def choose_fine_template(self, rule):
        if rule.kind == "distance":
            return self.choose_template("每超一公里罚{fine}元", "fine {fine} yuan per extra km")
        if rule.kind == "quota":
            return self.choose_template("少一单罚{fine}元", "fine {fine} yuan per missing load")
        return self.choose_template(
            "违反罚{fine}元|否则扣{fine}块", "fine {fine} yuan|otherwise I lose {fine} yuan"
        )

    def join_clauses(self, first, second):
        return f"{first}, {second}" if self.is_english else f"{first}，{second}"

    def render_time(self, minute, is_24_hour):
        hour, minutes = divmod(minute, 60)
        if is_24_hour:
            return f"{hour}:{minutes:02}"
        if self.is_english:
            return f"{hour % 12}{':30' * bool(minutes)} {'am' if hour < 12 else 'pm'}"
        daypart = "凌晨" if hour < 5 else "早上" if hour < 12 else "下午" if hour < 18 else "晚上"
        return f"{daypart}{hour % 12}点{'半' * bool(minutes)}"

    def render_window(self):
        random = self.random
        morning, evening = 30 * random.randint(2, 23), 30 * random.randint(26, 47)
        start, end = random.choice([(evening, morning), (morning, evening)])
        is_24_hour = random.random() < 0.5
        start_text, end_text = (self.render_time(minute, is_24_hour) for minute in (start, end))
        if end < start:
            end_text = self.choose_template("{}|次日{}|第二天{}", "{}|{} the next day").format(end_text)
        hours = self.choose_template("{}到{}|从{}至{}", "from {} to {}|between {} and {}|from {} until {}")
        mode, wording = random.choice(
            [
                ("no_work", ("{}不出车|{}禁止开车", "no driving {}|I don't work {}")),
                ("no_orders", ("{}不接单|{}别派单", "no orders {}|I accept no loads {}")),
                ("parked", ("{}停车睡觉", "I sleep {}|the truck stays parked {}")),
            ]
        )
        start_clock, end_clock = (f"{minute // 60:02}:{minute % 60:02}" for minute in (start, end))
        text = self.choose_template(*wording).format(hours.format(start_text, end_text))
        return Window(start=start_clock, end=end_clock, mode=mode), text

    def render_ban(self):
        (category, goods), (region, city) = self.choose_entry(CATEGORIES), self.choose_entry(CITIES)
        fields, wording = self.random.choice(
            [
                ({"categories": [category]}, ("不拉{0}|{0}的货别派给我", "no {0}|I refuse to haul {0}")),
                (
                    {"categories": [category], "negate": True},
                    (
                        "只拉{0}|除了{0}都不拉|必须是{0}，否则不接",
                        "I only haul {0}|nothing except {0}|{0} or nothing",
                    ),
                ),
                (
                    {"regions": [region]},
                    ("不去{1}|进出{1}的单不接", "keep me out of {1}|nothing to or from {1}"),
                ),
            ]
        )
        return Limit(orders=OrderFilter(**fields)), self.choose_template(*wording).format(goods, city)

    def render_order_limit(self):
        number = 10 * self.random.randint(2, 60)
        factor, unit = self.choose_entry({1: ("公里", "km"), 1.609344: ("英里", "miles"), 0.5: ("里", "li")})
        fields, wording = self.random.choice(
            [
                (
                    {"haul_km": {"over": number * factor}},
                    (
                        "运距超过{0}{1}的不接|只接{0}{1}以内的单|运距要在{0}{1}以内，否则不接",
                        "no hauls over {0} {1}|only trips under {0} {1}|"
                        "hauls must be under {0} {1}, otherwise I refuse",
                    ),
                ),
                (
                    {"pickup_km": {"over": number * factor}},
                    ("去装货空驶不能超过{0}{1}", "pickups must be within {0} {1}"),
                ),
                (
                    {"price_yuan": {"under": number}},
                    (
                        "运费低于{0}元不接|运费至少{0}元，不然不拉",
                        "nothing under {0} yuan|each load must pay at least {0} yuan",
                    ),
                ),
            ]
        )
        return Limit(orders=OrderFilter(**fields)), self.choose_template(*wording).format(number, unit)

    def render_period_limit(self):
        count, (period, period_text) = self.random.randint(2, 9), self.choose_entry(PERIODS)
        category, goods = self.choose_entry(CATEGORIES)
        rule, wording = self.random.choice(
            [
                (
                    Limit(at_most=count, per=period),
                    ("{1}最多接{0}单|{1}不超过{0}单", "at most {0} loads {1}"),
                ),
                (Hours(minutes=60 * count, per=period), ("{1}最多干{0}小时", "I work at most {0} hours {1}")),
                (
                    Rest(minutes=60 * count),
                    ("每天连续休息{0}小时", "I need {0} hours of unbroken rest a day"),
                ),
                (DaysOff(at_least=count), ("每月至少休息{0}天", "I need {0} days off a month")),
                (Gap(min_minutes=60 * count), ("两单之间至少隔{0}小时", "at least {0} hours between loads")),
                (
                    Distance(at_most_km=100 * count),
                    ("每月空驶不超过{0}00公里", "at most {0}00 km of deadhead a month"),
                ),
                (
                    Quota(orders=OrderFilter(categories=[category]), at_least=count),
                    ("每月至少拉{0}单{2}", "at least {0} loads of {2} a month"),
                ),
            ]
        )
        return rule, self.choose_template(*wording).format(count, period_text, goods)
