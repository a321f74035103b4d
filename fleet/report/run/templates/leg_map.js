// The map below the timeline, which shows the selected step's drives on top of the driver's other hauls.
const MIN_LEG_MARGIN_DEGREES = 0.005;

/** Return the empty drive and the haul of `step`, each as its start and end points, or null if it has none. */
function getStepDrives(step) {
  const pickup = step.order && getPickupPoint(step.order);
  return { deadhead: step.empty_minutes ? [step.startPoint, pickup || getEndPoint(step)] : null, haul: pickup ? [pickup, getEndPoint(step)] : null };
}

/** Return the points of `step` that get a label. A point without a place name shows its coordinates. */
function listLegLabels(step, { deadhead, haul }) {
  const label = (role, point, name) => ({ ...point, text: `${role}: ${truncateText(name || formatPoint(point), 30)}` });
  const start = label(deadhead ? "Start" : "At", step.startPoint, step.startPlace);
  if (haul) return [label("Pickup", haul[0], step.order.origin), label("Drop-off", haul[1], step.order.destination), ...(deadhead ? [start] : [])];
  return deadhead ? [start, label("End", deadhead[1])] : [start];
}

/** Return a trace of the route `points`, with an arrowhead at its end and another halfway along it. */
function buildDriveTrace(name, points, color, dash) {
  const [start, end] = points;
  if (points.length === 2) points = [start, { lat: (start.lat + end.lat) / 2, lng: (start.lng + end.lng) / 2 }, end];
  const size = points.map((_, index) => (index === points.length - 1 || index === points.length >> 1 ? 15 : 0));
  return {
    name, x: points.map((point) => point.lng), y: points.map((point) => point.lat), mode: "lines+markers", hoverinfo: "skip",
    line: { color, dash, width: 3 }, marker: { symbol: "arrow", angleref: "previous", size, color, opacity: 1, line: { width: 0 } },
  };
}

/** Return the axes of a viewport that covers `points`, with the same scale in both directions. */
function buildLegAxes(points) {
  const getRange = (key) => {
    const [minimum, maximum] = [Math.min, Math.max].map((select) => select(...points.map((point) => point[key])));
    const margin = Math.max((maximum - minimum) * 0.3, MIN_LEG_MARGIN_DEGREES);
    return [minimum - margin, maximum + margin];
  };
  const axis = { zeroline: false, ticksuffix: "°", showline: true, mirror: true, linecolor: "#dfe3e9", tickfont: { size: 11 } };
  const scaleratio = 1 / Math.max(Math.cos((points[0].lat * Math.PI) / 180), 0.05);
  return { xaxis: { ...axis, range: getRange("lng") }, yaxis: { ...axis, range: getRange("lat"), scaleanchor: "x", scaleratio } };
}

/** Draw the step at `stepIndex` of `steps`, or hide the map if there is no such step. */
function drawLegMap(fleet, steps, stepIndex) {
  const [plot, step] = [getElement("leg-map"), steps[stepIndex]];
  plot.hidden = !step;
  if (!step) return null;
  fleet.roadNodes ??= buildRoadNodes(fleet.roads ?? []);
  const drives = getStepDrives(step);
  const [deadhead, haul] = [drives.deadhead, drives.haul].map((ends) => ends && findRoutePoints(fleet.roadNodes, ...ends));
  const labels = listLegLabels(step, drives);
  const context = fleet.roads ? fleet.roads.map(getLinkPoints) : steps.filter((other) => other.order).map((other) => getStepDrives(other).haul);
  const data = [
    { ...ROAD_TRACE, ...toLineCoordinates(context), name: fleet.roads ? "roads" : "the driver's hauls" },
    deadhead && buildDriveTrace("empty", deadhead, runInfo.stateColours.empty, "dot"),
    haul && buildDriveTrace("hauling", haul, runInfo.stateColours.hauling, "solid"),
    { ...toLineCoordinates([labels]), mode: "markers", marker: { color: "#1c2430", size: 6 }, showlegend: false, hoverinfo: "skip" },
  ];
  // The first two labels point away from each other and the third sideways, so that near points stay legible.
  const offsetY = labels[0].lat > (labels[1] ?? labels[0]).lat ? -24 : 24;
  const offsets = [{ ax: 0, ay: offsetY }, { ax: 0, ay: -offsetY }, { ax: labels.at(-1).lng > labels[0].lng ? 24 : -24, ay: 0 }];
  const annotations = labels.map(({ lat, lng, text }, index) => ({
    x: lng, y: lat, text: escapePlotText(text), ...offsets[index], xanchor: ["right", "center", "left"][1 + Math.sign(offsets[index].ax)],
    arrowhead: 0, arrowwidth: 1, arrowcolor: "#a3abb5", bgcolor: "rgba(255,255,255,.85)", font: { size: 12 },
  }));
  const axes = buildLegAxes([...labels, ...(deadhead ?? []), ...(haul ?? [])]);
  return drawFigure(plot, { data: data.filter(Boolean), layout: { ...axes, annotations, dragmode: "pan", showlegend: true, margin: { t: 28, b: 24 } } });
}
