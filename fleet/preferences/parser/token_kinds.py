"""The kinds of token, and the groups of kinds that several stages test for.

A kind is a string. The vocabulary files assign kinds to words, and `spans` derives the rest. A kind that is
not listed below means the English word that it spells, such as `rest`, `home` or `unless`.

Facts, which a rule must account for:
    nkm, nminutes, nyuan, nrate, nkg, norders, ntimes, ndays, nweeks, nmonths: A number with that unit. `yuan`
        stands for the run's currency, and `nrate` is in yuan per km. `num` is a number with no unit.
    time, time_range: One time of day, or two. `clock` is an HH:MM that has not become a `time` yet.
    dates, inmonth, weekdays: The days on which a rule applies. `inmonth` is a whole month. `day`, `month`,
        `thismonth` and `part` (of a month) are their forms before the calendar is applied.
    category, place, id: A cargo category, a gazetteer place or a listing's id.
    point, box, corners: Coordinates. `corners` is two points that may span a box.

Structure:
    stop, comma, conj: The end of a sentence, a comma, or "and" and "or".
    unknown: A word that the vocabulary lacks. `link` is a filler that follows one.
    unsupported: A known word that no rule can check, such as "rain".
    aside, adjective, placepart, sameday: Fillers, except where they add a fact or narrow a noun.
    gets: "Want" or "get", which is a filler except before a sum of money, where it shows a fare.
    of: The English "of" or the Chinese 的. `that` is a pronoun that refers back.

Stance:
    neg: A negation. The value `strong` marks one that forbids, such as "never" or 不准.
    refuse, only, must, permit, like: Words that refuse, restrict, require, allow or prefer something.
    waive: Words that cancel a rule. `bargain` is an escape such as "unless it pays well".
    other, others: "Outside" or "not", and "anything else". `excepted` is an "except" after its subject.

Comparisons:
    over, under, within: Describe a range, which the stance then accepts or refuses. The value `post` marks a
        word that follows its amount, and `interval` an end of a range such as "7 to 8 hours".
    atmost, atleast: State a limit. The value `negated` marks one such as "not over". `full` is 满 or 够.

Time:
    per: A period. The value is `day`, `week` or `month`. `daypart` is morning, night and so on.
    by, later: "Before" and "after" ahead of a time. `before`, `after` and `onward` follow the time.
    reach, to: 到 or "to", which may also mean to arrive, and 至 or "through".
    either: Follows weekdays that were joined by "or".
    delay, advance: Move a time later or earlier. `past` marks past tense.

Orders:
    take, work, deadhead, go: To accept an order, to drive, to drive empty, and to travel to a place.
    pickup, drop, ends: One end of an order, or both. `single` means "per order".
    long, short: The size of an order, which needs a number.
    around, some, for, touches, etcetera: Fillers, except beside a fact whose meaning they would change.
    universal: "All", "always" or 都, which is a filler except after a negation or an exception.
    site: A named location of the driver's, such as a depot. `local` is "within my city or province".
    background: A word that belongs to a reason, such as "police" or "wife". `speech` is "says" or "tells".

Fines:
    fine, cap, breach: A fine, its maximum, and a word for a violation.
    share: A multiple of an order's fare. `ratio` is a multiple of anything, and `scale` a word such as "%".
    perkm, perhour: The unit of a rate or of a fine. The value of `perkm` is the unit's length, if not 1 km.
    once, each: One fine per period, or one per missing or extra unit. The value `item` marks "each one".
    carry: A shortfall carries over. `counts` introduces a definition, as in "only whole days count".
"""

UNITS = "km li miles feet kg hours minutes days order times yuan cents jiao scale"
"""For patterns: the kinds after which a number is a quantity, and not a time or a date."""
AMOUNTS = (
    "nkm",
    "nminutes",
    "ndays",
    "norders",
    "ntimes",
    "nyuan",
    "nrate",
    "nkg",
    "nweeks",
    "nmonths",
    "num",
)
MEASURES = ("nkm", "nminutes", "nyuan", "nrate", "nkg", "num")
"""The amounts that can describe a single order."""
NAMES = ("category", "place")
LOCATIONS = ("point", "home", "site", "place")
SCOPES = frozenset(("dates", "inmonth", "weekdays"))
"""The facts that say when a rule applies."""
SUBJECTS = frozenset((*NAMES, "point", "box", "corners", "id", "time", "time_range", *AMOUNTS))
"""The facts that say what a rule is about."""
FACTS = SUBJECTS | SCOPES
ORDER_ENDS = ("pickup", "drop", "ends")
ACTIONS = frozenset(("take", "work", "deadhead", "go", "reach", "leave", "order", "stay", *ORDER_ENDS))
LIMITS = ("atmost", "atleast")
COMPARISONS = frozenset(("over", "under", "within", "full", *LIMITS))
EXCEPTIONS = ("unless", "except", "excepted")
