language: 简体中文
letters: "[一-鿿]"
comma: 、
space: ""
span: "{low} 至 {high}"
title: 策略复盘报告
question: "问题：{question}"
failed: "**未通过校验。** 本报告违反了下列规则，请勿采信。"
passed: 独立校验程序已对照保存的状态核对本报告，九条报告规则全部通过。
by_model: 通俗解读和结尾的追问由语言模型撰写。

headings:
  conclusion: 结论
  truth: 与孪生模拟对照
  method: 方法与数据
  course: 效果随时间的变化
  robustness: 稳健性检验
  attribution: 归因分析
  risks: 风险与数据缺失
  questions: 后续追问

effect: "策略对 {outcome} 的效果估计为 **{estimate}**{scale}，95% 置信区间为 {interval}，{p}。"
scales: {level: （每单位每期）, log: （对数）}
relative: 相当于无策略时预期水平的 {relative}。
graded: "证据等级：**{grade}**（{word}）。方法：{method}。"
grades: {A: 强, B: 中等, C: 弱, D: 不可靠}
meaning:
  up: 处理组的指标高于没有该策略时的水平。
  down: 处理组的指标低于没有该策略时的水平。
  unclear: 未检测到效果。区间包含零，区间内的任何效果都仍有可能。
  A: 研究设计可靠，各项检验均未发现问题。
  B: 证据存在不足之处，详见风险部分。
  C: 证据存在严重不足，该数值仅供参考。
  D: 两组不具可比性，不能把该数值归因于策略。
cards: {estimate: 效果估计, interval: 95% 置信区间, grade: 证据等级, truth: 真实效果, method: 方法}

truth:
  effect: "种子相同、没有干预的孪生模拟给出真实效果 **{effect}**，估计误差为 {error}。"
  covered: 置信区间覆盖了真实值。
  missed: 置信区间没有覆盖真实值。
  spillover: 干预对对照组的溢出为 {spillover}，它使估计值向相反方向偏移同样的幅度。

methods:
  did: 两组双重差分
  staggered: 分批上线估计（Callaway–Sant'Anna）
  synthetic_control: 合成控制法
  synthetic_did: 合成双重差分
  twfe: 双向固定效应
chosen: "采用{method}，原因是{rule}。"
about:
  did: 该方法比较处理组与对照组在相同时期内的变化。
  staggered: 每一批上线的单位分别与对照组比较，再对各个上线时长的效果取平均。
  synthetic_control: 该方法对对照单位加权，以重现处理组的历史走势，再以此代表没有策略时的情形。
  synthetic_did: 该方法对对照单位和历史时期加权，使之与处理组走势平行，再比较前后变化。
  twfe: 该方法用一次回归去除单位效应和时期效应；事件研究取自 `method=staggered`。
rules:
  named: 使用者指定了该方法
  person: 审批人选择了该方法
  predictors: 给出了用于匹配的预测变量
  several_starts: 各处理单位的上线时间不同
  many_treated: 至少五个单位同时上线
  too_little_to_weight: 各单位同时上线，而历史时期或对照单位太少，无法加权
  few_treated: 少数单位同时上线，且历史较长、对照单位足够
  one_within_range: 只有一个处理单位，且其较长的历史处于对照单位的范围之内
  one_outside_range: 只有一个处理单位，且其较长的历史超出了对照单位的范围
bases:
  units: 区间按单位聚类计算。
  placebos: 此处聚类标准误不可靠，区间由安慰剂单位得出。
  periods: 有一组只有一个单位，区间由分段的时期得出。
specification:
  heading: 已冻结的口径
  value: 取值
  outcome: 指标
  treated: 处理单位
  controls: 对照单位
  units: "{count} 个：{names}"
  window: 时间窗口
  starts: 上线时间
  periods: 上线前后的期数
  predictors: 预测变量
  weights: 最大的对照权重
  fitting: 适用的方法
  error: 标准误

figures:
  trend: 处理组与其参照的走势
  events: 事件研究：上线前后各期的差距及 95% 区间
  placebos: 估计值在安慰剂单位效果分布中的位置
  placebo_ratios: 处理组的误差比在安慰剂单位中的位置
  treated: 处理组
  otherwise: 若无策略
  wave: "{start} 起上线"
  controls: 对照组
  offset: 距上线的期数
  gap: 差距
  scaled_effect: 效果（各安慰剂已按处理组上线前的噪声缩放）
  draws: 安慰剂
  estimate: 估计值
  truth: 真实值

verdicts: {passed: 通过, warned: 警告, failed: 未通过, impossible: 无法执行}
check_heading: "{name}：{verdict}"
impossible: 面板的时期或单位太少，无法执行该检验。
tested: "结果：{p}。"
refits: "重新估计 {count} 次。"
columns: {trial: 检验项, value: 数值, effect: 效果, interval: 95% 区间, treated: 处理单位, controls: 对照单位, share: 效果占比, group: 分组, part: 组成部分}
checks:
  pre_trends:
    name: 事前趋势
    about: 上线之前，两组的差距需保持平稳。
    next: 补充与处理组走势相近的对照单位，或用 `scale=log`、更晚的 `since=` 重新运行。
  pre_fit:
    name: 历史拟合
    about: 加权对照对处理组的拟合，需与对照单位之间的相互拟合相当。
    next: 补充规模相近的对照单位，或用 `scale=log` 重新运行。
  placebo_dates:
    name: 安慰剂日期
    about: 把上线时间提前并隐去真实处理期后，预期不会出现效果。
    next: 收集预告及其他变更的日期，并以最早的真实上线时间重新运行。
  placebo_units:
    name: 安慰剂单位
    about: 假设对照单位接受了处理；显著的效果需明显超出这些假想效果。
    next: 补充更多对照单位。
  swapped_controls:
    name: 更换对照组
    about: 换用其他对照组后，估计值需仍在原区间之内。
    next: 补充更可比的单位，写入 `controls=` 后重新运行。
  leave_one_out:
    name: 逐一剔除
    about: 剔除任一单位后，估计值需仍在原区间之内。下表列出变动最大的几项。
    next: 收集所列单位同期发生的其他事件，并用 `exclude=` 重新运行。
  missing_data:
    name: 缺失数据
    about: 换一种方式处理缺失后，估计值需仍在原区间之内。
    next: 补充缺失的行。
  outliers:
    name: 异常值
    about: 换一种方式处理异常值后，估计值需仍在原区间之内。
    next: 收集这些数值的原始记录，并换一种 `outliers=` 重新运行。
any_check_next: 补充更多数据后重新运行。
trials:
  drift: 差距每期的漂移
  misfit: 上线前差距的均方根
  typical_misfit: 典型安慰剂单位的同一数值
  rmse_ratio: 上线后与上线前的均方根差距之比
  dated: 上线时间提前到 {subject}
  one_half: 随机一半对照单位
  other_half: 另一半
  closest_half: 水平最接近的一半
  candidates: "`controls=` 之外的未处理单位"
  without: 剔除 {subject}
  complete_units: 只用没有缺失的单位
  every_row: 全部行，含只出现一次的单位
  outliers_dropped: 剔除异常值
  outliers_kept: 保留异常值

breakdowns:
  segment: 按 {column}
  size: 按上线前的水平
  start: 按上线批次
  phase: 按时间段
  parts: 按指标的组成部分
sizes: {larger: 较高的一半, smaller: 较低的一半}
relations:
  sum: 各部分相加等于该指标。
  product: 各部分相乘等于该指标，因此效果以对数表示。
  none: 这些列相加或相乘都不等于该指标，因此各效果使用各自的单位。
left_out: "另有 {count} 项因太小或不完整而未列出。"
exploratory: 每一行都是单独的重新估计，未作多重比较校正。
no_breakdown: 该面板没有可用于拆分效果的维度；提供 `segments=` 或 `parts=` 所需的列即可拆分。

next: 下一步：
check_risk: "{name}：{verdict}。"
risks:
  assumptions:
    what: 任何检验都无法排除同时在相同单位发生的其他变更，也无法排除对对照组的溢出。
    next: 收集同期其他变更的日程，并把相邻单位写入 `exclude=` 后重新运行。
  question:
    what: "以下选项读取自问题：{examples}。"
    next: 如有错误，写明正确的选项后重新运行。
  repeated_rows:
    what: "数值一致的重复行只计一次（共 {count} 格，如 {examples}）。"
    next: 若它们是各自独立的数量，用 `duplicates=sum` 重新运行。
  combined_rows:
    what: "重复行已按要求合并（共 {count} 格，如 {examples}）。"
    next: 若并非本意，用每格一行的面板重新运行。
  switched_off:
    what: "{count} 个单位的策略中途下线（如 {examples}）。其后的时期已排除，因此这是策略在线期间的效果。"
    next: 如需计入下线之后的时期，把上线时间写入 `first_treated=` 后重新运行。
  always_treated:
    what: "{count} 个单位没有上线前的时期，已排除（如 {examples}）。"
    next: 补充它们更早的数据。
  last_as_controls:
    what: "所有单位最终都已上线。最后上线的 {count} 个单位用作对照，{examples} 及之后的时期已排除。"
    next: 补充从未上线的单位。
  total_units:
    what: "{count} 个单位是其他单位的合计，已排除（如 {examples}）。"
    next: 若其中有真实单位，把它写入 `controls=` 或 `treated_units=` 后重新运行。
  total_periods:
    what: "{count} 个时期标签是多个时期的合计，已排除（如 {examples}）。"
    next: 若它们是单个时期，填入日期后重新运行。
  dropped_units:
    what: "{count} 个单位在上线前后并非都有观测，已排除（如 {examples}）。"
    next: 补充它们缺失的时期。
  dropped_periods:
    what: "{count} 个时期中有一整组没有数值，已排除（如 {examples}）。"
    next: 补充这些时期。
  gaps:
    what: "有 {count} 格数值缺失（如 {examples}），按未知而不是按零处理。"
    next: 补充这些数值；若缺行即表示为零，填零后重新运行。
  calendar_breaks:
    what: "日历有 {count} 处间断（如 {examples} 之前），期数按实际出现的时期计算。"
    next: 若被跳过的时期有数据，予以补充。
  outliers:
    what: "有 {count} 格数值属于异常值（如 {examples}），已{handling}。"
    next: 收集原始记录，核实或更正后重新运行。
  untested_trends:
    what: 历史太短，平行趋势只是假设，未经检验。
    next: 补充更早的时期。
  lone_unit:
    what: 有一组只有单个单位，无法区分它受到的持续冲击与策略的效果。
    next: 补充更多单位。
  few_units:
    what: 有一组不足五个单位，区间依赖于这些单位与其他单位相似的假设。
    next: 补充更多单位。
  many_gaps:
    what: 面板缺失超过十分之一；除非缺失是随机的，否则估计有偏。
    next: 补充缺失的行。
  staggered_twfe:
    what: 该回归会用早上线的单位作晚上线单位的对照，效果不一致时估计有偏。
    next: 用 `method=staggered` 重新运行。
handlings: {keep: 保留, drop: 剔除, clip: 缩尾}

questions:
  other_changes: 上线前后，处理单位是否还有其他变化？
  why_apart: 上线之前，是什么使两组的走势分化？
  lasting: 效果在本时间窗口结束之后是否持续？
  smallest: 多大的效果才有业务意义，区间是否已将其排除？
  parts: 指标的哪些组成部分（如单量与单价）可以分别度量？
  spillover: 用户或司机是否可能在处理单位与对照单位之间流动？
