// A figure's appearance: the page's theme, and its forms in a low plot and in an enlarged one.
const ENLARGED_MARKER_SCALE = 1.6;
const MAX_COMPACT_HEIGHT = 22; // in multiples of the plot's font size

// Figures carry no text or background colours: they use those of the page's theme.
export function createTemplate(plot) {
  const { color, fontFamily, fontSize } = getComputedStyle(plot);
  const background = getComputedStyle(plot.closest("section")).backgroundColor;
  const gridColor = "rgba(134,140,152,0.2)";
  const size = Math.round(0.82 * parseFloat(fontSize));
  const axis = {
    gridcolor: gridColor,
    zerolinecolor: gridColor,
    automargin: true,
    ticks: "",
    exponentformat: "e",
    ticklabelstandoff: 3,
    title: { standoff: 4, font: { size: size + 1 } },
  };
  const sceneAxis = { gridcolor: gridColor, showbackground: false, showspikes: false, nticks: 5 };
  const cameraDistance = 1.15 * Math.max(plot.clientHeight / plot.clientWidth, 1); // includes the axis titles
  return {
    layout: {
      font: { color, family: fontFamily, size },
      paper_bgcolor: background,
      plot_bgcolor: background,
      margin: { l: 4.2 * size, r: 10, t: 1.6 * size, b: 3.2 * size },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", tracegroupgap: 0 },
      hoverlabel: { font: { size } },
      xaxis: axis,
      yaxis: axis,
      scene: {
        xaxis: sceneAxis,
        yaxis: sceneAxis,
        zaxis: sceneAxis,
        camera: { eye: { x: 0.5 * cameraDistance, y: -1.2 * cameraDistance, z: 1.5 * cameraDistance } },
      },
      annotationdefaults: { font: { size: size - 1 }, bgcolor: background, borderpad: 0 },
    },
  };
}

export function enlargeFigure(data, layout) {
  delete layout.legend?.font; // a fixed size suits only the card
  for (const { marker } of data) if (typeof marker?.size === "number") marker.size *= ENLARGED_MARKER_SCALE;
}

// Plotly's legend takes 19 pixels a row and 40 for each line sample, which can be half of a low
// plot. There this replaces it with `plot`'s own legend, and tightens the axes in `layout`.
export function compactFigure(plot, data, layout, fontSize) {
  plot.isCompact = plot.clientHeight < MAX_COMPACT_HEIGHT * fontSize && !layout.legend && layout.showlegend !== false;
  const traces = plot.isCompact ? data.filter(hasLegendEntry) : [];
  plot.isCompact &&= traces.every(({ type }) => type.startsWith("scatter"));
  // A plot with one scale for all axes cannot use the whole width, so its legend goes beside it.
  const isSpatial = Boolean(layout.scene ?? layout.yaxis?.scaleanchor);
  const legend = drawLegend(plot, plot.isCompact && data.length > 1 ? traces : [], isSpatial);
  if (!plot.isCompact) return;
  for (const trace of data) if (plot.hiddenGroups?.has(getGroup(trace))) trace.visible = "legendonly";
  layout.showlegend = false;
  layout.margin = { ...layout.margin, t: 5 };
  if (legend && isSpatial) layout.margin.r = legend.offsetWidth + 5;
  else if (legend) layout.margin.t += legend.offsetHeight;
  if (layout.scene) {
    for (const name of ["xaxis", "yaxis", "zaxis"]) layout.scene[name] = { ...layout.scene[name], showticklabels: false };
  } else compactAxes(layout, fontSize, isSpatial);
}

function compactAxes(layout, fontSize, isSpatial) {
  const { xaxis, yaxis, yaxis2, meta } = layout;
  for (const { title } of [xaxis, yaxis, yaxis2].filter((axis) => axis?.title)) {
    Object.assign(title, { standoff: 5, font: { size: fontSize } });
  }
  if (meta?.hasTitleInTicks) { // the first tick reads "epoch 0", which saves the title's line
    Object.assign(xaxis, { tickprefix: `${xaxis.title.text} `, showtickprefix: "first" });
    delete xaxis.title;
  }
  layout.margin.b = (xaxis?.title ? 2.9 : 1.6) * fontSize;
  // Automargin adds padding, and only long or rotated labels need it.
  if (xaxis && (meta?.hasTitleInTicks || isSpatial)) Object.assign(xaxis, { automargin: false, tickangle: 0 });
}

function hasLegendEntry({ name, showlegend }) {
  return name && showlegend !== false;
}

function getGroup({ legendgroup, name }) {
  return legendgroup ?? name;
}

// Returns the legend's element, or null. As in Plotly's legend, a click hides or shows a curve.
function drawLegend(plot, traces, isVertical) {
  let legend = plot.querySelector(".compact-legend");
  if (!traces.length) {
    legend?.remove();
    return null;
  }
  legend ??= plot.appendChild(Object.assign(document.createElement("div"), { className: "compact-legend" }));
  legend.classList.toggle("vertical", isVertical);
  const html = traces.map((trace) => renderEntry(trace, plot.hiddenGroups?.has(getGroup(trace)))).join("");
  if (legend.html !== html) legend.innerHTML = legend.html = html;
  legend.onclick = ({ target }) => {
    const trace = traces[[...legend.children].indexOf(target.closest("span"))];
    if (!trace) return;
    plot.hiddenGroups ??= new Set();
    if (!plot.hiddenGroups.delete(getGroup(trace))) plot.hiddenGroups.add(getGroup(trace));
    plot.closest("section").redrawFigure();
  };
  return legend;
}

// A trace's name arrives escaped, as Plotly needs it.
function renderEntry({ name, line, marker, opacity }, isHidden) {
  const kind = line ? line.dash ?? "solid" : "marker";
  const style = `color:${(line ?? marker).color};opacity:${opacity ?? 1}`;
  const sample = `<i data-kind="${kind}" style="${style}"></i>`;
  return `<span class="legendtext"${isHidden ? " data-is-hidden" : ""}>${sample}${name}</span>`;
}
