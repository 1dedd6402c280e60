// The menu that a panel's header opens. One element serves all panels of a board.
import { createPopover, showPopoverAt } from "./popover.js";

const ITEMS_HTML = `
  <button role="menuitem" tabindex="-1" value="enlarge" title="Fill the window with this panel.">Enlarge</button>
  <button role="menuitem" tabindex="-1" value="save" title="Download this panel as a PNG file.">Save</button>`;

export class PanelMenu {
  // `actions` maps each item's value to a function of the panel's section.
  constructor(root, actions, signal) {
    this.element = createPopover(root, { className: "panel-menu", role: "menu", ariaLabel: "Panel" });
    this.element.innerHTML = ITEMS_HTML;
    this.element.addEventListener("click", ({ target }) => {
      const section = this.button.closest("section");
      this.close();
      actions[target.value]?.(section);
    });
    const handlers = {
      keydown: (event) => this.handleKeyDown(event),
      pointerdown: ({ target }) => target !== this.button && !this.element.contains(target) && this.close(),
      scroll: () => showPopoverAt(this.element, this.button, "bottom"),
      resize: () => this.close(),
    };
    for (const [type, handler] of Object.entries(handlers)) {
      addEventListener(type, (event) => this.button && handler(event), { capture: true, signal });
    }
  }

  listItems() {
    return [...this.element.querySelectorAll("button:not([hidden])")];
  }

  toggle(button) {
    const wasOpen = button === this.button;
    this.close();
    if (wasOpen) return;
    this.button = button;
    button.ariaExpanded = true;
    this.element.querySelector("[value=enlarge]").hidden = Boolean(button.closest(".enlarged"));
    showPopoverAt(this.element, button, "bottom");
    this.listItems()[0].focus({ preventScroll: true });
  }

  close() {
    if (!this.button) return;
    this.button.ariaExpanded = false;
    this.button.focus({ preventScroll: true });
    this.button = null;
    this.element.togglePopover(false);
  }

  handleKeyDown(event) {
    if (event.key === "Tab") return this.close(); // the focus then moves on from the menu's button
    const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!offset && event.key !== "Escape") return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!offset) return this.close();
    const items = this.listItems();
    items.at((items.indexOf(document.activeElement) + offset) % items.length).focus();
  }
}
