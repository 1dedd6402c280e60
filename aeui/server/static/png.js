// Saves a panel as a PNG, at twice its size on screen, or larger if its content scrolls.
import { listLabelledTraces } from "./panel.js";

const SCALE = 2;
const MAX_CANVAS_SIDE = 16000; // pixels; browsers return an empty image above about this size
const LEGEND_PADDING = 20; // pixels
const MIN_PLOT_SIZE = { width: 640, height: 400 }; // pixels, for a plot that is compact on screen
// An SVG image cannot load the page's web font, and text measured in that font would be clipped.
const SYSTEM_FONT = "sans-serif";

export async function savePng(section) {
  const plot = section.querySelector(".plot");
  const download = `${section.dataset.panel}-step-${section.dataset.step}.png`;
  const href = await (plot.figure ? rasterisePlot(plot) : rasteriseBody(section));
  Object.assign(document.createElement("a"), { href, download }).click();
}

function rasterisePlot(plot) {
  const { data, layout } = structuredClone({ data: plot.data, layout: plot.layout });
  const { legend, margin } = plot._fullLayout;
  // A legend that scrolls on screen must show all its entries.
  const legendHeight = (legend?._height ?? 0) + LEGEND_PADDING;
  const size = { width: plot.clientWidth, height: Math.max(plot.clientHeight, 3 * legendHeight) };
  if (legend?.orientation === "v") {
    size.height = Math.max(plot.clientHeight, legendHeight + margin.t + plot._fullLayout._size.b);
  }
  if (plot.isCompact) { // its legend is not Plotly's, which needs more space
    Object.assign(layout, { showlegend: data.length > 1, margin: plot.figure.layout.margin });
    Object.assign(size, { width: Math.max(size.width, MIN_PLOT_SIZE.width), height: MIN_PLOT_SIZE.height });
  }
  layout.legend = { ...layout.legend, maxheight: size.height };
  layout.font = { ...layout.font, family: SYSTEM_FONT };
  layout.annotations = [...(layout.annotations ?? []), ...createClassLabels(plot)];
  addOverlays(plot, layout);
  return Plotly.toImage({ data, layout }, { format: "png", scale: SCALE, ...size });
}

// Adds the DOM elements that lie under and over the plot to `layout`, as images and shapes.
function addOverlays(plot, layout) {
  const elements = plot.querySelectorAll(".backdrops > img, .highlight, .regions > i, .marks > i");
  if (!elements.length) return;
  const { xaxis, yaxis } = plot._fullLayout;
  const origin = plot.getBoundingClientRect();
  for (const name of ["xaxis", "yaxis"]) layout[name].autorange = false; // a shape would widen the range
  for (const element of elements) {
    const { left, right, top, bottom, width } = element.getBoundingClientRect();
    const [x0, x1] = [left, right].map((x) => xaxis.p2d(x - origin.left - xaxis._offset));
    const [y0, y1] = [bottom, top].map((y) => yaxis.p2d(y - origin.top - yaxis._offset));
    if (element.matches("img, canvas")) {
      const box = { x: x0, y: y1, sizex: x1 - x0, sizey: y1 - y0, xref: "x", yref: "y", sizing: "stretch" };
      const opacity = Number(getComputedStyle(element.parentElement).opacity);
      const layer = element.src ? "below" : "above";
      (layout.images ??= []).push({ source: element.src ?? element.toDataURL(), layer, opacity, ...box });
      continue;
    }
    const { backgroundColor, borderTopColor, borderTopWidth } = getComputedStyle(element);
    const line = { color: convertToRgba(borderTopColor), width: parseFloat(borderTopWidth) };
    const shape = { type: "circle", x0, x1, y0, y1, line, fillcolor: convertToRgba(backgroundColor), opacity: 1 };
    if (element.matches(".marks > i")) { // a mark has a size in pixels
      const radius = (width - line.width) / 2;
      const anchor = { xanchor: (x0 + x1) / 2, yanchor: (y0 + y1) / 2, xsizemode: "pixel", ysizemode: "pixel" };
      Object.assign(shape, anchor, { x0: -radius, x1: radius, y0: -radius, y1: radius });
    }
    (layout.shapes ??= []).push(shape);
  }
}

// Plotly does not parse the computed value of color-mix().
function convertToRgba(colour) {
  const context = document.createElement("canvas").getContext("2d");
  context.fillStyle = colour;
  context.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = context.getImageData(0, 0, 1, 1).data;
  return `rgba(${red},${green},${blue},${alpha / 255})`;
}

function createClassLabels(plot) {
  const style = { showarrow: false, bgcolor: plot._fullLayout.paper_bgcolor, font: { weight: 700 } };
  return listLabelledTraces(plot).map(({ name, meta: { labelPosition: [x, y] } }) => ({ ...style, x, y, text: name }));
}

// A browser draws HTML into a canvas only from within an SVG, where the page's styles do not apply.
async function rasteriseBody(section) {
  const { markup, width, height } = serialiseBody(section.querySelector(".body"));
  const content = `<foreignObject width="100%" height="100%">${markup}</foreignObject>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${content}</svg>`;
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const scale = Math.min(SCALE, MAX_CANVAS_SIDE / Math.max(width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * width, height: scale * height });
  const context = canvas.getContext("2d");
  context.fillStyle = getComputedStyle(section).backgroundColor;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

// Lays out a temporary copy of `body` without scrolling, and returns it with its styles inlined.
function serialiseBody(body) {
  const copy = body.cloneNode(true);
  copy.classList.add("png-export");
  Object.assign(copy.style, { width: `${body.offsetWidth}px`, fontFamily: SYSTEM_FONT });
  if (body.closest(".flow, .enlarged")) copy.style.minHeight = `${body.offsetHeight}px`; // its content fills it
  for (const radio of copy.querySelectorAll("[name]")) radio.removeAttribute("name"); // keeps the original checked
  body.after(copy);
  const overflows = [...copy.querySelectorAll(".scroll")].map((area) => area.scrollWidth - area.clientWidth);
  copy.style.width = `${body.offsetWidth + Math.max(0, ...overflows)}px`;
  const size = { width: copy.scrollWidth, height: copy.scrollHeight };
  const elements = [copy, ...copy.querySelectorAll("*")];
  const styles = elements.map((element) => serialiseStyle(getComputedStyle(element)));
  copy.remove();
  elements.forEach((element, index) => element.setAttribute("style", styles[index]));
  // A cloned canvas is blank, so an image of the original replaces it.
  const canvases = body.querySelectorAll("canvas");
  copy.querySelectorAll("canvas").forEach((canvas, index) => {
    const image = Object.assign(new Image(), { src: canvases[index].toDataURL() });
    image.setAttribute("style", canvas.getAttribute("style"));
    canvas.replaceWith(image);
  });
  return { markup: new XMLSerializer().serializeToString(copy), ...size };
}

function serialiseStyle(style) {
  return [...style].map((name) => `${name}:${style.getPropertyValue(name)}`).join(";");
}
