// Shows the `title` of any element on a board by keyboard and by touch, where browsers do not.
import { createPopover, showPopoverAt } from "./popover.js";

const LONG_PRESS_MS = 450;
const MAX_PRESS_DISTANCE = 8; // pixels; a touch that moves further is a drag
const CONTROLS = ":is(button, input, select):enabled, summary, a, label:has([type=checkbox], [type=radio])";
let tooltipCount = 0;

export class HelpTooltip {
  constructor(root, signal) {
    this.root = root;
    this.element = createPopover(root, { className: "help-tooltip", role: "tooltip", id: `help-${++tooltipCount}` });
    const handlers = {
      keydown: (event) => this.handleKeyDown(event),
      focusin: ({ target }) => this.isTabbing && this.show(target),
      focusout: ({ target }) => target === this.target && this.hide(),
      pointerdown: (event) => this.handlePointerDown(event),
      pointermove: (event) => this.handlePointerMove(event),
      pointerup: () => this.handlePointerUp(),
      pointercancel: () => this.cancelPress(),
      contextmenu: (event) => this.press && event.preventDefault(),
      click: (event) => this.handleClick(event),
      // Tab scrolls its target into view, which must not close the target's help.
      scroll: () => (this.isTabbing ? this.refresh() : this.hide()),
      resize: () => this.hide(),
    };
    for (const [type, handler] of Object.entries(handlers)) addEventListener(type, handler, { capture: true, signal });
  }

  findAnchor(target) {
    const anchor = target.closest?.("[title]");
    return anchor?.title && this.root.contains(anchor) ? anchor : null;
  }

  show(target) {
    this.hide();
    if (!this.findAnchor(target)) return;
    this.target = target;
    this.refresh();
  }

  // Follows the target, whose position and title any frame can change.
  refresh() {
    if (!this.target) return;
    const anchor = this.findAnchor(this.target);
    if (!anchor?.getClientRects().length) return this.hide();
    this.element.textContent = anchor.title;
    this.target.setAttribute("aria-describedby", this.element.id);
    showPopoverAt(this.element, anchor, "top");
  }

  hide() {
    if (!this.target) return;
    this.target.removeAttribute("aria-describedby");
    this.target = null;
    this.element.togglePopover(false);
  }

  // Any key closes the help, and keeps its own function. Escape closes nothing else.
  handleKeyDown(event) {
    if (event.key === "Escape" && this.target) event.stopImmediatePropagation();
    [this.isTabbing, this.isLongPress] = [event.key === "Tab", false];
    this.hide();
  }

  handlePointerDown({ pointerType, target, clientX, clientY }) {
    this.isTabbing = this.isLongPress = false;
    this.cancelPress();
    this.hide();
    if (pointerType === "mouse" || !this.findAnchor(target)) return;
    const timer = setTimeout(() => {
      this.isLongPress = true;
      this.show(target);
    }, LONG_PRESS_MS);
    this.press = { target, clientX, clientY, timer };
  }

  handlePointerMove({ clientX, clientY }) {
    if (!this.press) return;
    if (Math.hypot(clientX - this.press.clientX, clientY - this.press.clientY) < MAX_PRESS_DISTANCE) return;
    this.cancelPress();
    this.hide();
  }

  // A tap operates a control. On anything else that has help, such as a slider's name, it shows it.
  handlePointerUp() {
    if (this.press && !this.press.target.closest(CONTROLS)) this.show(this.press.target);
    this.cancelPress();
  }

  handleClick(event) {
    if (!this.isLongPress) return;
    this.isLongPress = false;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  cancelPress() {
    clearTimeout(this.press?.timer);
    this.press = null;
  }
}
