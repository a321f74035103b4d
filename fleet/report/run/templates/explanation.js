// The panel beside the timeline, which shows one step's action, its fines and the reasons for it.
const OUTCOME_LABELS = ["Waited", "Repositioned", "Hauled", "Missed the load window of", "Lost the claim on", "Stopped", "Was cancelled at the pickup of"]; // by Outcome
const NOT_RECORDED = -1; // the `chosen_rank` of a step that carried out none of the stored options
const VALUE_COLUMN_TITLES = { value_amount: "Value", net_amount: "Net", fine_amount: "Fine", time_amount: "Time", place_amount: "Place", duty_amount: "Duty" };

function formatStepTitle(step) {
  const label = step.is_rest ? "Rested" : OUTCOME_LABELS[step.outcome];
  return step.cargo_id ? `${label} listing ${step.cargo_id}` : label;
}

/** Return a paragraph with the deadline and the lateness of a step's order, if it has a deadline. */
function renderDeadline({ order, ended }) {
  if (order?.deadline == null) return null;
  const deadline = `Deadline ${formatTime(order.deadline)}`;
  if (ended <= order.deadline) return createElement("p", `${deadline}: on time`);
  return createElement("p.bad", `${deadline}: ${formatDuration(ended - order.deadline)} late, ${formatMoney(order.late_charge_amount)} of the cost`);
}

/** Return paragraphs with a step's route, durations, fare and cost. */
function renderStepDetails(step) {
  const { order } = step;
  const stopMinutes = step.stops.reduce((sum, stop) => sum + stop.ended - stop.began, 0);
  const durations = [
    step.searches && `${formatCount(step.searches, "search", "searches")} in ${formatDuration(step.searching_minutes)}`,
    step.empty_minutes && `${formatDistance(step.deadhead_distance)} empty in ${formatDuration(step.empty_minutes)}`,
    step.waiting_minutes && `${step.is_rest ? "rested" : "waited"} ${formatDuration(step.waiting_minutes)}`,
    step.hauling_minutes && `${formatDistance(step.haul_distance)} loaded in ${formatDuration(step.hauling_minutes)}`,
    step.stops.length && `including ${formatCount(step.stops.length, "required stop")} of ${formatDuration(stopMinutes)}${step.stops.length > 1 ? " in all" : ""}`,
  ];
  const unpaidNotice = order && order.price_amount && !step.fare_amount ? " (it ended after the run, so it was not paid)" : "";
  return [
    order && createElement("p", [`${order.origin} → ${order.destination}`, order.category, order.equipment, order.weight].filter(Boolean).join(" · ")),
    order?.notes && createElement("p", `Notes: ${order.notes}`),
    order?.note_effect && createElement("p.bad", `Effect: ${order.note_effect}`),
    createElement("p", durations.filter(Boolean).join(", ")),
    (order || step.cost_amount > 0) && createElement("p", `Fare ${formatMoney(step.fare_amount)}${unpaidNotice}, cost ${formatMoney(step.cost_amount)}`),
    renderDeadline(step),
  ];
}

function formatOption({ kind, cargo_id, delay_minutes, wait_minutes, lat, lng }) {
  if (kind === "wait") return `wait ${formatDuration(wait_minutes)}`;
  if (kind === "reposition") return `drive to ${formatPoint({ lat, lng })}`;
  return [kind, cargo_id, delay_minutes > 0 && `in ${formatDuration(delay_minutes)}`].filter(Boolean).join(" ");
}

/** Return a table row with the origin, destination and fare of an option's listing, if the run stores them. */
function renderOptionListing({ cargo_id, origin, destination, fare_amount }, columnCount) {
  if (!cargo_id || fare_amount == null) return null;
  const route = (origin || destination) && `${origin || "?"} → ${destination || "?"} · `;
  return createElement("tr.listing", Object.assign(createElement("td", route, `fare ${formatMoney(fare_amount)}`), { colSpan: columnCount }));
}

/** Return a cell of an option's value terms. An option that violates a constraint has no value and no fine. */
function renderValueTerm(option, key) {
  if (option.is_constraint && key === "fine_amount") return createElement("span.bad", "constraint");
  return option.is_constraint && key === "value_amount" ? "" : formatAmount(option[key]);
}

/** Return a row for the option table with what `step` did, and with no estimates. */
function toOptionRow(step, fineAmount) {
  const kind = ["wait", "reposition"][step.outcome] ?? "take";
  return { kind, cargo_id: step.cargo_id, wait_minutes: step.waiting_minutes, ...getEndPoint(step), net_amount: step.fare_amount - step.cost_amount, fine_amount: fineAmount };
}

/**
 * Return the elements for `rows` of `decisions`: the planner's options, or another policy's own columns.
 * The option that `step` carried out shows the step's `fineAmount` if the planner's estimate is lower.
 */
function renderOptions(rows, step, fineAmount) {
  if (!rows.length) return [];
  const heading = createElement("h4", "Options weighed");
  if (!["kind", "value_amount", "delay_minutes", "wait_minutes"].every((key) => key in rows[0])) {
    const keys = Object.keys(rows[0]).filter((key) => key !== "step");
    return [heading, createTable(keys.map((key) => ({ title: key.replaceAll("_", " "), renderCell: (row) => String(row[key] ?? "") })), rows)];
  }
  const valueColumns = Object.entries(VALUE_COLUMN_TITLES).map(([key, title]) => ({ title, isNumeric: true, renderCell: (row) => renderValueTerm(row, key) }));
  const chosenIndex = step.chosen_rank === NOT_RECORDED ? rows.length : step.chosen_rank;
  const [shownRows, chosenRow] = [[...rows], rows[chosenIndex]];
  let footnote = "";
  if (!chosenRow) {
    shownRows.push(toOptionRow(step, fineAmount));
    const reason = step.cargo_id ? `The run stores only the best ${rows.length} options.` : "The driver had to finish a stay first.";
    footnote = `${reason} The last row is what the step did.`;
  } else if (!chosenRow.is_constraint && Number(fineAmount.toFixed(runInfo.moneyDecimals)) > chosenRow.fine_amount) {
    shownRows[chosenIndex] = { ...chosenRow, fine_amount: fineAmount };
    footnote = `The chosen option shows the fine charged. Its value counts ${formatMoney(chosenRow.fine_amount)} of that.`;
  }
  const table = createTable([{ title: "Option", renderCell: formatOption }, ...valueColumns], shownRows);
  table.rows[1 + chosenIndex].className = "chosen";
  [...table.rows].slice(1).forEach((row, index) => {
    const listingRow = renderOptionListing(shownRows[index], row.cells.length);
    if (listingRow) row.after(listingRow);
  });
  const constraintNotice = rows.some((row) => row.is_constraint) && " A constraint is a preference with no fine, which the planner violates only if every option does.";
  const caption = `The planner's estimates, in ${runInfo.currencyName}. A lost claim falls back on the next option. Value = net − fine − the worth of the time taken + the worth of the place reached + progress on duties.`;
  return [heading, table, footnote && createElement("p", footnote), createElement("p.muted", caption, constraintNotice)];
}

/** Return the elements for a row of `agent_io` or of `model_calls`. */
function renderTraceNode(node) {
  const usage = node.calls === 0 ? "code" : `${node.prompt_tokens} + ${node.completion_tokens} tokens, ${node.seconds} s`;
  const warnings = [node.objections && `Sent back: ${node.objections}`, node.fallback && `Fallback: ${node.fallback}`, node.error];
  const renderCollapsedText = (title, text) => text && createElement("details", createElement("summary.muted", title), createElement("pre", text));
  const output = node.output ?? node.text;
  return [
    createElement("h4", node.agent ?? "Model", " ", createElement("span.muted", usage)),
    renderCollapsedText("Input", node.input),
    renderCollapsedText("The model's answer", node.answer),
    ...warnings.map((text) => text && createElement("p.warn", text)),
    output && createElement("pre", output),
  ];
}

/** Return the reason why a step has no explanation, given its driver's decoded `explanations`, if any. */
function describeMissingExplanation(explanations) {
  if (explanations) return "Nothing was weighed in this step: the policy kept to a routine, such as a rest.";
  if (!getElement("packet-explanations").firstChild) return "This policy notes no options.";
  return "This driver's explanations did not fit in the page. This command prints them:";
}

const quoteForShell = (text) => (/^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** Return the panel's elements for the step of `driver` at `stepIndex`. */
function renderExplanation(driver, stepIndex) {
  if (!driver.timeline) return [createElement("p", "This driver's days did not fit in the page.")];
  const { steps, fines, preferences, explanations } = driver.timeline;
  const step = steps[stepIndex];
  if (!step) return [createElement("p", "This driver took no step.")];
  const decisionIndex = stepIndex - step.decision_offset;
  const stepFines = fines.filter((fine) => fine.step === stepIndex);
  const getRows = (tableName) => (explanations?.[tableName] ?? []).filter((row) => row.step === decisionIndex);
  const reasons = [...renderOptions(getRows("decisions"), step, sumFines(stepFines)), ...[...getRows("agent_io"), ...getRows("model_calls")].flatMap(renderTraceNode)];
  const renderFine = (fine) => [
    createElement("p.bad", `${formatFine(fine.fine_amount)} at ${formatTime(fine.minute)}: ${preferences[fine.preference].content}`),
    fine.remark && createElement("p", fine.remark),
  ];
  return [
    createElement("h3", formatStepTitle(step)),
    createElement("p.muted", `Step ${stepIndex} · ${formatTime(step.began)} to ${formatTime(step.ended)}`),
    ...renderStepDetails(step),
    ...stepFines.flatMap(renderFine),
    decisionIndex < stepIndex && reasons.length > 0 && createElement("p.muted", `This carries out the decision of step ${decisionIndex}.`),
    ...(reasons.length ? reasons : [createElement("p.muted", describeMissingExplanation(explanations))]),
    createElement("p.muted", createElement("code", `fleet explain run=DIR driver=${quoteForShell(driver.driver_id)} step=${stepIndex}`)),
  ].filter(Boolean);
}
