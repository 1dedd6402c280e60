// The voting page: the question of the lesson that the teacher shows, and nothing else.
import {
  ClassClient,
  createElement,
  formatCounts,
  getLessonId,
  getStepName,
  OPTION_LETTERS,
  setVoteBars,
} from "./class_client.js";

const [title, question, options, status, counts] = ["title", "question", "options", "status", "counts"]
  .map((id) => document.getElementById(id));
const client = new ClassClient(renderPage);
let renderedPollId = null;
client.setSubscription({ is_voting_page: true });

function renderQuestion(poll) {
  const parts = poll?.text.split("**") ?? [];
  question.replaceChildren(...parts.map((text, i) => (i % 2 ? createElement("em", {}, text) : text)));
  const labels = (poll?.options ?? []).map((text, index) => {
    const onchange = () => client.castVote(getLessonId(poll.position), index);
    const radio = createElement("input", { type: "radio", name: "option", onchange });
    const letter = createElement("b", {}, OPTION_LETTERS[index]);
    return createElement("label", {}, radio, createElement("span", {}, letter, " ", text));
  });
  options.replaceChildren(...labels);
}

function renderPage() {
  const { state, pendingVote, isConnected } = client;
  const poll = state.poll && getStepName(state.poll.position) !== "picture" ? state.poll : null;
  if ((poll?.id ?? null) !== renderedPollId) renderQuestion(poll);
  renderedPollId = poll?.id ?? null;
  const isPending = poll && pendingVote?.lessonId === getLessonId(poll.position);
  const checkedIndex = isPending ? pendingVote.optionIndex : poll?.vote;
  options.querySelectorAll("input").forEach((radio, index) => (radio.checked = index === checkedIndex));
  title.textContent = state.teacher?.title ?? "Autoencoder Lab";
  const text = poll ? client.describeVote(poll) : "Waiting for your teacher's question.";
  status.textContent = isConnected ? text : `Reconnecting… ${isPending ? text : ""}`;
  counts.textContent = formatCounts(poll?.counts);
  setVoteBars(poll?.counts);
}
