// Fills in the map's layers for the period that the slider selects. routes.py builds the figure and the tables.
const WHOLE_RUN = -1; // the period index of the slider's first position
const MAX_WHOLE_RUN_HAULS = 400;
const PLAYBACK_INTERVAL_MS = 450;
const ROAD_TRACE = { type: "scatter", mode: "lines", name: "roads", hoverinfo: "skip", line: { color: "#dfe3e9", width: 1 } };

const getPickupPoint = (order) => ({ lat: order.pickup_lat, lng: order.pickup_lng });
const getEndPoint = (step) => ({ lat: step.to_lat, lng: step.to_lng });

/** Return the `x` and `y` of a trace that draws each array of points as a separate line. */
function toLineCoordinates(lines) {
  const getValues = (key) => lines.flatMap((points) => [...points.map((point) => point[key]), null]);
  return { x: getValues("lng"), y: getValues("lat") };
}

/** Return each cell's listing count in a period, and the count that gets the largest marker. */
function countListings({ cells, listings }, periodIndex) {
  const counts = cells.map(() => 0);
  let maxPeriodCount = 1; // over all periods, so that marker sizes are comparable between them
  listings.forEach(({ count }, index) => {
    maxPeriodCount = Math.max(maxPeriodCount, count);
    if (periodIndex === WHOLE_RUN || Math.floor(index / cells.length) === periodIndex) counts[index % cells.length] += count;
  });
  return { counts, maxCount: periodIndex === WHOLE_RUN ? Math.max(1, ...counts) : maxPeriodCount };
}

function formatPeriod(periodIndex) {
  if (periodIndex === WHOLE_RUN) return "The whole run";
  const firstDay = periodIndex * runInfo.periodDays;
  const lastDay = Math.min(firstDay + runInfo.periodDays, runInfo.days) - 1;
  return firstDay === lastDay ? formatDay(firstDay) : `${formatDay(firstDay)} to ${formatDay(lastDay)}`;
}

/** Draw the selected period's listings, a sample of the fleet's hauls, and the route of `driver`. */
function drawMap(fleet, driver) {
  const periodIndex = getElement("period-slider").value - 1;
  const isWholeRun = periodIndex === WHOLE_RUN;
  const stride = Math.ceil(fleet.hauls.length / MAX_WHOLE_RUN_HAULS);
  const hauls = fleet.hauls.filter((haul, index) => (isWholeRun ? index % stride === 0 : haul.period === periodIndex));
  const haulCount = isWholeRun ? fleet.periods.reduce((sum, period) => sum + period.haul_count, 0) : fleet.periods[periodIndex].haul_count;
  const sampleNotice = hauls.length < haulCount ? `, ${hauls.length} drawn` : "";
  getElement("period-label").textContent = `${formatPeriod(periodIndex)} · ${formatCount(haulCount, "haul")}${sampleNotice}`;

  const isInPeriod = (minute) => isWholeRun || Math.floor(minute / DAY_MINUTES / runInfo.periodDays) === periodIndex;
  const steps = driver.timeline?.steps ?? [];
  const deadheadSteps = steps.filter((step) => step.empty_minutes && isInPeriod(step.began + step.searching_minutes));
  const haulSteps = steps.filter((step) => step.order && isInPeriod(step.ended - step.hauling_minutes));
  fleet.roadNodes ??= buildRoadNodes(fleet.roads ?? []);
  const toRouteLines = (drives) => toLineCoordinates(drives.map(([start, end]) => findRoutePoints(fleet.roadNodes, start, end)));
  const fleetHaulLines = toRouteLines(hauls.map((haul) => [getPickupPoint(haul), { lat: haul.drop_lat, lng: haul.drop_lng }]));
  const deadheadLines = toRouteLines(deadheadSteps.map((step) => [step.startPoint, step.order ? getPickupPoint(step.order) : getEndPoint(step)]));
  const haulLines = toRouteLines(haulSteps.map((step) => [getPickupPoint(step.order), getEndPoint(step)]));

  const figure = readEmbeddedJson("map");
  const { counts, maxCount } = countListings(fleet, periodIndex);
  const cellTexts = fleet.cells.map((cell, index) => `${escapePlotText(cell.place_name)}<br>${formatCount(counts[index], "listing")}`);
  const layerOverrides = [
    {
      marker: { ...figure.data[0].marker, size: counts.map((count) => 38 * Math.sqrt(count / maxCount)), line: { width: 0 } },
      hovertext: cellTexts,
      hoverinfo: "text",
    },
    fleetHaulLines,
    { ...deadheadLines, name: "empty" },
    { ...haulLines, name: escapePlotText(truncateText(driver.driver_id, 16)), opacity: isWholeRun ? 0.55 : 1 },
    { showlegend: false, hovertext: fleet.hotSpots.map(({ cell }, rank) => `${rank + 1}. ${cellTexts[cell]}`), hoverinfo: "text" },
  ];
  const data = figure.data.map((trace, index) => ({ ...trace, ...layerOverrides[index] }));
  if (fleet.roads) data.unshift({ ...ROAD_TRACE, ...toLineCoordinates(fleet.roads.map(getLinkPoints)) });
  // The plot's own layout has the user's zoom, and a constant `uirevision` keeps the layers that are hidden.
  const plot = getElement("map");
  return drawFigure(plot, { data, layout: plot.layout ?? { ...figure.layout, legend: { itemsizing: "constant" }, uirevision: 1 } });
}

/** Set up the period slider and its play button, which call `onChange` after each move. */
function initializeSlider(periodCount, onChange) {
  const [slider, playButton] = [getElement("period-slider"), getElement("play-button")];
  let timerId = null;
  function startPlayback() {
    [timerId, playButton.textContent] = [setInterval(showNextPeriod, PLAYBACK_INTERVAL_MS), "Pause"];
  }
  function stopPlayback() {
    clearInterval(timerId);
    [timerId, playButton.textContent] = [null, "Play"];
  }
  function showNextPeriod() {
    slider.value = (Number(slider.value) % periodCount) + 1;
    onChange();
    if (Number(slider.value) === periodCount) stopPlayback();
  }
  slider.max = periodCount;
  slider.addEventListener("input", stopPlayback);
  slider.addEventListener("input", onChange);
  playButton.onclick = () => (timerId ? stopPlayback() : startPlayback());
}
