// The Lessons page's links, and its keyboard and clicker shortcuts.
const OFFSETS = { PageDown: 1, ArrowRight: 1, ArrowDown: 1, PageUp: -1, ArrowLeft: -1, ArrowUp: -1 };
const HORIZONTAL_KEYS = ["ArrowLeft", "ArrowRight"];
const ARROW_KEY_TARGETS = "input, select, [role=slider], [role=radio], .pointable, .units, .scroll";
const TEXT_FIELDS = "textarea, input:is([type=text], [type=number], :not([type]))";
const OVERLAYS = "[role=dialog], [role=menu], [role=listbox]";
const LEAVE_BUTTON = ".st-key-lesson_leave button";
let isFocusFromPointer = false; // a control keeps its arrow keys, unless it was clicked or dragged
let requestedPosition = null; // one that is not shown yet, so that quick key presses add up
let isTrainingRequested = false; // for requestedPosition
let abortController;

function hasModifier(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}

function isShortcut(event) {
  if (hasModifier(event) || event.target.closest(TEXT_FIELDS)) return false;
  if ([...document.querySelectorAll(OVERLAYS)].some((overlay) => overlay.offsetWidth)) return false;
  if (event.key === "t" || event.key === "T") return true;
  const isPresenting = Boolean(document.querySelector(LEAVE_BUTTON));
  if (event.key === "Escape") return isPresenting;
  if (!(event.key in OFFSETS) || event.shiftKey) return false;
  const isOnControl = event.key.startsWith("Arrow") && event.target.closest(ARROW_KEY_TARGETS);
  if (isOnControl && !(isPresenting && isFocusFromPointer)) return false;
  const main = document.querySelector("[data-testid=stMain]");
  const canScroll = main.scrollHeight > main.clientHeight + 1;
  return isPresenting || !canScroll || HORIZONTAL_KEYS.includes(event.key);
}

// Streamlit calls this again for each position, such as "3/vote".
export default function ({ data: { position, positions, hasClassPoll }, setTriggerValue }) {
  if (requestedPosition === position) [requestedPosition, isTrainingRequested] = [null, false];
  const requestPosition = (target, startsTraining = false) => {
    requestedPosition = target === position ? null : target;
    isTrainingRequested = startsTraining && requestedPosition !== null;
    setTriggerValue("request", { position: target, startsTraining });
  };
  const startTraining = (current) => {
    const target = current.replace(/\w+$/, "train");
    if (isTrainingRequested || !positions.includes(target)) return;
    const button = !requestedPosition && document.querySelector(".transport button.main");
    if (button) button.click();
    else requestPosition(target, true);
  };
  const handleKeyDown = (event) => {
    if (event.key === "Tab") isFocusFromPointer = false;
    if (!isShortcut(event)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    const current = requestedPosition ?? position;
    if (event.key === "Escape") return document.querySelector(LEAVE_BUTTON).click();
    if (!(event.key in OFFSETS)) return startTraining(current);
    const target = positions[positions.indexOf(current) + OFFSETS[event.key]];
    if (target) requestPosition(target);
  };
  const handleClick = (event) => {
    const link = event.target.closest("a");
    if (!link || hasModifier(event) || event.shiftKey) return;
    if (link.dataset.position) {
      event.preventDefault();
      requestPosition(link.dataset.position);
    } else if (link.pathname === location.pathname && !link.hash) {
      // The navigation bar's link to this page opens the index, after Streamlit's own rerun.
      setTimeout(() => requestPosition(positions[0]));
    }
  };
  // A vote, or a challenge met with sliders, reaches only the board's socket. A rerun stores it.
  const handleChange = ({ target }) => {
    const isVote = target.dataset.input === "control_values.prediction";
    const isMet = target.dataset.input && document.querySelector("[data-challenge=met]");
    if ((isVote && !hasClassPoll) || isMet) setTriggerValue("progress", true);
  };
  const handlePointerDown = () => {
    [isFocusFromPointer, requestedPosition, isTrainingRequested] = [true, null, false];
  };
  abortController?.abort();
  abortController = new AbortController();
  const options = { capture: true, signal: abortController.signal };
  addEventListener("keydown", handleKeyDown, options);
  addEventListener("click", handleClick, options);
  addEventListener("change", handleChange, options);
  addEventListener("pointerdown", handlePointerDown, options);
  document.body.dataset.lessonPosition = position; // from which the keys move
  return () => {
    abortController.abort();
    delete document.body.dataset.lessonPosition;
    [requestedPosition, isTrainingRequested] = [null, false];
  };
}
