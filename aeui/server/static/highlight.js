// Highlights some of a map's points without redrawing any.
const VEIL_OPACITY = 0.8;

// Dims all points but those whose bit is set, with a veil that has a hole for each of them.
export function drawHighlight(plot, bits) {
  let canvas = plot.querySelector(".highlight");
  if (!bits) return canvas?.remove();
  canvas ??= plot.appendChild(Object.assign(document.createElement("canvas"), { className: "highlight" }));
  const { xaxis, yaxis, paper_bgcolor } = plot._fullLayout;
  const box = [xaxis._offset, yaxis._offset, xaxis._length, yaxis._length];
  const state = [bits, plot._fullData, paper_bgcolor, ...box, ...xaxis.range, ...yaxis.range];
  if (state.every((value, index) => value === canvas.state?.[index])) return;
  Object.assign(canvas, { state, width: xaxis._length * devicePixelRatio, height: yaxis._length * devicePixelRatio });
  canvas.style.cssText = formatBox(...box);
  const [context, bytes] = [canvas.getContext("2d", { willReadFrequently: true }), atob(bits)];
  const image = context.createImageData(canvas.width, canvas.height);
  context.fillStyle = paper_bgcolor;
  context.globalAlpha = VEIL_OPACITY;
  context.fillRect(0, 0, 1, 1);
  const pixels = new Uint32Array(image.data.buffer).fill(new Uint32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0]);
  let bitIndex = 0;
  for (const { x, y, visible, marker } of plot._fullData) {
    const radius = Math.ceil(marker.size / 2 * devicePixelRatio);
    for (let index = 0; index < x.length; index++, bitIndex++) {
      if (visible !== true || !(bytes.charCodeAt(bitIndex >> 3) & (128 >> (bitIndex & 7)))) continue;
      clearDisc(pixels, canvas.width, xaxis.l2p(x[index]) * devicePixelRatio, yaxis.l2p(y[index]) * devicePixelRatio, radius);
    }
  }
  context.putImageData(image, 0, 0);
}

// Canvas paths take ten times as long for 100,000 points.
function clearDisc(pixels, width, x, y, radius) {
  for (let row = Math.max(Math.floor(y - radius), 0); row < y + radius; row++) {
    const halfWidth = Math.sqrt(Math.max(radius ** 2 - (row + 0.5 - y) ** 2, 0));
    const [left, right] = [Math.max(Math.round(x - halfWidth), 0), Math.min(Math.round(x + halfWidth), width)];
    if (left < right) pixels.fill(0, row * width + left, row * width + right);
  }
}

export function formatBox(...box) {
  return ["left", "top", "width", "height"].map((name, i) => `${name}:${box[i].toFixed(1)}px`).join(";");
}
