// The lasso, by mouse or touch. Plotly's own tests and redraws every point at each movement. On
// Explore's map this one sends only its outline, and the server finds the examples inside it.
// A compared space has few points, so there it sends the examples.
import { resetZoom } from "./panel.js";

const MAX_VERTEX_COUNT = 200; // as in panels/inputs.py
const MIN_EXTENT = 8; // pixels; a smaller drag is a click
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function isComparedSpace(plot) {
  return Boolean(plot.closest(".spaces"));
}

// Plotly's drag layer covers the area between the axes.
function startsLasso(plot, { target }) {
  const dragMode = plot.closest(".explorer")?.querySelector("[data-input=drag_mode]")?.value;
  return (dragMode === "lasso" || isComparedSpace(plot)) && target.matches(".nsewdrag");
}

export function attachLasso(plot) {
  for (const type of ["mousedown", "touchstart"]) { // these would start Plotly's zoom
    plot.addEventListener(type, (event) => startsLasso(plot, event) && event.stopPropagation(), true);
  }
  plot.addEventListener("dblclick", (event) => {
    if (!startsLasso(plot, event)) return;
    if (isComparedSpace(plot)) clearSelection(plot);
    else resetZoom(plot);
  });
  plot.addEventListener("keydown", ({ key }) => key === "Escape" && clearSelection(plot));
  plot.addEventListener("pointerdown", (event) => {
    if (event.isPrimary && !event.button && startsLasso(plot, event)) trackLasso(plot, event);
  });
}

function trackLasso(plot, down) {
  const { socket } = plot.closest(".board").board;
  const { left, top } = plot.getBoundingClientRect();
  const pixels = [[down.clientX - left, down.clientY - top]];
  const outline = document.createElementNS(SVG_NAMESPACE, "svg");
  const polygon = outline.appendChild(document.createElementNS(SVG_NAMESPACE, "polygon"));
  outline.classList.add("lasso");
  plot.append(outline);
  // The map draws the frame in flight and then holds still, so it shows what the server last sent.
  plot.isLassoActive = true;
  const releaseFrames = socket.holdFrames();
  const controller = new AbortController();
  const listen = (type, handler) =>
    addEventListener(type, (event) => event.pointerId === down.pointerId && handler(event), {
      signal: controller.signal,
    });
  const stopTracking = () => {
    controller.abort();
    outline.remove();
    plot.isLassoActive = false;
    releaseFrames();
  };
  listen("pointermove", ({ clientX, clientY }) => {
    pixels.push([clientX - left, clientY - top]);
    polygon.setAttribute("points", pixels.join(" "));
  });
  listen("pointercancel", stopTracking);
  listen("pointerup", () => {
    const { width, height } = polygon.getBBox();
    if (pixels.length >= 3 && Math.max(width, height) >= MIN_EXTENT) {
      socket.sendCommand((isComparedSpace(plot) ? createSelectionCommand : createGroupCommand)(plot, pixels));
    } else if (down.pointerType === "mouse") clearSelection(plot); // a tap only points
    stopTracking();
  });
}

function clearSelection(plot) {
  if (!isComparedSpace(plot) || !plot.querySelector(".highlight")) return;
  plot.closest(".board").board.socket.sendCommand({ name: "clear_input", value: "selection" });
}

function createSelectionCommand(plot, pixels) {
  const { xaxis, yaxis } = plot._fullLayout;
  const [context, path] = [document.createElement("canvas").getContext("2d"), new Path2D(`M${pixels.join("L")}Z`)];
  const isInside = (x, y) => context.isPointInPath(path, xaxis.l2p(x) + xaxis._offset, yaxis.l2p(y) + yaxis._offset, "evenodd");
  const selection = plot._fullData.flatMap(({ x, y, customdata }) => [...customdata].filter((_, i) => isInside(x[i], y[i])));
  return { name: "set_inputs", inputs: { selection } };
}

function createGroupCommand(plot, pixels) {
  const { xaxis, yaxis } = plot._fullLayout;
  const stride = Math.ceil(pixels.length / MAX_VERTEX_COUNT);
  const vertices = pixels.filter((_, index) => index % stride === 0)
    .map(([x, y]) => [xaxis.p2d(x - xaxis._offset), yaxis.p2d(y - yaxis._offset)]);
  const hiddenTraces = plot.data.filter(({ visible }) => visible === "legendonly");
  const hidden_categories = [...new Set(hiddenTraces.map(({ legendgroup }) => Number(legendgroup)))];
  return { name: "select_group", value: { vertices, hidden_categories } };
}
