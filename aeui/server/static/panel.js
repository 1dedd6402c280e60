// Updates one panel's DOM in place from its output. Reports embed this file and its imports.
import { drawHighlight, formatBox } from "./highlight.js";
import { compactFigure, createTemplate, enlargeFigure } from "./plot_style.js";

const PLOTLY_CONFIG = { displayModeBar: false, showTips: false, scrollZoom: "gl3d" };
const IS_TOUCH_DEVICE = matchMedia("(pointer: coarse)").matches;
const REDUCED_MOTION_QUERY = matchMedia("(prefers-reduced-motion: reduce)");
const MIN_LEGEND_PLOT_WIDTH = 240; // pixels; a narrower map has only its class labels
const MAX_WEBGL_PLOTS = 7; // each takes two contexts, and browsers allow sixteen
const plotPool = []; // unused WebGL plots: creating one takes five times as long as reusing one
const RESTORE_DELAY_MS = 100; // doubles with each loss, in case the browser has too few contexts
const MAX_RESTORE_DELAY_MS = 10000;
const [DIGIT_BASE, ZERO_DIGIT_CODE] = [57, 35]; // as in panels/style.py
let plotCount = 0;
let isWebGLAvailable;
let draggedElement = null; // it must not be updated until the drag ends

addEventListener("pointerdown", (event) => (draggedElement = event.target.closest(".plot, input")), true);
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => {
    const plot = draggedElement;
    draggedElement = null;
    if (plot?.isUpdateDeferred) setTimeout(() => updatePlot(plot));
  }, true);
}

const resizeObserver = new ResizeObserver((entries) => {
  for (const { target, contentRect: box } of entries) {
    const { width, height } = target.layout ?? {};
    const hasResized = Math.abs(box.width - width) > 1 || Math.abs(box.height - height) > 1;
    if (box.width && hasResized) requestAnimationFrame(() => updatePlot(target));
  }
});

export function getDraggedElement() {
  return draggedElement;
}

export function hasWebGL() {
  if (isWebGLAvailable === undefined) {
    const context = document.createElement("canvas").getContext("webgl");
    context?.getExtension("WEBGL_lose_context")?.loseContext();
    isWebGLAvailable = Boolean(context);
  }
  return isWebGLAvailable;
}

async function updatePlot(plot) {
  plot.isUpdateDeferred = draggedElement === plot && !plot.isLassoActive;
  if (plot.isUpdateDeferred || !plot.figure || !plot.offsetWidth || plot.hasLostContext) return;
  const template = createTemplate(plot);
  const { data, layout } = structuredClone(plot.figure); // Plotly mutates its arguments
  for (const trace of data) if (trace.type === "scattergl" && !hasWebGL()) trace.type = "scatter";
  for (const trace of data) if (trace.meta?.usesThemeTextColour) trace.textfont = template.layout.font;
  for (const annotation of layout.annotations ?? []) annotation.yshift *= template.layout.font.size / 12;
  if (plot.closest(".flow") && plot.clientWidth < MIN_LEGEND_PLOT_WIDTH) layout.showlegend = false;
  if (IS_TOUCH_DEVICE && !layout.dragmode) layout.dragmode = false; // a touch points, or scrolls the page
  if (plot.closest(".enlarged")) enlargeFigure(data, layout);
  compactFigure(plot, data, layout, template.layout.font.size);
  const size = { width: plot.clientWidth, height: plot.clientHeight };
  // Zoom persists across frames. A lasso outline must not: it would select points that move in.
  const revisions = { uirevision: `${plot.plotId} ${plot.zoomResetCount} ${layout.uirevision}`, selectionrevision: 0 };
  if (layout.legend?.uirevision) layout.legend.uirevision += ` ${plot.plotId}`;
  plot.templateJson = JSON.stringify(template);
  try {
    await Plotly.react(plot, data, { template, ...layout, ...size, ...revisions }, PLOTLY_CONFIG);
  } catch (error) { // a context is lost some time before its webglcontextlost event
    const canvases = [...plot.querySelectorAll("canvas")];
    if (!canvases.some((canvas) => canvas.getContext("webgl")?.isContextLost())) throw error;
    return handleContextLoss(plot);
  }
  // Plotly's own recovery of a 3-D scene waits forever, and throws once the plot is discarded.
  const scene = plot._fullLayout?.scene?._scene?.glplot;
  if (scene) scene.oncontextloss = null;
  positionMarks(plot);
}

export function resetZoom(plot) {
  plot.zoomResetCount = (plot.zoomResetCount ?? 0) + 1;
  updatePlot(plot);
}

export function applyTheme(root) {
  for (const plot of root.querySelectorAll(".plot")) {
    const textColor = plot.figure && getComputedStyle(plot).color;
    if (textColor && plot.templateJson && !plot.templateJson.includes(textColor)) updatePlot(plot);
  }
}

export async function drawFigure(section, output, onFirstDraw) {
  const { figure, alt, note } = output;
  figure.data.forEach(decodeDraftArrays);
  section.redrawFigure = () => drawFigure(section, output, onFirstDraw);
  let plot = section.querySelector(".plot");
  const pooledPlot = !plot.figure && usesWebGL(figure) && takePooledPlot(plot);
  if (pooledPlot) plot.replaceWith(plot = pooledPlot);
  if (!plot.figure) [plot.plotId, plot.hiddenGroups] = [++plotCount, null]; // resets a reused plot
  const isPointable = Boolean(figure.layout.meta?.pointer);
  plot.figure = figure;
  plot.classList.toggle("pointable", isPointable);
  plot.tabIndex = isPointable ? 0 : -1;
  plot.role = "img";
  plot.ariaLabel = alt || `${section.querySelector("h2")?.textContent}. ${note}`;
  await updatePlot(plot);
  if (!plot.hasListeners && plot.on) {
    plot.hasListeners = true;
    resizeObserver.observe(plot);
    plot.on("plotly_afterplot", () => positionMarks(plot));
    plot.addEventListener("webglcontextlost", () => handleContextLoss(plot), true);
    onFirstDraw?.(plot);
  }
}

// See _encode_draft_array in panels/style.py.
function decodeDraftArrays(trace) {
  for (const axis of "xyz") {
    const { digits, offset, scale } = trace[axis] ?? {};
    if (!digits) continue;
    const readDigit = (index) => digits.charCodeAt(index) - ZERO_DIGIT_CODE;
    const readValue = (_, index) => offset + scale * (DIGIT_BASE * readDigit(2 * index) + readDigit(2 * index + 1));
    trace[axis] = Float32Array.from({ length: digits.length / 2 }, readValue);
  }
}

// Plotly cannot reuse a lost context, so the plot is replaced.
function handleContextLoss(plot) {
  if (plot.hasLostContext) return;
  plot.hasLostContext = true;
  if (plotPool.includes(plot)) plotPool.splice(plotPool.indexOf(plot), 1);
  const section = plot.closest("section");
  if (!section) return;
  section.contextLossCount = (section.contextLossCount ?? 0) + 1;
  setTimeout(async () => {
    if (!plot.isConnected) return;
    discardPlot(section);
    await section.redrawFigure();
    // Plotly shows this element if it got no context, as while the GPU process restarts.
    if (section.querySelector(".no-webgl")) handleContextLoss(section.querySelector(".plot"));
  }, Math.min(RESTORE_DELAY_MS * 2 ** section.contextLossCount, MAX_RESTORE_DELAY_MS));
}

// Prefers one of the same size, since resizing a WebGL canvas costs as much as a new one.
function takePooledPlot({ clientWidth, clientHeight }) {
  const hasSameSize = ({ layout }) => layout.width === clientWidth && layout.height === clientHeight;
  const index = plotPool.findIndex(hasSameSize);
  const usedCount = document.querySelectorAll(".gl-canvas-context").length;
  if (index >= 0 || usedCount + plotPool.length >= MAX_WEBGL_PLOTS) return plotPool.splice(index, 1)[0];
}

function usesWebGL({ data }) {
  return hasWebGL() && data.some((trace) => trace.type === "scattergl");
}

export function discardPlot(section) {
  const plot = section.querySelector(".plot");
  if (!plot.figure) return;
  const isReusable = plot.layout && usesWebGL(plot.figure) && !plot.hasLostContext; // a hidden plot is not drawn
  plot.figure = null;
  plot.replaceWith(Object.assign(document.createElement("div"), { className: "plot" }));
  if (isReusable) return plotPool.push(plot);
  resizeObserver.unobserve(plot);
  Plotly.purge(plot);
}

export function drawMarkup(section, { html, controls, note, figure, marks, regions, labels, highlight }) {
  if (!figure) discardPlot(section);
  section.querySelector(".plot").hidden = !figure;
  const overlays = { marks, regions, labels, highlight };
  const hasMarks = Object.entries(overlays).some(([name, list]) => list?.length || section[name]?.length);
  Object.assign(section, overlays);
  if (hasMarks) positionMarks(getMarkContainer(section).querySelector(".plot"));
  patchHtml(section.querySelector(":scope > .body"), html);
  patchHtml(section.querySelector(":scope > header > .controls"), controls);
  const caption = section.querySelector(":scope > .note");
  if (caption.textContent !== note) caption.textContent = note;
  for (const field of section.querySelectorAll("[data-link]")) {
    const link = `${location.origin}${location.pathname}?${field.dataset.link}`;
    if (field.value !== link) field.value = link;
  }
}

// Markup is changed in place, so that images do not flicker and controls keep their focus.
function patchHtml(element, html) {
  if (!element || element.html === html) return;
  element.html = html;
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  if (REDUCED_MOTION_QUERY.matches) { // CSS cannot stop SVG's animation elements
    for (const animation of template.content.querySelectorAll("[attributeName]")) animation.remove();
  }
  patchChildren(element, template.content);
  if (html.includes('type="range"')) element.querySelectorAll("[type=range]").forEach(syncSlider);
}

function patchChildren(parent, target) {
  const targetNodes = [...target.childNodes];
  while (parent.childNodes.length > targetNodes.length) parent.lastChild.remove();
  targetNodes.forEach((next, index) => {
    const node = parent.childNodes[index];
    if (!node) parent.append(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node.nodeType !== Node.TEXT_NODE) patchElement(node, next);
    else if (node.data !== next.data) node.data = next.data;
  });
}

function patchElement(node, next) {
  const value = next.value;
  for (const { name } of [...node.attributes]) {
    if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, next);
  if (node.type === "search" && node !== document.activeElement) node.value = value;
  if (node.type === "checkbox" || node.type === "radio") node.checked = next.checked;
  if (node.nodeName === "SELECT" && node !== document.activeElement) node.value = value;
}

export function syncSlider(slider) {
  const isOutdated = slider.value !== slider.defaultValue;
  if (isOutdated && !slider.isEdited && slider !== draggedElement) slider.value = slider.defaultValue;
  fillSlider(slider);
}

// Only Firefox has a pseudo-element for the filled part of a track.
export function fillSlider(slider) {
  slider.style.setProperty("--fill", (slider.value - slider.min) / (slider.max - slider.min) || 0);
}

// Returns the container of all panels whose marks overlay its first plot.
function getMarkContainer(element) {
  return element.closest(".pair") ?? element.closest(".stack") ?? element.closest("section");
}

// Marks and class labels are DOM elements over the plot: Plotly's annotations are slow to update.
function positionMarks(plot) {
  if (!plot.isConnected) return;
  const { xaxis, yaxis } = plot._fullLayout ?? {};
  const layer = plot.querySelector(".marks") ?? plot.appendChild(document.createElement("div"));
  layer.className = "marks";
  if (!xaxis?._length) drawHighlight(plot, "");
  if (!xaxis?._length) return plot.querySelectorAll(".marks, .backdrops, .regions").forEach((each) => patchHtml(each, ""));
  const renderMark = ([x, y], tag, kind, text = "") => {
    const [left, top] = [xaxis.d2p(x), yaxis.d2p(y)];
    if (left < 0 || top < 0 || left > xaxis._length || top > yaxis._length) return "";
    const style = `left:${Math.round(left + xaxis._offset)}px;top:${
      Math.round(top + yaxis._offset)
    }px`;
    return `<${tag} class="${kind}" style="${style}">${text}</${tag}>`;
  };
  const group = getMarkContainer(plot);
  const sections = group.querySelector(".plot") === plot
    ? [...group.querySelectorAll("section")]
    : [];
  const marks = sections.flatMap((section) => section.marks ?? []).map((mark) =>
    renderMark(mark, "i", mark[2])
  );
  const regions = sections.flatMap((section) => section.regions ?? []);
  positionRegions(plot, "backdrops", regions.filter((region) => region.at(-1)));
  positionRegions(plot, "regions", regions.filter((region) => !region.at(-1)));
  // A trace's name arrives escaped, as Plotly needs it.
  const names = listLabelledTraces(plot).map(({ meta, name }) => renderMark(meta.labelPosition, "b", "class-label", name));
  const labels = sections.flatMap((section) => section.labels ?? []).map((label) => {
    const side = xaxis.d2p(label[0]) > xaxis._length / 2 ? "left" : "right";
    const text = Object.assign(document.createElement("span"), { textContent: label[3] });
    return renderMark(label, "div", `example-label ${label[2]} ${side}`, text.outerHTML);
  });
  patchHtml(layer, [...names, ...marks, ...labels].join(""));
  drawHighlight(plot, sections.find((section) => section.highlight)?.highlight);
}

// Regions are clipped to the axes, in a layer of their own.
function positionRegions(plot, layerName, regions) {
  let layer = plot.querySelector(`.${layerName}`);
  if (!layer && !regions.length) return;
  layer ??= plot.appendChild(Object.assign(document.createElement("div"), { className: layerName }));
  const { xaxis, yaxis } = plot._fullLayout;
  layer.style.cssText = formatBox(xaxis._offset, yaxis._offset, xaxis._length, yaxis._length);
  const boxes = regions.map(([left, top, right, bottom, kind, source]) => {
    const [x, y] = [xaxis.d2p(left), yaxis.d2p(top)];
    const style = formatBox(x, y, xaxis.d2p(right) - x, yaxis.d2p(bottom) - y);
    const attributes = `class="${kind}" style="${style}"`;
    return source ? `<img ${attributes} src="${source}" alt="">` : `<i ${attributes}></i>`;
  });
  patchHtml(layer, boxes.join(""));
}

// Returns the visible class traces, without those whose label would overlap another.
export function listLabelledTraces(plot) {
  const { xaxis, yaxis, font } = plot._fullLayout;
  const labelled = [];
  const isOverlapping = (a, b) =>
    Math.abs(xaxis.d2p(a.meta.labelPosition[0]) - xaxis.d2p(b.meta.labelPosition[0])) <
      0.3 * font.size * (a.name.length + b.name.length + 1) &&
    Math.abs(yaxis.d2p(a.meta.labelPosition[1]) - yaxis.d2p(b.meta.labelPosition[1])) < 1.1 * font.size;
  for (const trace of plot.data) {
    const isVisible = trace.meta?.labelPosition && trace.visible !== "legendonly";
    if (isVisible && !labelled.some((other) => isOverlapping(trace, other))) labelled.push(trace);
  }
  return labelled;
}
