# Matches are removed from a place name that has no exact match.
name_affix_pattern: '^(the|near|around) | (district|ward|city|station|area)$|(?<=..)(附近|周边|地铁站|车站|站|区)$'

# If a question contains no known name, the first matching pattern extracts an unknown or misspelt one.
place_patterns:
  - '\b(?:in|near|at|around|of|suits|is) (?:the )?([A-Z]\w+(?: [A-Z]\w+)*)'
  - '在((?:(?!哪).){2,12}?)(?:附近|周边|开|有|哪)'
  - '^((?:(?![在我]).){2,12}?)(?:哪里|附近|周边|适合|的全称|的坐标|的经纬度)'

# The only words that a model's answer may add to the tools' results. None names a place, a direction or a number.
allowed_words: >-
  a about above according across address also an and another any are area around as at away base bases be because
  below best better between both brand brands busy but by called can candidate categories category cell cells centre
  center choice close closest code consider coordinates could documents each far fit fits for found from geohash good
  has have here higher highest i if in include includes including is it its kilometres km latitude less lies likely
  located location locations longitude lower m main mainly many map match matches may means meters metres more most
  much must name near nearby nearest need needed needs next no not of on open opening option options or other per place
  places point rank ranked ranks reason reasons recommend recommended recommendation result results s say says score
  scores see shop shops should shown shows site sites so source spot spots standard strong suggest suggested suit
  suitable suited suits than thanks that the their them then there these they this those to top try was we were what
  where which while will with within would you your yuan
  的 是 在 和 与 有 为 了 个 米 约 元 家 可 开 及 或 其 该 这 您 你 我 最 较 也 都 共 内 于 由 到 至 需
  推荐 建议 位置 位于 地址 地点 坐标 纬度 经度 网格 得分 评分 分数 最高 最佳 最好 最近 适合 合适 开设 开店 选址 选择 候选
  首选 其次 因为 由于 原因 理由 主要 附近 周边 周围 距离 公里 品类 品牌 类型 根据 资料 显示 可以 应该 需要 包括 以及 其中
  这里 那里 如下 以下 结果 地图 已经 保存 标准 名称 地名 排名 分别 没有 找到 相关 考虑 不得 不宜 超过 至少 少于

# With model=none, the first tool that has a keyword in the question is called.
tool_keywords:
  search: [rent, documents, report, regulation, rule, according, should a, must a, does a, 租金, 资料, 报告, 规定, 要求, 多少面积, 需要多]
  yards: [yard, depot, fleet, 车场, 场站, 车队]
  geohash: [geohash, 网格]
  reverse: [address, 地址]
  match: [standard, full name, 标准, 全称]
  scene: [suit, what kind, what should, which trade, 开什么, 什么店, 什么品类, 什么生意]
  recommend: [open, site, best place, branch, location, 开, 选址, 新店]
  nearby: [near, nearest, within, around, how many, 附近, 周边, 周围]
  geocode: [where, coordinate, 哪, 坐标, 经纬度]
map_keywords: [map, 地图]
