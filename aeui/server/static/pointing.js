// Pointing, pinning and the lasso on a latent plot, by mouse, touch or keyboard.
import { attachLasso } from "./lasso.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 12; // pixels

function findNearestItem(plot, { x, y }) {
  let [nearestItem, minDistance] = [null, Infinity];
  for (const trace of plot._fullData) {
    trace.customdata?.forEach((item, index) => {
      const distance = Math.hypot(trace.x[index] - x, trace.y[index] - y);
      if (distance < minDistance) [nearestItem, minDistance] = [item, distance];
    });
  }
  return nearestItem;
}

// A pooled plot moves between boards, so its board and run index are looked up for each event.
export function attachPointing(plot) {
  const getBoard = () => plot.closest(".board").board;
  const getRunIndex = () => Number(plot.closest("section").dataset.key.split(":")[1] ?? 0);

  attachLasso(plot);

  // Converts pixels within the plot to data coordinates. Returns null outside the axes.
  const toPosition = (left, top) => {
    const { xaxis, yaxis } = plot._fullLayout;
    if (!xaxis?._length || !plot.figure?.layout.meta?.pointer) return null;
    const [x, y] = [left - xaxis._offset, top - yaxis._offset];
    const isInside = x >= 0 && y >= 0 && x <= xaxis._length && y <= yaxis._length;
    if (!isInside) return null;
    const position = { x: xaxis.p2d(x), y: yaxis.p2d(y), run: getRunIndex(), ...plot.layout.meta.pointer };
    // Coordinates of t-SNE mean nothing in any other embedding, but an example does.
    if (Number.isInteger(position.tsne_step)) position.item = findNearestItem(plot, position);
    return position;
  };
  // In the Lab's flow a click picks an example, which returns once the pointer has left the map.
  const isInFlow = () => Boolean(plot.closest(".flow"));
  const sendInput = (name, position) => {
    if (name !== "pin" || !isInFlow()) return getBoard().setInputs({ [name]: position });
    getBoard().socket.sendCommand({ name: "pick_example", value: position });
    getBoard().setInputs({ pointer: null });
  };
  for (const type of ["pointerleave", "blur"]) {
    plot.addEventListener(type, () => isInFlow() && sendInput("pointer", null));
  }
  let lastPixels = null;
  const sendPosition = (name, [left, top]) => {
    const position = toPosition(left, top);
    if (!position) return;
    lastPixels = [left, top];
    sendInput(name, position);
  };
  const getEventPixels = ({ clientX, clientY }) => {
    const box = plot.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  };

  plot.addEventListener("pointermove", (event) => {
    if (!plot.isLassoActive) sendPosition("pointer", getEventPixels(event));
  });
  plot.addEventListener("pointerdown", (down) => {
    sendPosition("pointer", getEventPixels(down));
    const handlePointerUp = (up) => {
      if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 5) {
        sendPosition("pin", getEventPixels(up));
      }
    };
    addEventListener("pointerup", handlePointerUp, { once: true });
  });
  plot.addEventListener("keydown", (event) => {
    const [left, top] = lastPixels ?? [plot.clientWidth / 2, plot.clientHeight / 2];
    const [right, down] = ARROWS[event.key] ?? [];
    if (event.key === "Enter") sendPosition("pin", [left, top]);
    if (right === undefined || !plot.matches(".pointable")) return;
    event.preventDefault();
    event.stopPropagation();
    sendPosition("pointer", [left + KEY_STEP * right, top + KEY_STEP * down]);
  });
  for (const [type, name] of [["plotly_hover", "pointer"], ["plotly_click", "pin"]]) {
    let lastItem; // Plotly repeats these events whenever a 3-D plot is redrawn
    plot.on(type, ({ points: [{ customdata: item, data }] }) => {
      if (data.type === "scatter3d" && item !== undefined && item !== lastItem) {
        lastItem = item;
        sendInput(name, { item, run: getRunIndex() });
      }
    });
  }
}
