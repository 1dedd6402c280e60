// Pointing at a unit in an image of a layer's activations, by mouse, touch or keyboard.
const IMAGES = "img[data-part]";

export function attachUnitPointing(board) {
  let current = null;
  const selectUnit = (image, index) => {
    const { part, layer, count } = image?.dataset ?? {};
    const unit = image && index >= 0 && index < count ? { part, layer: Number(layer), index } : null;
    if (JSON.stringify(unit) !== JSON.stringify(current)) board.setInputs({ unit: current = unit });
  };
  const handlePointer = ({ target, clientX, clientY }) => {
    const image = target.closest(IMAGES);
    if (!image) return selectUnit(null);
    const { left, top, width, height } = image.getBoundingClientRect();
    const columnCount = Number(image.dataset.columns);
    const rowCount = Math.ceil(image.dataset.count / columnCount);
    const column = Math.min(Math.floor((clientX - left) / width * columnCount), columnCount - 1);
    selectUnit(image, Math.floor((clientY - top) / height * rowCount) * columnCount + column);
  };
  board.root.addEventListener("pointermove", handlePointer);
  board.root.addEventListener("pointerdown", handlePointer);
  board.root.addEventListener("mouseleave", () => selectUnit(null));
  board.root.addEventListener("focusout", ({ target }) => target.matches(IMAGES) && selectUnit(null));
  board.root.addEventListener("keydown", (event) => {
    const image = event.target.closest(IMAGES);
    if (!image) return;
    if (event.key === "Escape") return selectUnit(null);
    const rowLength = Number(image.dataset.columns);
    const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -rowLength, ArrowDown: rowLength }[event.key];
    if (!offset) return;
    event.preventDefault();
    const index = current ? current.index + offset : 0;
    selectUnit(image, Math.min(Math.max(index, 0), image.dataset.count - 1));
  });
}
