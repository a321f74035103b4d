// The script that every page shares. It draws the figures that the template's `plot(...)` calls stored.

/** Return the value that the template stored with `embed_json(name, value)`. */
const readEmbeddedJson = (name) => JSON.parse(document.getElementById(`data-${name}`).textContent);

/**
 * Show the hover text of the nearest captioned marker under the pointer, and return false if there is one.
 * Plotly alone prefers the smallest marker under the pointer, even if a numbered marker covers it.
 */
function hoverCaptionedMarker(element, event) {
  if (!event.target?.classList.contains("nsewdrag")) return true; // the element that covers the plot's area
  const area = event.target.getBoundingClientRect();
  const toShare = (value, [start, end]) => (value - start) / (end - start);
  const { xaxis, yaxis } = element.layout;
  const markers = element.data.flatMap(({ meta, visible, marker, x, y }, curveNumber) => {
    if (meta !== "captioned" || visible === "legendonly") return [];
    return x.flatMap((_, pointNumber) => {
      const left = area.left + area.width * toShare(x[pointNumber], xaxis.range);
      const top = area.bottom - area.height * toShare(y[pointNumber], yaxis.range);
      const distance = Math.hypot(event.clientX - left, event.clientY - top);
      return distance <= (marker.size[pointNumber] ?? marker.size) / 2 ? [{ curveNumber, pointNumber, distance }] : [];
    });
  });
  if (!markers.length) return true;
  // Markers at one position, such as two shops in one building, are all shown.
  const minDistance = Math.min(...markers.map((marker) => marker.distance));
  Plotly.Fx.hover(element, markers.filter((marker) => marker.distance === minDistance));
  return false;
}

/** Draw or update a Plotly figure in `element` with the shared theme. The result is a promise. */
async function drawFigure(element, { data, layout = {}, config = {} }) {
  const axis = { gridcolor: "#eceff3", zerolinecolor: "#a3abb5", automargin: true, title: { standoff: 10 } };
  const theme = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#1c2430" },
    colorway: readEmbeddedJson("palette"),
    margin: { l: 56, r: 16, t: 32, b: 44 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: axis,
    yaxis: axis,
  };
  const defaultConfig = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]] };
  const isFirstDraw = !element.data;
  await Plotly.react(element, data, { ...layout, template: { layout: theme } }, { ...defaultConfig, ...config });
  if (isFirstDraw) element.on("plotly_beforehover", (event) => hoverCaptionedMarker(element, event));
}

/** A promise that resolves when every `.plot` element has been drawn. */
const plotsDrawn = Promise.all(
  [...document.querySelectorAll(".plot")].map((element) => drawFigure(element, JSON.parse(element.nextElementSibling.textContent))),
);
