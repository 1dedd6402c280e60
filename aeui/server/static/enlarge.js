// Shows one panel as a modal dialog. The panel goes to the top layer but stays where it is in the
// DOM, so it keeps its frames, its listeners and its WebGL context.
const CLOSE_BUTTON = { className: "close-button", ariaLabel: "Close", title: "Close (Esc).", textContent: "×" };

export class EnlargedView {
  constructor(signal) {
    // A drag that starts in the dialog and ends outside it also fires a click outside it.
    let isPressedOutside = false;
    const handlers = {
      keydown: ({ key }) => key === "Escape" && this.close(),
      pointerdown: ({ target }) => (isPressedOutside = target !== this.dialog && target.contains(this.dialog)),
      click: ({ target }) => isPressedOutside && target.contains(this.dialog) && this.close(),
    };
    for (const [type, handler] of Object.entries(handlers)) {
      addEventListener(type, (event) => this.dialog && handler(event), { signal });
    }
  }

  open(section) {
    // A plot takes its overlays along, and Explore's map its inspector too.
    const stack = section.closest(".stack");
    const dialog = stack?.closest(".explorer") ?? stack ?? section;
    const { width, height } = dialog.getBoundingClientRect();
    this.placeholder = document.createElement("div"); // keeps the other panels in position
    this.placeholder.style.cssText = `flex:none;width:${width}px;height:${height}px`;
    this.closeButton = Object.assign(document.createElement("button"), CLOSE_BUTTON, { onclick: () => this.close() });
    const outputPanel = findPointerOutput(dialog);
    if (outputPanel) outputPanel.popover = "manual";
    Object.assign(this, { section, dialog, outputPanel, inertElements: listOutsideElements(dialog) });
    for (const element of this.inertElements) element.inert = true;
    dialog.after(this.placeholder);
    dialog.append(this.closeButton);
    dialog.classList.add("enlarged");
    const ariaLabel = section.querySelector("h2")?.textContent ?? section.dataset.panel;
    Object.assign(dialog, { popover: "manual", role: "dialog", ariaModal: true, ariaLabel });
    dialog.showPopover();
    if (outputPanel) outputPanel.showPopover();
    this.closeButton.focus();
  }

  close() {
    const { section, dialog } = this;
    if (!dialog) return;
    this.section = this.dialog = null;
    for (const name of ["popover", "role", "aria-modal", "aria-label"]) dialog.removeAttribute(name);
    if (this.outputPanel) this.outputPanel.popover = null;
    dialog.classList.remove("enlarged");
    this.placeholder.remove();
    this.closeButton.remove();
    for (const element of this.inertElements) element.inert = false;
    section.querySelector("[data-menu]").focus({ preventScroll: true });
  }
}

// Returns the panel that responds to pointing at `dialog`, if it lies outside it.
function findPointerOutput(dialog) {
  if (!dialog.matches(".flow > :is(.stack, [data-panel=encoder], [data-panel=decoder])")) return null;
  return dialog.parentElement.querySelector(`[data-panel=${dialog.matches(".stack") ? "output" : "unit"}]`);
}

// Returns the siblings of `element` and of its ancestors, except those in the top layer.
function listOutsideElements(element) {
  if (element === document.body) return [];
  const parent = element.parentElement;
  const siblings = [...parent.children].filter((child) => child !== element && !child.inert && !child.popover);
  return [...siblings, ...listOutsideElements(parent)];
}
