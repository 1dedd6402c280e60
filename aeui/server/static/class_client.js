// The class WebSocket. It reconnects by itself, and repeats a vote until the server has stored it.
const HEARTBEAT_TIMEOUT_MS = 25000; // the server sends its state at least every ten seconds
const RECONNECT_DELAY_MS = 1000;
const POLICY_VIOLATION = 1008; // the close code for a browser that has been signed out
export const OPTION_LETTERS = "ABCD";

export function getLessonId(position) {
  return position.split("/")[0];
}

export function getStepName(position) {
  return position.split("/")[1];
}

export class ClassClient {
  state = { teacher: null, poll: null, notices: [], error: "" };
  isConnected = false;
  pendingVote = null; // {lessonId, optionIndex, round}; `round` is unknown before the first state
  subscription = {};

  constructor(onChange) {
    this.onChange = onChange;
    addEventListener("offline", () => this.scheduleReconnect());
    this.openSocket();
  }

  openSocket() {
    this.socket = new WebSocket(new URL("../class", import.meta.url).href.replace(/^http/, "ws"));
    this.resetHeartbeatTimeout();
    this.socket.onopen = () => this.sendMessage({ type: "subscribe", ...this.subscription });
    this.socket.onclose = ({ code }) => {
      if (code === POLICY_VIOLATION) location.reload();
      else this.scheduleReconnect();
    };
    this.socket.onmessage = ({ data }) => {
      [this.state, this.isConnected] = [JSON.parse(data), true];
      this.resetHeartbeatTimeout();
      this.flushVote();
      this.onChange();
    };
  }

  setSubscription(subscription) {
    if (JSON.stringify(subscription) === JSON.stringify(this.subscription)) return;
    this.subscription = subscription;
    this.sendMessage({ type: "subscribe", ...subscription });
  }

  findPoll(lessonId) {
    const { poll } = this.state;
    return poll && getLessonId(poll.position) === lessonId ? poll : null;
  }

  castVote(lessonId, optionIndex) {
    this.pendingVote = { lessonId, optionIndex, round: this.findPoll(lessonId)?.round };
    this.flushVote();
    this.onChange();
  }

  flushVote() {
    const vote = this.pendingVote;
    const poll = vote && this.isConnected && this.findPoll(vote.lessonId);
    if (!poll) return;
    vote.round ??= poll.round;
    if (vote.round === poll.round && vote.socket !== this.socket) {
      vote.socket = this.socket;
      const fields = { poll_id: poll.id, round: vote.round, option_index: vote.optionIndex };
      this.sendMessage({ type: "vote", ...fields });
    }
    if (vote.round !== poll.round || vote.optionIndex === poll.vote) this.pendingVote = null;
  }

  describeVote(poll) {
    if (this.state.error) return `Your vote is not counted. ${this.state.error}`;
    if (this.pendingVote?.lessonId === getLessonId(poll.position)) return "Sending your vote…";
    if (poll.vote === null) return "You have not voted yet.";
    return `Your vote for ${OPTION_LETTERS[poll.vote]} is counted.`;
  }

  sendMessage(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  resetHeartbeatTimeout() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.scheduleReconnect(), HEARTBEAT_TIMEOUT_MS);
  }

  scheduleReconnect() {
    this.socket.onopen = this.socket.onclose = this.socket.onmessage = null;
    this.socket.close();
    this.isConnected = false;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.openSocket(), RECONNECT_DELAY_MS * (1 + Math.random()));
    this.onChange();
  }
}

// The bars are drawn by shared.css from these properties, so they outlast a redraw of the options.
export function setVoteBars(counts) {
  const { style } = document.documentElement;
  const total = counts?.reduce((sum, count) => sum + count) || 1;
  document.documentElement.toggleAttribute("data-votes-revealed", Boolean(counts));
  [...OPTION_LETTERS].forEach((_, index) => {
    const count = counts?.[index] ?? 0;
    const percentage = Math.round((100 * count) / total);
    style.setProperty(`--vote-share-${index}`, `${percentage}%`);
    style.setProperty(`--vote-label-${index}`, `"${percentage}%"`);
  });
}

export function formatCounts(counts) {
  return counts?.map((count, index) => `${OPTION_LETTERS[index]}: ${count}`).join(" · ") ?? "";
}

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}
