// The entry point of a run report. It fills in the tables and figures, and handles the selection of a driver and a step.
const MAX_EARNINGS_BARS = 60; // a larger fleet is drawn as stacked areas
const PREFERENCE_COLUMNS = [
  { title: "As stated", key: "content", className: "multiline" },
  { title: "Understood as", key: "understood", className: "multiline", renderCell: (row) => row.understood.join("\n") || createElement("span.warn", "not read") },
  { title: "Violations", key: "violations", isNumeric: true, renderCell: (row) => row.violations.toLocaleString("en") },
  { title: "Fine", key: "fine", isNumeric: true, renderCell: (row) => createElement(row.fine ? "b.bad" : "span", formatAmount(row.fine)) },
];

/** Draw each driver's fares above the axis, its cost and fines below the axis, and its net income. */
function drawEarnings(rankedDrivers) {
  const usesBars = rankedDrivers.length <= MAX_EARNINGS_BARS;
  const x = rankedDrivers.map((_, index) => index + 1);
  const buildTrace = (name, color, stackgroup, getAmount) => ({
    name, x, y: rankedDrivers.map(getAmount), hoverinfo: "none",
    ...(usesBars ? { type: "bar", marker: { color } } : { stackgroup, fillcolor: color, line: { width: 0, shape: "hvh" } }),
  });
  const formatHoverText = ({ driver_id, net, gross, cost, fines }) =>
    `<b>${escapePlotText(truncateText(driver_id, 40))}</b> net ${formatMoney(net)}<br>fares ${formatMoney(gross)}, cost ${formatMoney(cost)}, fines ${formatMoney(fines)}`;
  const data = [
    buildTrace("fares", "#9dbfe3", "up", (driver) => driver.gross),
    buildTrace("cost", runInfo.stateColours.empty, "down", (driver) => -driver.cost),
    buildTrace("fines", FINE_COLOUR, "down", (driver) => -driver.fines),
    { name: "net", x, y: rankedDrivers.map((driver) => driver.net), mode: usesBars ? "markers" : "lines", marker: { color: "#12365f", size: 8 }, hoverinfo: "text", hovertext: rankedDrivers.map(formatHoverText) },
  ];
  const ticktext = rankedDrivers.map((driver) => escapePlotText(truncateText(driver.driver_id, 10)));
  const labelledAxis = { tickvals: x, ticktext, tickfont: { size: 11 }, tickangle: x.length > 10 ? -45 : "auto" };
  const xaxis = x.length <= 24 ? labelledAxis : { title: { text: "drivers, by net" } };
  const layout = { barmode: "relative", hovermode: "x", legend: { traceorder: "normal" }, xaxis, yaxis: { title: { text: runInfo.currencyName } } };
  return drawFigure(getElement("earnings"), { data, layout });
}

const renderDriverError = (driver) => driver.error && createElement("span.bad", ` dropped: ${driver.error}`);

/** Fill in the tables of all preferences and all drivers. A click on a driver's id calls `onSelect(driver)`. */
function renderFleetTables(rankedDrivers, preferences, onSelect) {
  const driversById = new Map(rankedDrivers.map((driver) => [driver.driver_id, driver]));
  const renderLink = ({ driver_id: id }) =>
    driversById.has(id) ? Object.assign(createElement("a", id), { href: "#driver", onclick: () => onSelect(driversById.get(id)) }) : id;
  const idColumn = { title: "Driver", key: "driver_id", className: "driver-id", renderCell: renderLink };
  const countTitles = { orders: "Orders", distance: runInfo.distanceUnit, lost_claims: "Lost claims" };
  const fixedCostTitle = rankedDrivers.some((driver) => driver.fixed_cost) && { fixed_cost: "Of it, fixed" };
  const amountTitles = { gross: "Fares", cost: "Cost", ...fixedCostTitle, fines: "Fines", net: "Net" };
  const driverColumns = [
    idColumn,
    { title: "Policy", key: "policy", renderCell: (driver) => [driver.policy, renderDriverError(driver)] },
    ...Object.entries(countTitles).map(([key, title]) => ({ title, key, isNumeric: true })),
    ...Object.entries(amountTitles).map(([key, title]) => createAmountColumn(key, title)),
  ];
  if (rankedDrivers.some((driver) => driver.bound)) {
    for (const driver of rankedDrivers) driver.boundShare = driver.bound ? driver.net / driver.bound : null;
    driverColumns.push({ title: "Of its bound", key: "boundShare", isNumeric: true, renderCell: (driver) => driver.bound && `${formatInteger(100 * driver.boundShare)}%` });
  }
  appendSortableTable(getElement("preference-table"), [idColumn, ...PREFERENCE_COLUMNS], preferences);
  appendSortableTable(getElement("driver-table"), driverColumns, rankedDrivers);
}

/** Show the selected driver's totals and preferences beside its timeline. */
function renderDriverSummary(driver) {
  const { policy, truck, orders, gross, cost, fixed_cost, fines, net } = driver;
  const lateCharges = (driver.timeline?.orders ?? []).reduce((sum, order) => sum + (order.late_charge_amount ?? 0), 0);
  const costParts = [fixed_cost && `${formatMoney(fixed_cost)} fixed`, lateCharges && `${formatMoney(lateCharges)} for lateness`].filter(Boolean).join(", ");
  const description = [policy, truck, formatCount(orders, "order")].filter(Boolean).join(" · ");
  const totals = `${description} · fares ${formatMoney(gross)} − cost ${formatMoney(cost)}${costParts && ` (${costParts})`} − fines ${formatMoney(fines)} = `;
  getElement("driver-totals").replaceChildren(totals, createElement("b", formatMoney(net)), renderDriverError(driver));
  const preferences = driver.timeline?.preferences ?? [];
  getElement("driver-preferences").replaceChildren(createElement("div.scroll", preferences.length > 0 && createTable(PREFERENCE_COLUMNS, preferences)));
}

/** Store the selected driver and step in the URL's fragment, which a reload keeps. */
function saveSelection(driver, stepIndex) {
  const url = Object.assign(new URL(location.href), { hash: new URLSearchParams({ driver: driver.driver_id, step: stepIndex }) });
  history.replaceState(null, "", url);
}

/** Decode the fleet's packet, draw the page, select the saved or the first listed driver, and attach the event handlers. */
async function initializeReport() {
  const fleet = await decodePacket(readPackets("fleet")[0]);
  const [timelinePackets, explanationPackets] = [readPackets("timelines"), readPackets("explanations")];
  fleet.drivers.forEach((driver, index) => Object.assign(driver, { timelinePacket: timelinePackets[index], explanationPacket: explanationPackets[index] }));
  const rankedDrivers = fleet.drivers.toSorted((a, b) => b.net - a.net);
  const elementIds = ["driver-select", "date-range-select", "timeline", "previous-step", "next-step"];
  const [driverSelect, dateRangeSelect, timelinePlot, previousButton, nextButton] = elementIds.map(getElement);
  let [selectedDriver, selectedStepIndex] = [null, 0];

  const redrawTimeline = () => drawTimeline(selectedDriver.timeline ?? { steps: [], fines: [] }, Number(dateRangeSelect.value), selectedStepIndex);

  async function selectStep(stepIndex, forceRedraw = false) {
    const steps = selectedDriver.timeline?.steps ?? [];
    selectedStepIndex = stepIndex;
    saveSelection(selectedDriver, stepIndex);
    [previousButton.disabled, nextButton.disabled] = [stepIndex <= 0, stepIndex >= steps.length - 1];
    getElement("explanation").replaceChildren(...renderExplanation(selectedDriver, stepIndex));
    const [step, firstDay] = [steps[stepIndex], Number(dateRangeSelect.value)];
    const isOutOfRange = step && (step.ended < firstDay * DAY_MINUTES || step.began >= (firstDay + MAX_VISIBLE_DAYS) * DAY_MINUTES);
    if (isOutOfRange) dateRangeSelect.selectedIndex = Math.floor(step.began / DAY_MINUTES / MAX_VISIBLE_DAYS);
    const timelineDrawn = forceRedraw || isOutOfRange ? redrawTimeline() : Plotly.relayout(timelinePlot, { shapes: buildStepOutline(step, firstDay) });
    await Promise.all([timelineDrawn, drawLegMap(fleet, steps, stepIndex)]);
  }

  /** Show `driver` and its step at `stepIndex`, or else its step with the highest fare. */
  async function selectDriver(driver, stepIndex = -1) {
    driver.timeline ??= driver.timelinePacket && (await decodeTimeline(driver, fleet.optionPlaces));
    selectedDriver = driver;
    driverSelect.value = rankedDrivers.indexOf(driver);
    renderDriverSummary(driver);
    const steps = driver.timeline?.steps ?? [];
    const maxFareIndex = steps.reduce((bestIndex, step, index) => (step.fare_amount > steps[bestIndex].fare_amount ? index : bestIndex), 0);
    await Promise.all([selectStep(steps[stepIndex] ? stepIndex : maxFareIndex, true), drawMap(fleet, driver)]);
  }

  renderFleetTables(rankedDrivers, fleet.preferences, selectDriver);
  rankedDrivers.forEach((driver, rank) => {
    const explanationMarker = driver.explanationPacket && explanationPackets.length < rankedDrivers.length ? " •" : "";
    if (driver.timelinePacket) driverSelect.add(new Option(`${truncateText(driver.driver_id, 30)} · ${formatMoney(driver.net)}${explanationMarker}`, rank));
  });
  for (let day = 0; day < runInfo.days; day += MAX_VISIBLE_DAYS) {
    dateRangeSelect.add(new Option(`from ${toDate(day * DAY_MINUTES).toISOString().slice(0, 10)}`, day));
  }
  dateRangeSelect.hidden = dateRangeSelect.length < 2;

  initializeSlider(fleet.periods.length, () => drawMap(fleet, selectedDriver));
  await Promise.all([plotsDrawn, drawEarnings(rankedDrivers)]);
  const savedSelection = new URLSearchParams(location.hash.slice(1));
  const savedDriver = fleet.drivers.find((driver) => driver.driver_id === savedSelection.get("driver"));
  await (savedDriver ? selectDriver(savedDriver, parseInt(savedSelection.get("step"), 10)) : selectDriver(fleet.drivers[0]));
  window.onhashchange = () => saveSelection(selectedDriver, selectedStepIndex); // a link to a section replaces the fragment
  driverSelect.onchange = () => selectDriver(rankedDrivers[driverSelect.value]);
  dateRangeSelect.onchange = redrawTimeline;
  previousButton.onclick = () => selectStep(selectedStepIndex - 1);
  nextButton.onclick = () => selectStep(selectedStepIndex + 1);
  timelinePlot.on("plotly_click", ({ points }) => selectStep(points[0].customdata));
  getElement("earnings").on("plotly_click", ({ points }) => selectDriver(rankedDrivers[points[0].pointIndex]));
}

/** A promise that resolves when the whole page has been drawn. */
const reportReady = initializeReport();
