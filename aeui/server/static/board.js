// Displays a server-side ViewSession, and turns the user's input into commands for it.
import { EnlargedView } from "./enlarge.js";
import { HelpTooltip } from "./help.js";
import { PanelMenu } from "./menu.js";
import { attachPad, paintPads } from "./pad.js";
import {
  applyTheme,
  discardPlot,
  drawFigure,
  drawMarkup,
  fillSlider,
  getDraggedElement,
  hasWebGL,
  syncSlider,
} from "./panel.js";
import { savePng } from "./png.js";
import { attachPointing } from "./pointing.js";
import "./scrubber.js";
import { SocketClient } from "./socket.js";
import { attachUnitPointing } from "./units.js";

const OFFSCREEN_DRAW_INTERVAL_MS = 800; // for plots that are scrolled out of view
const RERUN_RETRY_INTERVAL_MS = 2000; // a request is lost while Streamlit is disconnected

export class Board {
  // `Transport` has the interface of SocketClient. A published site passes one that replays recordings.
  constructor(parent, source, plotlyPromise, Transport = SocketClient) {
    this.root = parent.appendChild(document.createElement("div"));
    Object.assign(this.root, { className: "board", board: this });
    this.root.innerHTML = '<p class="warning" role="alert" hidden></p><div class="layout"></div>';
    [this.banner, this.layout] = this.root.children;
    this.plotlyPromise = plotlyPromise;
    [this.strokes, this.erasures] = [[], []];
    this.editedSliders = new Set();
    this.lastRerunTime = -Infinity;
    this.root.addEventListener("click", (event) => this.handleClick(event.target));
    this.root.addEventListener("input", (event) => this.handleInput(event.target));
    this.root.addEventListener("change", () => setTimeout(() => this.releaseControls()));
    this.root.addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter" && target.type === "search") this.socket.sendCommand({ name: "select_match" });
    });
    this.abortController = new AbortController(); // removes the listeners on the window
    const { signal } = this.abortController;
    this.help = new HelpTooltip(this.root, signal);
    this.enlargedView = new EnlargedView(signal);
    const actions = { enlarge: (section) => this.enlargedView.open(section), save: savePng };
    this.menu = new PanelMenu(this.root, actions, signal);
    attachPad(this);
    attachUnitPointing(this);
    this.socket = new Transport(source, this);
  }

  setSession(sessionId, setTriggerValue) {
    this.setTriggerValue = setTriggerValue;
    applyTheme(this.root);
    if (sessionId === this.sessionId) return;
    this.sessionId = sessionId;
    this.subscribeToSession();
  }

  subscribeToSession() {
    this.socket.sendMessage({ type: "subscribe", session_id: this.sessionId, webgl: hasWebGL() });
  }

  listSections() {
    return [...this.layout.querySelectorAll("section")];
  }

  // Input

  setInputs(inputs) {
    this.socket.sendCommand({ name: "set_inputs", inputs });
  }

  // `path` is a field of Inputs, or "control_values.KEY".
  setInput(path, value) {
    const [name, key] = path.split(".");
    this.setInputs({ [name]: key ? { [key]: value } : value });
  }

  handleInput(control) {
    const { input, command, setting, values } = control.dataset;
    let value = control.type === "checkbox" ? control.checked : control.value;
    if (control.type === "range") {
      control.isEdited = true; // the server's older values must not overwrite it
      this.editedSliders.add(control);
      fillSlider(control);
      value = values ? JSON.parse(values)[value] : Number(value);
    }
    if (command) {
      this.socket.sendCommand({ name: command, setting, value });
    } else if (input) {
      this.setInput(input, value);
    }
  }

  // Once all commands are answered and the drag has ended, sliders show the server's values again.
  releaseControls() {
    if (!this.socket.isIdle || getDraggedElement()?.type === "range") return;
    for (const slider of this.editedSliders) {
      slider.isEdited = false;
      if (!slider.closest("section")?.pendingUpdate) syncSlider(slider);
    }
    this.editedSliders.clear();
    if (this.needsRerun) this.requestRerun();
  }

  handleClick(target) {
    const button = target.closest("button, [data-set-input]");
    if (!button) return;
    const { command, setting, tab, openRun, setInput } = button.dataset;
    if (command) {
      this.socket.sendCommand({ name: command, setting, ...button.value && { value: button.value } });
    } else if (openRun) {
      this.setTriggerValue("open_run", openRun);
    } else if (setInput) {
      this.setInput(setInput, button.getAttribute("value"));
    } else if (tab) {
      this.setInputs({ tab });
    } else if ("menu" in button.dataset) {
      this.menu.toggle(button);
    } else if ("copy" in button.dataset) {
      button.previousElementSibling.select();
      document.execCommand("copy"); // the Clipboard API is unavailable over plain HTTP
    }
  }

  requestRerun() {
    [this.needsRerun, this.lastRerunTime] = [false, performance.now()];
    this.setTriggerValue("rerun", true);
  }

  // Output

  async applyUpdate({ layout, tab, panels = {}, strokes, erasures, query, rerun, error }) {
    this.showBanner(error);
    if (error && performance.now() - this.lastRerunTime > RERUN_RETRY_INTERVAL_MS) {
      this.requestRerun();
    }
    this.needsRerun ||= rerun;
    if (layout !== undefined) this.setLayout(layout);
    if (layout !== undefined || tab !== undefined) this.showTab(this.tab = tab ?? this.tab);
    if (query) replaceAddress(query);
    this.strokes = strokes ?? this.strokes; // sent on subscribing, and when they are cleared
    this.erasures = erasures ?? this.erasures;
    await this.drawPanels(panels);
    if (strokes || layout !== undefined) paintPads(this);
    this.help.refresh();
  }

  // A panel that is in both layouts keeps its element, and so its zoom and its WebGL context.
  setLayout(html) {
    const enlargedSection = this.enlargedView.section;
    this.enlargedView.close(); // its attributes and its placeholder are not in `html`
    const previous = new Map(this.listSections().map((section) => [section.dataset.key, section]));
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    const staleNodes = [];
    patchLayout(this.layout, template.content, previous, staleNodes);
    previous.forEach(discardPlot);
    for (const { node, parent } of staleNodes) if (node.parentNode === parent) node.remove();
    if (enlargedSection?.isConnected) this.enlargedView.open(enlargedSection);
    if (!this.menu.button?.isConnected) this.menu.close();
  }

  showTab(name) {
    for (const tab of this.root.querySelectorAll("[data-tab]")) {
      tab.setAttribute("aria-selected", tab.dataset.tab === name);
    }
    for (const tabPanel of this.root.querySelectorAll("[data-tab-panel]")) {
      tabPanel.hidden = tabPanel.dataset.tabPanel !== name;
      if (tabPanel.hidden) tabPanel.querySelectorAll("section").forEach(discardPlot);
    }
  }

  async drawPanels(panels) {
    const plotSections = [];
    for (const section of this.listSections()) {
      const { step, output = section.pendingUpdate?.output } = panels[section.dataset.key] ?? {};
      if (step === undefined) continue;
      section.pendingUpdate = { step, output };
      if (!output?.figure) {
        this.drawSection(section);
        continue;
      }
      // The first markup gives the section its size; later markup changes with its figure.
      if (!section.querySelector(".plot").figure) drawMarkup(section, output);
      plotSections.push(section);
    }
    for (const section of plotSections) {
      const { top, bottom } = section.getBoundingClientRect();
      if (bottom > 0 && top < innerHeight - 40) await this.drawSection(section);
      else this.offscreenTimer ??= setTimeout(() => this.drawPending(), OFFSCREEN_DRAW_INTERVAL_MS);
    }
  }

  drawPending() {
    this.offscreenTimer = null;
    for (const section of this.listSections()) this.drawSection(section);
  }

  async drawSection(section) {
    if (section.pendingUpdate?.output?.figure) {
      await this.plotlyPromise;
      await new Promise((resolve) => setTimeout(resolve)); // lets pointer events run between plots
    }
    const { step, output } = section.pendingUpdate ?? {};
    section.pendingUpdate = null;
    if (step === undefined || !section.isConnected || section.closest("[hidden]")) return;
    if (output) drawMarkup(section, output);
    if (output?.figure) await drawFigure(section, output, attachPointing);
    section.dataset.step = step;
  }

  setConnected(isConnected) {
    this.root.dataset.connected = isConnected;
    this.showBanner(isConnected ? "" : "Disconnected. Your run is safe; trying again…");
  }

  showBanner(text = "") {
    if (this.banner.textContent === text) return;
    this.banner.textContent = text;
    this.banner.hidden = !text;
  }

  close() {
    this.socket.close();
    this.enlargedView.close();
    this.abortController.abort();
    clearTimeout(this.offscreenTimer);
    this.listSections().forEach(discardPlot);
    this.root.remove();
  }
}

// Gives `parent` the children of `target`. An element at an unchanged index is not moved, because
// moving it would end a drag within it. Sections are taken out of `sectionsByKey` as they are reused.
function patchLayout(parent, target, sectionsByKey, staleNodes) {
  let current = parent.firstElementChild;
  for (const next of [...target.children]) {
    let node = next;
    if (next.matches("section") && sectionsByKey.has(next.dataset.key)) {
      node = sectionsByKey.get(next.dataset.key);
      sectionsByKey.delete(next.dataset.key);
      node.querySelector("h2")?.replaceWith(next.querySelector("h2"));
    } else if (next.querySelector("section")) {
      node = current?.cloneNode().isEqualNode(next.cloneNode()) ? current : next.cloneNode();
    }
    if (node === current) current = current.nextElementSibling;
    else if (node.isConnected && parent.moveBefore) parent.moveBefore(node, current); // keeps the focus
    else parent.insertBefore(node, current);
    if (!node.matches("section") && node !== next) patchLayout(node, next, sectionsByKey, staleNodes);
  }
  if (!current) return;
  const children = [...parent.children];
  staleNodes.push(...children.slice(children.indexOf(current)).map((node) => ({ node, parent })));
}

// Updates the current history entry. For another run, Streamlit's rerun adds a new entry.
function replaceAddress(query) {
  const getRunId = (search) => new URLSearchParams(search).get("run");
  if (getRunId(query) === getRunId(location.search) && `?${query}` !== location.search) {
    history.replaceState(history.state, "", `?${query}`);
  }
}
