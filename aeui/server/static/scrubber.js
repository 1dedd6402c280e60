// Morphs between the cells of a sweep, from the frames of panels/sweep/scrubber.py.
import { fillSlider } from "./panel.js";

const COORDINATE_RANGE = 2 ** 16;
const SNAP_DURATION_MS = 220;
const SAMPLE_COLOUR = "#e76300";
const BACKDROP_COLOUR = "#868c9840";
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, PageDown: -1, ArrowRight: 1, ArrowUp: 1, PageUp: 1, Home: -Infinity, End: Infinity };
const REDUCED_MOTION_QUERY = matchMedia("(prefers-reduced-motion: reduce)");

function decodeIntegers(text) {
  return new Uint16Array(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

// A cell's data. The board patches its attributes and children in place.
class SweepFrame extends HTMLElement {
  static observedAttributes = ["data-version", "data-caption", "data-run"];

  constructor() {
    super();
    this.addEventListener("load", () => this.requestRedraw(), true);
  }

  attributeChangedCallback() {
    this.requestRedraw();
  }

  requestRedraw() {
    this.closest(".board")?.querySelector("sweep-scrubber")?.scheduleDraw?.();
  }

  // Returns an image, an array of interleaved x and y, or undefined.
  getView(name) {
    const element = this.querySelector(`[data-view=${name}]`);
    if (element?.matches("img")) return element.complete ? element : undefined;
    return element ? this.decodeAttribute(element, "points") : undefined;
  }

  getLabels() {
    const element = this.querySelector("[data-labels]");
    return element ? this.decodeAttribute(element, "labels") : [];
  }

  decodeAttribute(element, name) {
    const text = element.dataset[name];
    if (element.decodedText !== text) Object.assign(element, { decodedText: text, values: decodeIntegers(text) });
    return element.values;
  }
}

class SweepScrubber extends HTMLElement {
  static observedAttributes = ["data-sweep"];

  constructor() {
    super();
    this.resizeObserver = new ResizeObserver(() => this.scheduleDraw());
    this.addEventListener("input", (event) => {
      event.stopPropagation(); // the board would reset the slider to the server's value
      cancelAnimationFrame(event.target.animationId);
      event.target.targetIndex = undefined;
      this.drawViews();
    });
    this.addEventListener("change", ({ target }) => this.moveSlider(target, Math.round(target.value)));
    this.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (!(key in KEY_STEPS) || target.type !== "range") return;
      event.preventDefault();
      this.moveSlider(target, (target.targetIndex ?? Math.round(target.value)) + KEY_STEPS[key]);
    });
  }

  connectedCallback() {
    this.resizeObserver.observe(this);
  }

  disconnectedCallback() {
    this.resizeObserver.disconnect();
  }

  attributeChangedCallback() {
    for (const slider of this.listSliders()) {
      cancelAnimationFrame(slider.animationId);
      slider.targetIndex = undefined;
    }
    this.reportedIndex = undefined;
    this.scheduleDraw();
  }

  listSliders() {
    return [...this.querySelectorAll("input")];
  }

  scheduleDraw() {
    cancelAnimationFrame(this.drawId);
    this.drawId = requestAnimationFrame(() => this.drawViews());
  }

  moveSlider(slider, index) {
    const [startValue, startTime] = [Number(slider.value), performance.now()];
    const endValue = slider.targetIndex = Math.min(Math.max(index, 0), slider.max);
    const advance = () => {
      const fraction = REDUCED_MOTION_QUERY.matches ? 1 : Math.min((performance.now() - startTime) / SNAP_DURATION_MS, 1);
      slider.value = endValue + (startValue - endValue) * (1 - fraction) ** 2;
      this.drawViews();
      if (fraction < 1) slider.animationId = requestAnimationFrame(advance);
    };
    cancelAnimationFrame(slider.animationId);
    advance();
  }

  // Returns the cells around the sliders' position, with multilinear weights, the nearest first.
  listCorners() {
    let corners = [{ index: 0, weight: 1 }];
    for (const { value, max } of this.listSliders()) {
      const lower = Math.floor(value);
      corners = corners.flatMap(({ index, weight }) => {
        const first = index * (Number(max) + 1) + lower;
        return [{ index: first + 1, weight: weight * (value - lower) }, { index: first, weight: weight * (1 - (value - lower)) }];
      });
    }
    return corners.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight);
  }

  drawViews() {
    const root = this.closest(".board");
    if (!root || this.closest(".png-export")) return;
    const findFrame = (index) => root.querySelector(`sweep-frame[data-index="${index}"]`);
    const corners = this.listCorners().map((corner) => ({ ...corner, frame: findFrame(corner.index) }));
    const inputs = findFrame("inputs");
    const style = { labels: inputs?.getLabels() ?? [], colours: this.dataset.colours.split(" ") };
    const size = Math.round(this.querySelector("canvas").clientWidth * devicePixelRatio);
    for (const canvas of this.querySelectorAll("canvas")) {
      const name = canvas.dataset.view;
      const sources = name === "inputs" ? [{ frame: inputs, weight: 1 }] : corners;
      const layers = sources.map(({ frame, weight }) => ({ view: frame?.getView(name), weight }));
      if (layers[0].view === undefined && sources[0].frame?.querySelector(`img[data-view=${name}]`)) continue; // loading
      if (canvas.width !== size || canvas.height !== size) canvas.width = canvas.height = size;
      const context = canvas.getContext("2d");
      context.clearRect(0, 0, size, size);
      if (!layers[0].view) continue;
      const available = layers.filter(({ view }) => view);
      if (layers[0].view instanceof HTMLImageElement) {
        drawImages(context, available);
        continue;
      }
      const backdrop = name === "samples" && inputs?.getView("inputs");
      if (backdrop) drawPoints(context, [{ view: backdrop, weight: 1 }], { colours: [BACKDROP_COLOUR] });
      drawPoints(context, available, name === "samples" ? { colours: [SAMPLE_COLOUR] } : style);
    }
    this.showNearestCell(corners[0]);
    if (corners.length === 1 && this.reportedIndex !== corners[0].index) { // for the trade-off's mark
      root.board.setInput("control_values.combination", this.reportedIndex = corners[0].index);
    }
  }

  showNearestCell({ index, frame }) {
    for (const slider of this.listSliders()) {
      slider.setAttribute("aria-valuetext", JSON.parse(slider.dataset.values)[Math.round(slider.value)]);
      slider.defaultValue = slider.value; // a saved PNG is drawn from the markup
      fillSlider(slider);
    }
    const { caption = "", run = "" } = frame?.dataset ?? {};
    const [output, button] = this.closest("section").querySelector(".controls").children;
    setText(output, caption);
    button.disabled = !run;
    button.dataset.openRun = run;
    // A style rule survives the board's updates of the grid, unlike an attribute of the cell.
    setText(this.querySelector("style"), `.board .cell[data-combination="${index}"] { box-shadow: 0 0 0 2px var(--text); }`);
  }
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Each image's opacity is its share of the weights so far, which gives their weighted mean.
function drawImages(context, layers) {
  let totalWeight = 0;
  context.imageSmoothingEnabled = false;
  for (const { view, weight } of layers) {
    totalWeight += weight;
    context.globalAlpha = weight / totalWeight;
    const scale = context.canvas.width / Math.max(view.naturalWidth, view.naturalHeight);
    const [width, height] = [view.naturalWidth * scale, view.naturalHeight * scale];
    context.drawImage(view, (context.canvas.width - width) / 2, (context.canvas.height - height) / 2, width, height);
  }
  context.globalAlpha = 1;
}

function drawPoints(context, layers, { labels = [], colours }) {
  const size = context.canvas.width;
  const pointCount = layers[0].view.length / 2;
  const side = Math.max(size / (pointCount > 200 ? 80 : 45), 2);
  const totalWeight = layers.reduce((sum, { weight }) => sum + weight, 0);
  const scale = (size - 3 * side) / COORDINATE_RANGE / totalWeight;
  const blend = (offset) => side + scale * layers.reduce((sum, { view, weight }) => sum + weight * view[offset], 0);
  for (let index = 0; index < pointCount; index++) {
    context.fillStyle = colours[(labels[index] ?? 0) % colours.length];
    context.fillRect(blend(2 * index), blend(2 * index + 1), side, side);
  }
}

customElements.define("sweep-frame", SweepFrame);
customElements.define("sweep-scrubber", SweepScrubber);
