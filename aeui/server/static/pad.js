// The drawing pad. It only collects strokes and erasures; the server converts them to an example.
const MAX_POINTS = 3000;
const MAX_STROKES = 100;
const CUT_STEP = 0.02; // the spacing at which a stroke is tested against the eraser, in pad sides

export function attachPad(board) {
  board.root.addEventListener("pointerdown", (downEvent) => {
    const pad = downEvent.target.closest("[data-pad]");
    if (!pad) return;
    const name = pad.dataset.pad === "eraser" ? "erasures" : "strokes";
    if (name === "strokes" && board.erasures.length) { // new ink must not lie under old erasures
      board.strokes = cutStrokes(board.strokes, board.erasures, pad.dataset.eraserWidth / 2);
      board.erasures = [];
    }
    if (board[name].length >= MAX_STROKES) return;
    const stroke = [];
    board[name] = [...board[name], stroke];
    const addPoint = ({ clientX, clientY }) => {
      const { strokes, erasures } = board;
      const { left, top, width, height } = pad.getBoundingClientRect();
      if (strokes.flat().length + erasures.flat().length >= MAX_POINTS) return;
      stroke.push([toFraction((clientX - left) / width), toFraction((clientY - top) / height)]);
      board.setInputs({ strokes, erasures });
      paintPads(board);
    };
    pad.setPointerCapture(downEvent.pointerId);
    pad.onpointermove = addPoint;
    pad.onlostpointercapture = () => (pad.onpointermove = null);
    addPoint(downEvent);
  });
}

function toFraction(value) {
  return Number(Math.min(Math.max(value, 0), 1).toFixed(3));
}

// Returns the parts of `strokes` that are farther than `radius` from every erasure.
function cutStrokes(strokes, erasures, radius) {
  const erasedPoints = erasures.flatMap(subdivideStroke);
  const parts = [];
  for (const stroke of strokes) {
    parts.push([]);
    for (const [x, y] of subdivideStroke(stroke)) {
      const isErased = erasedPoints.some(([u, v]) => Math.hypot(x - u, y - v) < radius);
      if (isErased) parts.push([]);
      else parts.at(-1).push([x, y]);
    }
  }
  let pointCount = 0;
  const fitsLimit = (part) => (pointCount += part.length) < MAX_POINTS;
  return parts.filter((part) => part.length && fitsLimit(part)).slice(0, MAX_STROKES - 1);
}

function subdivideStroke(stroke) {
  return stroke.flatMap(([x, y], index) => {
    const [startX, startY] = stroke[index - 1] ?? [x, y];
    const count = Math.ceil(Math.hypot(x - startX, y - startY) / CUT_STEP) || 1;
    const interpolate = (start, end, step) => toFraction(start + ((end - start) * step) / count);
    return Array.from({ length: count }, (_, i) => [interpolate(startX, x, i + 1), interpolate(startY, y, i + 1)]);
  });
}

export function paintPads(board) {
  for (const pad of board.root.querySelectorAll("[data-pad]")) {
    pad.getContext("2d").clearRect(0, 0, pad.width, pad.height);
    paintStrokes(pad, board.strokes, "white", 1 / 14);
    const hiddenColour = getComputedStyle(pad).getPropertyValue("--hidden");
    paintStrokes(pad, board.erasures, hiddenColour, pad.dataset.eraserWidth);
  }
}

function paintStrokes(pad, strokes, strokeStyle, width) {
  const context = pad.getContext("2d");
  Object.assign(context, { strokeStyle, lineWidth: width * pad.width, lineCap: "round", lineJoin: "round" });
  for (const stroke of strokes) {
    context.beginPath();
    // The offset makes a stroke of one point visible: a line of zero length is not drawn.
    for (const [x, y] of stroke.slice(0, 1)) context.moveTo(x * pad.width - 0.1, y * pad.height);
    for (const [x, y] of stroke) context.lineTo(x * pad.width, y * pad.height);
    context.stroke();
  }
}
