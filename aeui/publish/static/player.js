// Takes the place of a lesson's ViewSession and of its WebSocket: it answers a board from recordings.
import { loadPlotly } from "./chunks.js";
import { findNearestIndex, findValueIndex, Recording } from "./recording.js";

const PLAYBACK_MS = 8000; // for a whole run
const VOTE_PATH = "control_values.prediction";
const KEY_DIRECTIONS = { ArrowRight: 1, ArrowUp: 1, PageUp: 1, ArrowLeft: -1, ArrowDown: -1, PageDown: -1 };
const NOT_RECORDED_MESSAGE = "That choice is not part of this recording.";
let keyDirection = 0; // of the key that moves a slider; 0 for a pointer

addEventListener("keydown", ({ key }) => (keyDirection = KEY_DIRECTIONS[key] ?? 0), true);
for (const type of ["keyup", "pointerdown"]) addEventListener(type, () => (keyDirection = 0), true);

// What the student has chosen in one lesson. It outlives the boards of the lesson's steps.
export class LessonState {
  constructor(lessonId) {
    Object.assign(this, { lessonId, variantIndex: 0, frameIndex: 0, values: {}, pointer: null, isPlaying: false });
    this.recording = new Recording(`${lessonId}/0`);
  }

  get frame() {
    return this.recording.frames[this.frameIndex];
  }

  get isAtEnd() {
    return this.frameIndex > 0 && this.frameIndex === this.recording.frames.length - 1;
  }

  // As in the app, another value plays at once if the last one was started.
  async selectVariant(variantIndex) {
    const recording = new Recording(`${this.lessonId}/${variantIndex}`);
    const isPlaying = this.frameIndex > 0;
    await recording.loadFrames(isPlaying);
    Object.assign(this, { recording, variantIndex, isPlaying, frameIndex: Number(isPlaying) });
    Object.assign(this, { values: {}, pointer: null });
  }

  async applyCommand({ name, value, inputs, direction }) {
    await this.recording.loadFrames(["play", "step", "select_step"].includes(name));
    const { frames } = this.recording;
    switch (name) {
      case "select_variant":
        return this.selectVariant(value);
      case "play":
        [this.isPlaying, this.frameIndex] = [true, this.isAtEnd ? 1 : this.frameIndex + 1];
        return;
      case "next_frame":
        if (this.isPlaying && !this.isAtEnd) this.frameIndex += 1;
        return;
      case "pause":
        return this.seekFrame(this.frameIndex);
      case "step":
        return this.seekFrame(Math.min(this.frameIndex + 1, frames.length - 1));
      case "reset":
        return this.seekFrame(0);
      case "select_step":
        return this.seekFrame(findNearestIndex(frames.map(getStep), value, direction));
      case "pick_example":
        return this.setValue("item", value);
      case "redraw_sample": {
        const count = findInput(frames[0], "sample_index")?.axes[0].values.length ?? 1;
        return this.setValue("sample_index", (Number(this.values.sample_index ?? 0) + 1) % count);
      }
      case "clear_input":
        this.values = {};
        return;
      case "set_inputs":
        return this.setInputs(inputs, direction);
      case "refresh":
        return;
      default:
        throw new Error(NOT_RECORDED_MESSAGE);
    }
  }

  seekFrame(frameIndex) {
    Object.assign(this, { frameIndex, isPlaying: false });
  }

  setInputs({ pointer, pin: _pin, unit: _unit, selection: _selection, control_values = {}, ...fields }, direction) {
    if (pointer !== undefined) this.pointer = pointer?.run ? null : pointer;
    for (const [key, value] of Object.entries(control_values)) fields[`control_values.${key}`] = value;
    for (const [path, value] of Object.entries(fields)) {
      if (path === VOTE_PATH) this.vote = Number(value);
      else this.setValue(path, value, direction);
    }
  }

  // Inputs are recorded at both ends of the timeline, so from between them it moves to the end.
  setValue(path, value, direction) {
    const { frames } = this.recording;
    const frameIndex = findInput(this.frame, path) ? this.frameIndex : frames.length - 1;
    const { axes = [] } = findInput(frames[frameIndex], path) ?? {};
    const axis = axes.find((each) => each.path === path);
    const index = axis ? findValueIndex(axis, value, direction) : -1;
    if (index < 0) throw new Error(NOT_RECORDED_MESSAGE);
    const kept = Object.entries(this.values).filter(([key]) => axes.some((each) => each.path === key));
    this.values = { ...Object.fromEntries(kept), [path]: axis.values[index] };
    this.seekFrame(frameIndex);
  }

  // Returns the text reference of each panel's output, by key.
  async loadPanels() {
    const { frame, recording, values, pointer } = this;
    const input = findInput(frame, Object.keys(values)[0]);
    const states = [frame, input && await recording.loadState(input, values)];
    if (pointer && frame.pointer && !this.isPlaying) states.push(await recording.loadState(frame.pointer, pointer));
    return Object.assign({}, ...states.flatMap((state) => [state?.panels, state?.votes[this.vote]]));
  }
}

// The interface of SocketClient. `source` has the LessonState, the step's name and a listener.
export class RecordingTransport {
  constructor({ state, stepName, onUpdate }, board) {
    Object.assign(this, { state, stepName, onUpdate, board, queue: [], sentTexts: new Map() });
  }

  get isIdle() {
    return !this.isBusy;
  }

  sendMessage() { // the board subscribes
    this.sendCommand({ name: "refresh" });
  }

  holdFrames() {
    return () => {};
  }

  sendCommand(command) {
    this.queue.push({ ...command, direction: keyDirection });
    if (!this.isBusy) this.processQueue();
  }

  // Commands that arrive while a frame is drawn are all applied before the next is drawn.
  async processQueue() {
    this.isBusy = true;
    while (this.queue.length && !this.isClosed) {
      let error;
      for (const command of this.queue.splice(0)) {
        await this.state.applyCommand(command).catch(({ message }) => (error = message));
      }
      if (this.state.isAtEnd) this.state.isPlaying = false;
      const update = await this.createUpdate().catch(({ message }) => void (error = message));
      if (this.isClosed) return;
      await this.board.applyUpdate({ ...update, error }).catch(reportError);
      this.onUpdate();
    }
    this.isBusy = false;
    this.board.releaseControls();
    if (this.state.isPlaying && !this.isClosed) {
      this.timer ??= setTimeout(() => {
        this.timer = null;
        this.sendCommand({ name: "next_frame" });
      }, PLAYBACK_MS / this.state.recording.frames.length);
    }
  }

  // Returns a message like the server's, with the outputs that have changed.
  async createUpdate() {
    const { frame, recording } = this.state;
    const layout = recording.getText(frame.layouts[this.stepName]);
    const references = Object.entries(await this.state.loadPanels());
    const texts = references.map(([key, reference]) => [key, recording.getText(reference)]);
    if (frame.steps.length) texts.push(["transport", JSON.stringify(renderTransport(this.state))]);
    const visibleTexts = texts.filter(([key]) => layout.includes(`data-key="${key}"`));
    if (visibleTexts.some(([, text]) => text.includes('"figure":{'))) await loadPlotly();
    const update = { panels: {} };
    if (layout !== this.layout) {
      update.layout = this.layout = layout;
      this.sentTexts.clear();
    }
    for (const [key, text] of visibleTexts) {
      const step = frame.steps[key.split(":")[1] ?? 0] ?? 0;
      update.panels[key] = text === this.sentTexts.get(key) ? { step } : { step, output: JSON.parse(text) };
      this.sentTexts.set(key, text);
    }
    return update;
  }

  close() {
    this.isClosed = true;
    clearTimeout(this.timer);
  }
}

function getStep(frame) {
  return Math.max(...frame.steps);
}

function findInput(frame, path) {
  return frame.inputs.find(({ axes }) => axes.some((axis) => axis.path === path));
}

function renderTransport({ frame, frameIndex, isPlaying, isAtEnd }) {
  const { stepCount, stepsPerEpoch, messages } = frame;
  const command = isPlaying ? "pause" : "play";
  const label = isPlaying ? "Pause" : isAtEnd ? "Replay" : frameIndex ? "Resume" : "Train";
  const text = `epoch ${(getStep(frame) / stepsPerEpoch).toFixed(1)} of ${Math.round(stepCount / stepsPerEpoch)}`;
  const html = `<div class="transport">
    <button class="main ${command}" data-command="${command}" title="Play or pause the recording.">${label}</button>
    <button data-command="step" title="Go to the next recorded step." ${isAtEnd ? "disabled" : ""}>Step</button>
    <button data-command="reset" title="Go back to the start." ${frameIndex ? "" : "disabled"}>Reset</button>
    <span class="recording-badge">Recording</span>
    <div class="timeline"><span>${text}</span><input type="range" min="0" max="${stepCount}"
      value="${getStep(frame)}" data-command="select_step" aria-label="Timeline" aria-valuetext="${text}"></div>
    </div>${messages}`;
  return { html, controls: "", note: "" };
}
