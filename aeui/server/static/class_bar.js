// The class's controls on every page of the app: following, the poll's status, and notices.
// They are outside Streamlit's elements, so neither a rerun nor a page switch reopens the socket.
import {
  ClassClient,
  createElement,
  formatCounts,
  getLessonId,
  getStepName,
  setVoteBars,
} from "./class_client.js";

const FOLLOWING_KEY = "aelab.following"; // in sessionStorage, so that it outlasts a reload
const MOVE_RETRY_MS = 5000; // a request is lost while Streamlit is reconnecting
const PAGES_WITH_CLASS_CONTENT = ["class", "data"];
const MARKUP = `
  <div class="class-toolbar">
    <a data-part="votingLink" title="A page for voting alone.">Vote</a>
    <button data-part="rejoin" title="Go to the lesson and step that your teacher shows.">Rejoin</button>
    <label data-part="follow" title="Move to each lesson and step that your teacher shows.">
      <input type="checkbox" role="switch"> Follow the teacher
    </label>
    <span data-part="followers"></span>
  </div>
  <div class="class-poll" data-part="poll" role="group" aria-label="Class vote">
    <span data-part="status" role="status"></span><span data-part="counts"></span>
    <button data-part="reveal" class="primary"></button>
    <button data-part="endRound">Vote again</button>
  </div>
  <div class="class-notices" data-part="notices"></div>`;

class ClassBar {
  followedPosition = null; // the teacher's, when this tab last moved to it
  requestedPosition = null; // one that is not shown yet
  noticesKey = "[]";

  constructor() {
    this.root = createElement("div", { className: "class-bar", innerHTML: MARKUP });
    const parts = [...this.root.querySelectorAll("[data-part]")];
    this.parts = Object.fromEntries(parts.map((element) => [element.dataset.part, element]));
    this.client = new ClassClient(() => this.renderState());
    this.followSwitch = this.parts.follow.querySelector("input");
    this.followSwitch.checked = sessionStorage.getItem(FOLLOWING_KEY) === "true";
    this.followSwitch.onchange = this.parts.rejoin.onclick = () => {
      sessionStorage.setItem(FOLLOWING_KEY, this.followSwitch.checked);
      this.followedPosition = this.requestedPosition = null;
      this.followSwitch.blur(); // or it would keep the arrow keys from the lesson
      this.renderState();
    };
    this.parts.reveal.onclick = () => this.sendPollCommand(this.poll.counts ? "hide" : "reveal");
    this.parts.endRound.onclick = () => this.sendPollCommand("end_round");
    this.parts.votingLink.href = new URL("../../vote", import.meta.url).href;
    document.addEventListener("visibilitychange", () => this.renderState());
    addEventListener("change", ({ target }) => {
      if (this.page.isTeacher || target.dataset.input !== "control_values.prediction") return;
      this.client.castVote(getLessonId(this.page.position), Number(target.value));
    }, { capture: true });
  }

  get poll() {
    return this.client.findPoll(getLessonId(this.page.position));
  }

  setPage(page, setTriggerValue) {
    [this.page, this.setTriggerValue] = [page, setTriggerValue];
    if (page.position === this.requestedPosition) this.requestedPosition = null;
    if (!this.root.isConnected) document.querySelector("[data-testid=stApp]").append(this.root);
    this.renderState();
  }

  sendPollCommand(type) {
    this.client.sendMessage({ type, poll_id: this.poll.id, round: this.poll.round });
  }

  renderState() {
    const { page, client } = this;
    client.setSubscription({
      position: page.position,
      session_id: page.sessionId,
      is_presenting: page.isPresenting,
      is_following: this.followSwitch.checked,
      is_visible: !page.isTeacher || !document.hidden,
    });
    this.followTeacher();
    this.renderToolbar();
    this.renderPoll();
    this.renderNotices();
  }

  // A student may look elsewhere in between: only a move of the teacher's moves the tab.
  followTeacher() {
    const { teacher } = this.client.state;
    if (this.page.isTeacher || !this.followSwitch.checked || !teacher?.isLeading) return;
    if (teacher.position === this.followedPosition) return;
    this.followedPosition = teacher.position;
    const isShown = teacher.position === this.page.position && !this.requestedPosition;
    this.requestedPosition = isShown ? null : teacher.position;
    this.requestMove();
  }

  requestMove() {
    clearTimeout(this.moveTimer);
    if (!this.requestedPosition) return;
    this.setTriggerValue("request", { position: this.requestedPosition, time: Date.now() });
    this.moveTimer = setTimeout(() => this.requestMove(), MOVE_RETRY_MS);
  }

  renderToolbar() {
    const { parts, page, client: { state } } = this;
    const [isLed, isFollowing] = [state.teacher?.isLeading, this.followSwitch.checked];
    const isElsewhere = isLed && state.teacher.position !== page.position && !this.requestedPosition;
    parts.follow.hidden = page.isTeacher || !(isLed || isFollowing || page.name === "lessons");
    parts.rejoin.hidden = page.isTeacher || !(isFollowing && isElsewhere);
    parts.votingLink.hidden = page.isTeacher;
    parts.followers.hidden = !(page.isTeacher && page.position && state.studentCount);
    parts.followers.textContent = `${state.followerCount} of ${state.studentCount} following`;
  }

  renderPoll() {
    const { parts, page, client, poll } = this;
    setVoteBars(poll?.counts);
    parts.poll.hidden = !poll || getStepName(page.position) !== "vote";
    if (!poll) return;
    const total = `${poll.voteCount} ${poll.voteCount === 1 ? "vote" : "votes"}`;
    const status = page.isTeacher ? client.state.error || total : client.describeVote(poll);
    parts.status.textContent = client.isConnected ? status : "Reconnecting…";
    parts.counts.textContent = formatCounts(poll.counts);
    parts.reveal.textContent = poll.counts ? "Hide" : "Reveal";
    parts.reveal.hidden = !page.isTeacher;
    parts.endRound.hidden = !(page.isTeacher && poll.counts); // so that no unseen vote is discarded
    parts.reveal.disabled = parts.endRound.disabled = !client.isConnected;
  }

  renderNotices() {
    const { notices } = this.client.state;
    if (JSON.stringify(notices) === this.noticesKey) return;
    this.noticesKey = JSON.stringify(notices);
    this.parts.notices.replaceChildren(...notices.map((notice) => {
      const onclick = () => this.client.sendMessage({ type: "dismiss", notice });
      const button = createElement("button", { onclick, ariaLabel: "Dismiss" }, "×");
      return createElement("p", { role: "alert" }, createElement("span", {}, notice), button);
    }));
    if (PAGES_WITH_CLASS_CONTENT.includes(this.page.name)) this.setTriggerValue("rerun", true);
  }
}

export const classBar = new ClassBar();
