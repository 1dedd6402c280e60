// One variant of a lesson, as recording.py wrote it.
import { loadChunk } from "./chunks.js";

export class Recording {
  constructor(name) {
    this.name = name;
    this.pieces = {};
    this.frames = [];
    this.loadedChunks = new Set();
  }

  async loadPart(name) {
    const chunk = await loadChunk(name);
    if (!this.loadedChunks.has(name)) {
      this.loadedChunks.add(name);
      Object.assign(this.pieces, chunk.pieces);
      this.frames.push(...chunk.frames ?? []);
    }
    return chunk;
  }

  // Without `includesRun`, only step 0 is certain to be loaded.
  async loadFrames(includesRun) {
    const { isComplete } = await this.loadPart(`${this.name}-start`);
    if (includesRun && !isComplete) await this.loadPart(`${this.name}-run`);
  }

  getText(reference) {
    return reference.map((id) => this.pieces[id]).join("");
  }

  // Returns the state of a recorded input at `values`, by path, or undefined if there is none.
  async loadState({ chunk, axes }, values) {
    let stateIndex = 0;
    for (const axis of axes) {
      const index = findValueIndex(axis, values[axis.path] ?? axis.sliderValue);
      if (index < 0) return undefined;
      stateIndex = stateIndex * axis.values.length + index;
    }
    return (await this.loadPart(chunk)).states[stateIndex];
  }
}

// A slider selects the nearest recorded value. Any other input needs its own.
export function findValueIndex({ values, sliderValue }, value, direction = 0) {
  return sliderValue === null ? values.indexOf(String(value)) : findNearestIndex(values, value, direction);
}

// With a `direction` of 1 or -1, values on that side are preferred: an arrow key's step can be
// smaller than the distance between recorded values.
export function findNearestIndex(values, value, direction = 0) {
  const offsets = values.map((each) => each - value);
  const isAhead = (offset) => offset * direction > -1e-9;
  const hasValueAhead = offsets.some(isAhead);
  const distances = offsets.map((offset) => (hasValueAhead && !isAhead(offset) ? Infinity : Math.abs(offset)));
  return distances.indexOf(Math.min(...distances));
}
