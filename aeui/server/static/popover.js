// Elements in the browser's top layer, which no card or scrolling area can clip.
const GAP = 6; // pixels from the anchor, and from the edges of the viewport

export function createPopover(parent, properties) {
  return parent.appendChild(Object.assign(document.createElement("div"), { popover: "manual" }, properties));
}

// Shows `popover` on the preferred `side` of `anchor` ("top" or "bottom"), or else on the other.
export function showPopoverAt(popover, anchor, side) {
  popover.togglePopover(true);
  const { top, bottom, left, width } = anchor.getBoundingClientRect();
  const { offsetWidth, offsetHeight } = popover;
  const [above, below] = [top - GAP - offsetHeight, bottom + GAP];
  const isAbove = above >= 0 && (side === "top" || below + offsetHeight > innerHeight);
  const maxLeft = document.documentElement.clientWidth - offsetWidth - GAP;
  popover.style.left = `${Math.max(GAP, Math.min(left + (width - offsetWidth) / 2, maxLeft))}px`;
  popover.style.top = `${isAbove ? above : below}px`;
}
