// One camera of one episode. Frames come in strips, of which the latest few are kept.

import { byId, element } from "../dom.js";
import { ask, showError } from "./api.js";

const STRIPS_KEPT = 16;
const STRIPS_AHEAD = 2;

/** Puts cameras on the page, in a grid that has their shape. */
export function arrangeCameras(cameras) {
  const columns = Math.max(1, Math.floor(Math.sqrt(cameras.length)));
  const rows = Math.ceil(cameras.length / columns);
  const tallest = Math.max(...cameras.map(({ outline }) => outline.height / outline.width));
  byId("cameras").style.setProperty("--columns", columns);
  byId("cameras").style.aspectRatio = columns / (rows * tallest);
  byId("cameras").replaceChildren(...cameras.map((camera) => camera.element));
}

export class Camera {
  #strips = new Map();
  #isLoading = false;
  #step = 0;

  /** `outline` has the rows, width, height and strip length. `signal` ends the camera's work. */
  constructor(name, outline, address, signal) {
    Object.assign(this, { outline, address, signal });
    this.canvas = element("canvas", { width: outline.width, height: outline.height });
    this.element = element("figure", {}, this.canvas, element("figcaption", {}, name));
    signal.addEventListener("abort", () => this.#strips.forEach((strip) => strip?.close()));
  }

  /** Whether the frame that was last asked for has come, or never will. */
  get isReady() {
    return this.outline.rows === 0 || this.#strips.has(this.#stripNumber);
  }

  get #stripNumber() {
    return Math.floor(this.#step / this.outline.strip);
  }

  show(step) {
    const { rows, width, height, strip: length } = this.outline;
    if (rows === 0 || this.signal.aborted) return;
    this.#step = Math.min(step, rows - 1);
    const [strip, context] = [this.#strips.get(this.#stripNumber), this.canvas.getContext("2d")];
    if (strip) {
      context.drawImage(strip, 0, (this.#step % length) * height, width, height, 0, 0, width, height);
    } else if (this.isReady) {
      context.clearRect(0, 0, width, height);
    }
    this.element.ariaBusy = !this.isReady;
    this.#loadNext();
  }

  // One request at a time, so that dragging the scrubber leaves no queue behind it.
  async #loadNext() {
    const wanted = Array.from({ length: 1 + STRIPS_AHEAD }, (_, ahead) => this.#stripNumber + ahead);
    const number = wanted.find((n) => !this.#strips.has(n) && n * this.outline.strip < this.outline.rows);
    if (this.#isLoading || number === undefined) return;
    this.#isLoading = true;
    const strip = await ask(`${this.address}/${number}`, { signal: this.signal })
      .then(async (response) => createImageBitmap(await response.blob()))
      .catch(showError);
    this.#strips.set(number, strip);
    if (this.#strips.size > STRIPS_KEPT) {
      const oldest = [...this.#strips.keys()].find((n) => !wanted.includes(n));
      this.#strips.get(oldest)?.close();
      this.#strips.delete(oldest);
    }
    this.#isLoading = false;
    this.show(this.#step);
  }
}
