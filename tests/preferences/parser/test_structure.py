"""A sentence is accepted only if its constructions, its shape and its coordination are known to be safe."""

import pytest


@pytest.fixture(scope="module")
def describe_rules(parse_rule_set):
    """A function that returns the descriptions of a sentence's rules, which are empty if it is refused."""
    return lambda sentence: [str(rule) for rule in parse_rule_set(sentence, unreadable="ignore").rules]


@pytest.mark.parametrize(
    ("accepted", "refused"),
    [
        # A word of comparison, direction or quantity has no operand.
        ("No coal until March 10.", "No coal as far as March 10."),
        ("No coal on March 10.", "Come March 10, no more coal."),
        ("No coal from March 10.", "No coal for a week from March 10."),
        ("3月10日以后不拉煤", "3月10日（不含）以后不拉煤"),
        ("夜里十点到早上四点我要睡觉，不开车", "差一刻夜里十点到早上四点我要睡觉，不开车"),
        ("No loads of 100 to 200 km.", "Nothing outside 100 to 200 km."),
        ("I don't work Sundays.", "I don't always work Sundays."),
        ("周四休息", "从不在周四休息"),
        ("周日不拉煤", "那天不拉煤"),
        ("At most 500 km a day.", "At most 500 km a day including deadhead."),
        # The words are in an order that no frame reads.
        ("On Fridays I only haul paper.", "I haul paper on Fridays only."),
        ("除了煤都不拉", "除了煤不拉，别的都行"),
        ("佛山到东莞的货不拉", "佛山的货不往东莞拉"),
        ("I only drop in Foshan.", "Foshan is drop-only for me."),
        ("No coal on Sundays.", "No coal, especially not on Sundays."),
        ("不拉煤，罚200", "不拉煤罚200"),
        ("No coal, 90 a load, at most 500 a month.", "No coal, 90 a load, five fines a month at most."),
        # A part of one rule would become a second rule.
        ("超过10吨或者超过100公里的不拉", "超过10吨并且超过100公里的不拉"),
        ("No loads over 200 km or paying under 800 yuan.", "No loads over 200 km and paying under 800 yuan."),
        ("煤不拉，一天最多干八小时", "煤不挣钱，一天最多干八小时"),
        ("On Sundays no coal and no steel.", "No coal and no steel on Sundays."),
        ("No coal, and no fares under 200 yuan.", "No coal, 200 yuan and up."),
        ("3月9号以后不拉煤，每单罚90", "3月9号以后不拉煤，9号当天也不接，每单罚90"),
        ("Eight hours of rest a day.", "Eight hours a day and then I clock off."),
        ("拉煤罚200，拉钢材罚100", "煤和钢材都不拉，煤罚200，钢材罚100"),
        # A promise, an errand, an area, a curfew or a visit has a word that reverses it.
        ("I promised to take listing 40512.", "I promised not to take listing 40512."),
        ("Listing 40512 must be taken.", "Listing 40512 is a scam."),
        ("编号40512的货不接罚500", "编号40512的货接了罚500"),
        ("On March 6 be at (23.2, 113.4) by 11 am.", "On March 6 I must leave (23.2, 113.4) by 11 am."),
        ("On March 6 be at (23.2, 113.4) by 11 am.", "On March 6 or March 7 be at (23.2, 113.4) by 11 am."),
        ("3月6日去一趟(23.2, 113.4)", "3月6日去(23.2, 113.4)的事改期了"),
        ("Keep within 20 km of (23.2, 113.4).", "Keep 20 km away from (23.2, 113.4)."),
        ("I only work within 20 km of (23.2, 113.4).", "I rest only within 20 km of (23.2, 113.4)."),
        ("Be home by 9 pm.", "I need not be home by 9 pm."),
        ("晚上9点以前回家", "晚上9点以后才能回家"),
        ("Go to (23.2, 113.4) at least twice a week.", "Go to (23.2, 113.4) at least twice a day."),
        # A remark's fact would become a part of the rule, or its fine would be dropped.
        ("Yunfu is a maze, so I don't go there.", "I live in Yunfu, so I don't go far."),
        ("云浮人多，不去", "我是云浮人，所以低于400块的不接"),
        ("At most 9 hours a day on Sundays.", "At most 9 hours a day. I go to church on Sundays."),
        ("不跑远，最多九十公里", "不爱跑远，九十公里以内吧"),
        ("不拉云浮的煤", "不拉云浮的煤，钢材也不拉"),
        ("Over 90 km, no long hauls.", "90 km or less, no long hauls."),
        ("不跑夜车，晚上九点到早上五点", "不跑夜车，早上七点到晚上九点"),
        ("一天五单可以，再多不行", "一天五单可以，再多也可以"),
        ("No coal, I pay 300 a load.", "No coal, I pay 3000 a month on the truck."),
        ("Take listing 40512; skipping it is 700 yuan.", "Take listing 40512; botching it is 700 yuan."),
    ],
)
def test_small_change_of_meaning_causes_refusal(describe_rules, accepted, refused):
    assert describe_rules(accepted)
    assert describe_rules(refused) == []


@pytest.mark.parametrize(
    ("sentence", "plain_sentence"),
    [
        ("去佛山的货不接", "No drops in Foshan."),
        ("No loads for Foshan.", "No drops in Foshan."),
        ("Foshan deliveries are out.", "No drops in Foshan."),
        ("装卸都在佛山的不接", "No loads that start and end in Foshan."),
        ("No coal on or after March 10.", "No coal from March 10."),
        ("Up to March 10 no coal.", "No coal until March 10."),
        ("午休一点到两点，不干活", "No work from 13:00 to 14:00."),
        ("I sleep from 10 pm to 4 am, so no driving then.", "No work from 22:00 to 04:00."),
        ("每天最多三单，超了当天罚90", "每天最多三单，超了一天罚90"),
        ("Going over 80 empty km in a day costs 70.", "At most 80 km of deadhead a day, 70 yuan a day."),
        ("Going over 20 km from (23.2, 113.4) costs 70.", "Stay within 20 km of (23.2, 113.4), fine 70."),
        ("煤不挣钱，一周最多拉三单", "At most 3 coal loads a week."),
        ("Coal loads are ok but no more than 3 a week.", "At most 3 coal loads a week."),
        ("每天两三单就行，多了不接", "At most 3 loads a day."),
        ("运费高于900的话多远都去，不然最多80公里", "超过80公里且运费低于900的不接"),
        ("一天顶多两三单", "At most 3 loads a day."),
        ("一天最多五单，第六单起每单罚90", "At most 5 loads a day, 90 for each extra load."),
        ("云浮到肇庆的单不接，反过来可以", "No loads from Yunfu to Zhaoqing."),
        ("If I haul coal, dock me 90.", "No coal, 90 a load."),
        ("Fine me 90 if I haul coal.", "No coal, 90 a load."),
        ("Anything's fine but coal.", "No coal."),
        ("月底前不拉煤", "这个月不拉煤"),
        ("煤不拉，运费扣两成", "No coal, fine 20% of the fare."),
        ("Nothing under 3 yuan a km, or a 90 yuan penalty.", "Under 3 yuan a km gets a 90 yuan penalty."),
        ("I need a 20 minute break every 3 hours.", "After 3 hours of driving, rest 20 minutes."),
        ("After 4 days on I need a day off.", "At most 4 days in a row."),
        ("超过两吨半的不拉", "No loads over 2500 kg."),
        ("6号到8号干不了活", "No work from March 6 to March 8."),
        ("I teach on Mondays so no orders that day.", "No orders on Mondays."),
        ("Hello dispatch, little van, no coal 🙏", "No coal."),
        ("煤呛得慌 不拉", "No coal."),
        ("No Yunfu delivries.", "No drops in Yunfu."),
        ("空跑不挣钱，晚上八点以后不接单", "No orders after 8 pm."),
    ],
)
def test_cue_word_is_visible_in_rule(parse_rule_set, sentence, plain_sentence):
    assert parse_rule_set(sentence).rules == parse_rule_set(plain_sentence).rules
