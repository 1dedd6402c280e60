// The published site's one page: it shows the index or a lesson's step, at the app's link parameters.
import { Board } from "../../server/static/board.js";
import { applyTheme } from "../../server/static/panel.js";
import { loadChunk } from "./chunks.js";
import { LessonState, RecordingTransport } from "./player.js";

const INDEX_POSITION = "0/picture";
const LINK_BY_KEY = { ArrowLeft: "a[rel=prev]", ArrowRight: "a[rel=next]" };
const ARROW_KEY_TARGETS = "input, select, .pointable, .scroll, .st-key-lesson_formulas, [role=menu], .enlarged";
const main = document.querySelector("main");
const positions = main.dataset.positions.split(" ");
const siteTitle = document.title;
const lessonStates = new Map(); // by lesson ID
let board = null;

// An unknown step selects the lesson's first, and an unknown lesson the index.
function parsePosition() {
  const query = new URLSearchParams(location.search);
  const candidates = positions.filter((each) => each.startsWith(`${query.get("lesson")?.toLowerCase()}/`));
  return candidates.find((each) => each.endsWith(`/${query.get("step")}`)) ?? candidates[0] ?? INDEX_POSITION;
}

async function showPosition() {
  const position = parsePosition();
  const [lessonId, stepName] = position.split("/");
  let chunk;
  try {
    chunk = await loadChunk(position === INDEX_POSITION ? "index" : `${lessonId}/lesson`);
  } catch ({ message }) {
    const alert = Object.assign(document.createElement("p"), { role: "alert", textContent: message });
    chunk = { page: alert.outerHTML };
  }
  if (position !== parsePosition()) return; // a later navigation has overtaken this one
  board?.close();
  board = null;
  document.title = chunk.title ?? siteTitle;
  main.innerHTML = chunk.page ?? chunk.pages[stepName];
  if (chunk.pages) mountBoard(lessonId, stepName);
}

function mountBoard(lessonId, stepName) {
  if (!lessonStates.has(lessonId)) lessonStates.set(lessonId, new LessonState(lessonId));
  const state = lessonStates.get(lessonId);
  const onUpdate = () => {
    for (const fieldset of main.querySelectorAll("aside fieldset")) {
      const findRadio = (index) => fieldset.querySelector(`[value="${index}"]`);
      (findRadio(state.variantIndex) ?? findRadio(0)).checked = true;
    }
  };
  // The transport loads Plotly before it sends a figure.
  board = new Board(main.querySelector(".board-slot"), { state, stepName, onUpdate }, null, RecordingTransport);
  board.setSession(lessonId, () => {});
}

main.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-position]");
  if (!link || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  history.pushState(null, "", link.href);
  event.preventDefault();
  showPosition();
});
main.addEventListener("change", ({ target }) => {
  if (target.closest("aside")) board.socket.sendCommand({ name: "select_variant", value: Number(target.value) });
});
addEventListener("keydown", (event) => {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (hasModifier || !(event.key in LINK_BY_KEY) || event.target.closest(ARROW_KEY_TARGETS)) return;
  main.querySelector(LINK_BY_KEY[event.key])?.click();
});
addEventListener("popstate", showPosition);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => applyTheme(main));
showPosition();
