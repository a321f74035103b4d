// One driver's timeline, which has a row for each day and a bar for each phase of a step.
const MAX_VISIBLE_DAYS = 31;
const MARKER_WIDTH_MINUTES = 30;
const FINE_COLOUR = "#d0263b";
const STEP_PHASES = ["searching", "empty", "waiting", "hauling"]; // in order; a step has `${phase}_minutes` for each

/**
 * Return the tables of a driver's packets. Each step also gets its `order`, `stops`, `startPoint`, `startPlace`
 * and `ended` minute, and each of the planner's options gets the names of its places from `optionPlaces`.
 */
async function decodeTimeline({ timelinePacket, explanationPacket }, optionPlaces) {
  const timeline = await decodePacket(timelinePacket);
  timeline.explanations = explanationPacket && (await decodePacket(explanationPacket));
  for (const order of timeline.orders) timeline.steps[order.step].order = order;
  for (const option of timeline.explanations?.decisions ?? []) {
    if ("origin_index" in option) [option.origin, option.destination] = [option.origin_index, option.destination_index].map((index) => optionPlaces[index]?.name);
  }
  let [position, placeName] = [timeline.start[0], ""];
  for (const step of timeline.steps) {
    step.ended = STEP_PHASES.reduce((minute, phase) => minute + step[`${phase}_minutes`], step.began);
    [step.startPoint, position] = [position, { lat: step.to_lat, lng: step.to_lng }];
    [step.startPlace, step.stops] = [placeName, []];
    if (step.order || step.empty_minutes) placeName = step.order?.destination;
  }
  for (const stop of timeline.stops ?? []) timeline.steps[stop.step].stops.push(stop);
  return timeline;
}

/** Split an interval at each midnight, and yield the segments in the days that are visible from `firstDay`. */
function* splitAtMidnight(startMinute, endMinute, firstDay) {
  endMinute = Math.min(endMinute, Math.min(firstDay + MAX_VISIBLE_DAYS, runInfo.days) * DAY_MINUTES);
  for (let minute = Math.max(startMinute, firstDay * DAY_MINUTES); minute < endMinute; ) {
    const day = getDayIndex(minute);
    const segmentEnd = Math.min(endMinute, (day + 1) * DAY_MINUTES);
    yield { day, startHour: (minute - day * DAY_MINUTES) / 60, durationHours: (segmentEnd - minute) / 60 };
    minute = segmentEnd;
  }
}

/** Yield a step's consecutive intervals as [state, start minute, end minute]. Required stops interrupt its drives. */
function* listStateIntervals(step) {
  let minute = step.began;
  for (const phase of STEP_PHASES) {
    const [state, endMinute] = [phase === "waiting" && step.is_rest ? "resting" : phase, minute + step[`${phase}_minutes`]];
    for (const stop of step.stops.filter(({ began }) => minute <= began && began < endMinute)) {
      yield [state, minute, stop.began];
      yield ["required stop", stop.began, stop.ended];
      minute = stop.ended;
    }
    yield [state, minute, endMinute];
    minute = endMinute;
  }
}

/** Return one bar trace for each state. A bar's `customdata` is the index of its step. */
function buildStateTraces(steps, firstDay) {
  const traces = {};
  for (const [name, color] of Object.entries(runInfo.stateColours)) {
    const style = { type: "bar", orientation: "h", width: 0.74, marker: { color, line: { width: 0 } }, hoverinfo: "text" };
    traces[name] = { ...style, name, x: [], y: [], base: [], customdata: [], hovertext: [] };
  }
  steps.forEach((step, stepIndex) => {
    for (const [state, startMinute, endMinute] of listStateIntervals(step)) {
      const [trace, duration] = [traces[state], endMinute - startMinute];
      for (const { day, startHour, durationHours } of splitAtMidnight(startMinute, endMinute, firstDay)) {
        const hovertext = `${escapePlotText(formatStepTitle(step))}<br>${trace.name} ${formatDuration(duration)}`;
        const bar = { x: durationHours, y: day, base: startHour, customdata: stepIndex, hovertext };
        for (const key in bar) trace[key].push(bar[key]);
      }
    }
  });
  return Object.values(traces);
}

/** Split `fines`, which are in time order, into groups whose markers would overlap. */
function groupOverlappingFines(fines) {
  const groups = [];
  for (const fine of fines) {
    const firstMinute = groups.at(-1)?.[0].minute ?? -Infinity;
    const isOverlapping = fine.minute - firstMinute < MARKER_WIDTH_MINUTES && getDayIndex(fine.minute) === getDayIndex(firstMinute);
    if (isOverlapping) groups.at(-1).push(fine);
    else groups.push([fine]);
  }
  return groups;
}

/** Return a marker's hover text, which has a line for each preference that its `fines` belong to. */
function formatFineGroup(fines, preferences) {
  const lines = [...new Set(fines.map((fine) => fine.preference))].map((index) => {
    const ownFines = fines.filter((fine) => fine.preference === index);
    const count = ownFines.length > 1 ? ` in ${ownFines.length} violations` : "";
    return `${formatFine(sumFines(ownFines))}${count}: ${escapePlotText(truncateText(preferences[index].content, 40))}`;
  });
  return [formatTime(fines[0].minute), ...lines].join("<br>");
}

/**
 * Return a trace with a marker for each group of violations, which is hollow if they have no fine and
 * numbered if there are several. A marker's `customdata` is the index of its first violation's step.
 */
function buildFineTrace(fines, preferences) {
  const groups = groupOverlappingFines(fines);
  const mapGroups = (ifFined, otherwise) => groups.map((group) => (sumFines(group) ? ifFined : otherwise));
  return {
    name: "fine",
    mode: "markers+text",
    x: groups.map(([first]) => (first.minute % DAY_MINUTES) / 60),
    y: groups.map(([first]) => getDayIndex(first.minute)),
    customdata: groups.map(([first]) => first.step),
    text: groups.map((group) => (group.length > 1 ? String(group.length) : "")),
    textfont: { size: 10, color: mapGroups("#fff", FINE_COLOUR) },
    hovertext: groups.map((group) => formatFineGroup(group, preferences)),
    hoverinfo: "text",
    hoverlabel: { bgcolor: FINE_COLOUR },
    marker: {
      symbol: "diamond",
      size: groups.map((group) => (group.length > 1 ? 14 : 10)),
      opacity: 1,
      color: mapGroups(FINE_COLOUR, "#fff"),
      line: { color: mapGroups("#fff", FINE_COLOUR), width: 1 },
    },
  };
}

/** Return the Plotly shapes that outline the selected `step`, if there is one. */
function buildStepOutline(step, firstDay) {
  if (!step) return [];
  return [...splitAtMidnight(step.began, Math.max(step.ended, step.began + 1), firstDay)].map(({ day, startHour, durationHours }) => ({
    type: "rect", x0: startHour, x1: startHour + durationHours, y0: day - 0.46, y1: day + 0.46, line: { color: "#11161d", width: 2 },
  }));
}

/** Draw up to MAX_VISIBLE_DAYS days from `firstDay`, and outline the step at `selectedStepIndex`. */
function drawTimeline({ steps, fines, preferences }, firstDay, selectedStepIndex) {
  const days = Array.from({ length: Math.min(MAX_VISIBLE_DAYS, runInfo.days - firstDay) }, (_, index) => firstDay + index);
  getElement("timeline").style.height = `${days.length * (days.length > 14 ? 15 : 26) + 70}px`;
  const layout = {
    barmode: "overlay",
    shapes: buildStepOutline(steps[selectedStepIndex], firstDay),
    hovermode: "closest",
    showlegend: true,
    margin: { t: 30, b: 28 },
    xaxis: { range: [-0.4, 24.4], dtick: 3, zeroline: false, ticksuffix: ":00" },
    yaxis: { range: [days.at(-1) + 0.6, firstDay - 0.6], tickvals: days, ticktext: days.map(formatDay), tickfont: { size: 11 }, showgrid: false, zeroline: false, fixedrange: true },
  };
  return drawFigure(getElement("timeline"), { data: [...buildStateTraces(steps, firstDay), buildFineTrace(fines, preferences)], layout });
}
