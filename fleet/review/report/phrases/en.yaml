language: English
letters: "[A-Za-z]"
comma: ", "
space: " "
span: "{low} to {high}"
title: Strategy review
question: "Question: {question}"
failed: "**NOT VERIFIED.** This report breaks the rules below. Do not rely on it."
passed: An independent verifier checked this report against the saved state, and all nine report rules hold.
by_model: A language model wrote the plain-words paragraph and the closing questions.

headings:
  conclusion: Conclusion
  truth: Against the twin run
  method: Method and data
  course: The effect over time
  robustness: Robustness
  attribution: Attribution
  risks: Risks and missing data
  questions: Follow-up questions

effect: "Estimated effect on {outcome}: **{estimate}**{scale} (95% confidence interval {interval}; {p})."
scales: {level: " per unit and period", log: " in logs"}
relative: That is {relative} of what would have been expected without the change.
graded: "Evidence grade: **{grade}** ({word}). Method: {method}."
grades: {A: strong, B: moderate, C: weak, D: unreliable}
meaning:
  up: The outcome was higher in the treated units than it would have been without the change.
  down: The outcome was lower in the treated units than it would have been without the change.
  unclear: No effect was detected. The interval includes zero, so an effect anywhere within it remains possible.
  A: The design is sound, and no check found a problem.
  B: The evidence has a weakness, which is listed under the risks.
  C: The evidence has serious weaknesses, so the figure is only an indication.
  D: The comparison does not hold, so the figure cannot be credited to the change.
cards: {estimate: Estimated effect, interval: 95% confidence interval, grade: Evidence grade, truth: True effect, method: Method}

truth:
  effect: "A twin with the same seed and no intervention gives the true effect: **{effect}**. The estimate is off by {error}."
  covered: The interval covers the truth.
  missed: The interval misses the truth.
  spillover: The intervention also moved the control units, by {spillover}. That shifts the estimate by as much in the other direction.

methods:
  did: two-group difference-in-differences
  staggered: staggered adoption (Callaway and Sant'Anna)
  synthetic_control: synthetic control
  synthetic_did: synthetic difference-in-differences
  twfe: two-way fixed effects
chosen: "The method is {method}, because {rule}."
about:
  did: It compares the treated units' change with the controls' change over the same periods.
  staggered: Each starting group is compared with the controls, and the effect is the mean over all lengths of exposure.
  synthetic_control: Controls are weighted to reproduce the treated units' past, and then stand in for them.
  synthetic_did: Controls and past periods are weighted to run parallel to the treated units, and changes are compared.
  twfe: One regression removes unit and period effects. The event study is that of `method=staggered`.
rules:
  named: it was asked for
  person: a person chose it at approval
  predictors: predictors were given to match on
  several_starts: the treated units start in different periods
  many_treated: five or more units start together
  too_little_to_weight: the units start together, with too few past periods or controls for weighting
  few_treated: a few units start together, with a long past and enough controls to weight
  one_within_range: one unit is treated, and its long past lies within the controls' range
  one_outside_range: one unit is treated, and its long past leaves the controls' range
bases:
  units: The interval is clustered by unit.
  placebos: The interval comes from placebo units, as clustering cannot be trusted here.
  periods: The interval comes from blocks of periods, as a group has a single unit.
specification:
  heading: Frozen specification
  value: Value
  outcome: Outcome
  treated: Treated units
  controls: Control units
  units: "{count}: {names}"
  window: Window
  starts: Start
  periods: Periods before and after
  predictors: Predictors
  weights: Largest control weights
  fitting: Methods that fit
  error: Standard error

figures:
  trend: The treated units and their comparison over time
  events: "Event study: the gap by periods since the start, with 95% intervals"
  placebos: The estimate among the effects found for untreated placebo units
  placebo_ratios: The treated units' error ratio among those of untreated placebo units
  treated: Treated
  otherwise: Without the change
  wave: From {start}
  controls: Controls
  offset: Periods since the start
  gap: Gap
  scaled_effect: Effect, with each placebo scaled to the treated units' noise before the start
  draws: Placebos
  estimate: Estimate
  truth: Truth

verdicts: {passed: passed, warned: warning, failed: failed, impossible: could not be run}
check_heading: "{name}: {verdict}"
impossible: The panel has too few periods or units for this check.
tested: "Result: {p}."
refits: "Refits: {count}."
columns: {trial: Trial, value: Value, effect: Effect, interval: 95% interval, treated: Treated, controls: Controls, share: Share of the effect, group: Group, part: Part}
checks:
  pre_trends:
    name: Pre-trends
    about: Before the start, the gap between the groups needs to be flat.
    next: Collect controls that moved like the treated units, or rerun with `scale=log` or a later `since=`.
  pre_fit:
    name: Fit to the past
    about: The weighted controls need to track the treated units about as well as they track each other.
    next: Collect controls of a similar size, or rerun with `scale=log`.
  placebo_dates:
    name: Placebo dates
    about: With the start moved earlier and the treated periods hidden, no effect is expected.
    next: Collect the dates of announcements and of other changes, and rerun with the earliest true start.
  placebo_units:
    name: Placebo units
    about: Controls pretend to be treated. A significant effect needs to stand out among theirs.
    next: Collect more control units.
  swapped_controls:
    name: Swapped controls
    about: With other control groups, the estimate needs to stay within its interval.
    next: Collect more comparable units, and rerun with them in `controls=`.
  leave_one_out:
    name: Leave-one-out
    about: Without any one unit, the estimate needs to stay within its interval. The largest moves are shown.
    next: Collect what else happened in the units shown, and rerun with `exclude=`.
  missing_data:
    name: Missing data
    about: With gaps handled another way, the estimate needs to stay within its interval.
    next: Collect the missing rows.
  outliers:
    name: Outliers
    about: With outliers handled another way, the estimate needs to stay within its interval.
    next: Collect the source records of those values, and rerun with another `outliers=`.
any_check_next: Collect more data, and rerun.
trials:
  drift: Drift of the gap per period
  misfit: Root mean square gap before the start
  typical_misfit: The same for a typical placebo
  rmse_ratio: Root mean square gap after the start, divided by that before it
  dated: Start moved to {subject}
  one_half: A random half of the controls
  other_half: The other half
  closest_half: The half closest in level
  candidates: The untreated units outside `controls=`
  without: Without {subject}
  complete_units: Only units with no gap
  every_row: All rows, with the units seen only once
  outliers_dropped: Outliers dropped
  outliers_kept: Outliers kept

breakdowns:
  segment: By {column}
  size: By level before the start
  start: By start
  phase: By stretch of time
  parts: By part of the outcome
sizes: {larger: Top half, smaller: Bottom half}
relations:
  sum: The parts add up to the outcome.
  product: The parts multiply to the outcome, so their effects are in logs.
  none: These columns neither add nor multiply to the outcome, so each effect is in its own unit.
left_out: "Not shown, for being too small or incomplete: {count}."
exploratory: Each row is a refit of its own, with no allowance for the number of rows.
no_breakdown: This panel offers nothing to split the effect by. Columns for `segments=` or `parts=` would.

next: "Next:"
check_risk: "{name}: {verdict}."
risks:
  assumptions:
    what: No check can rule out another change that began in the same units at the same time, or spillover into the controls.
    next: Collect the calendar of other changes, and rerun with neighbouring units in `exclude=`.
  question:
    what: "These options were read from the question: {examples}."
    next: Rerun with the right option typed out if one is wrong.
  repeated_rows:
    what: "Duplicate rows that agree were counted once (cells: {count}, such as {examples})."
    next: Rerun with `duplicates=sum` if they are separate amounts.
  combined_rows:
    what: "Duplicate rows were combined as asked (cells: {count}, such as {examples})."
    next: Rerun on a panel with one row for each cell if that was not meant.
  switched_off:
    what: "Treatment switched off in some units ({count}, such as {examples}). Their later periods are left out, so this is the effect while it was on."
    next: Rerun with the start in `first_treated=` to include what followed.
  always_treated:
    what: "Units with no period before treatment are left out ({count}, such as {examples})."
    next: Collect their earlier periods.
  last_as_controls:
    what: "Every unit is treated in the end. The last to start ({count}) serve as controls, and periods from {examples} on are left out."
    next: Collect units that were never treated.
  total_units:
    what: "Totals of other units are left out ({count}, such as {examples})."
    next: Rerun with a real unit named in `controls=` or `treated_units=` if it is among them.
  total_periods:
    what: "Rows that total several periods are left out (labels: {count}, such as {examples})."
    next: Rerun with a date in those rows if they are single periods.
  dropped_units:
    what: "Units not seen both before and after the start are left out ({count}, such as {examples})."
    next: Collect their missing periods.
  dropped_periods:
    what: "Periods in which a whole group has no value are left out ({count}, such as {examples})."
    next: Collect those periods.
  gaps:
    what: "Values are missing (cells: {count}, such as {examples}). They count as unknown, not as zero."
    next: Collect them, or rerun with zeros filled in if an absent row means none.
  calendar_breaks:
    what: "The calendar has breaks ({count}, such as before {examples}). Periods are counted as they appear."
    next: Collect the skipped periods if they exist.
  outliers:
    what: "Some values are outliers (cells: {count}, such as {examples}); they were {handling}."
    next: Collect their source records, and rerun once they are confirmed or corrected.
  untested_trends:
    what: Parallel trends are assumed, as the past is too short to test them.
    next: Collect earlier periods.
  lone_unit:
    what: A group has a lone unit, so a lasting shock to it cannot be told from the change.
    next: Collect more units.
  few_units:
    what: A group has fewer than five units, so the interval assumes that its units are like the others.
    next: Collect more units.
  many_gaps:
    what: More than a tenth of the panel is missing, which biases the estimate unless it is missing by chance.
    next: Collect the missing rows.
  staggered_twfe:
    what: This regression compares late starters with early ones, which biases it where effects vary.
    next: Rerun with `method=staggered`.
handlings: {keep: kept, drop: dropped, clip: clipped}

questions:
  other_changes: Did anything else change in the treated units around the start?
  why_apart: What was moving the groups apart before the start?
  lasting: Does the effect last beyond the end of this window?
  smallest: What is the smallest effect that would matter, and does the interval exclude it?
  parts: Which parts of the outcome, such as volume and price, could be measured separately?
  spillover: Could customers or drivers have moved between treated and control units?
