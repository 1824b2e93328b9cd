// The current step, which the scrubber, the cameras and the plots all follow.

import { byId, setTexts } from "../dom.js";
import { arrangeCameras } from "./camera.js";
import { COLOURS } from "./lines.js";

const UNKNOWN_RATE = 10;
const NARROWEST_SPAN = 8;
const LONGEST_TICK = 0.25;
const NOTHING = { rows: 0, turns: [], times: null };

export class Player {
  #outline = NOTHING;
  #cameras = [];
  #plots = [];
  #position = 0;
  #span = { start: 0, stop: 0 };
  #isStretched = false;
  #request = null;
  #colours = new Map();

  constructor(rate) {
    this.rate = rate;
    byId("scrubber").oninput = ({ target }) => this.seek(target.valueAsNumber);
    byId("play").onclick = () => this.#play(this.#request === null);
    byId("zoom-in").onclick = () => this.#zoom(0.5);
    byId("zoom-out").onclick = () => this.#zoom(2);
    byId("scales").onclick = () => {
      byId("scales").ariaPressed = this.#isStretched = !this.#isStretched;
      this.#show();
    };
  }

  get step() {
    return Math.floor(this.#position);
  }

  get #last() {
    return Math.max(0, this.#outline.rows - 1);
  }

  /** Begins an episode, or none. If the last was playing, this one plays. */
  load(outline = NOTHING, cameras = [], plots = []) {
    [this.#outline, this.#cameras, this.#plots] = [outline, cameras, plots];
    [this.#position, this.#span] = [0, { start: 0, stop: this.#last }];
    arrangeCameras(cameras);
    byId("plots").replaceChildren(...plots.map((plot) => plot.element));
    byId("scrubber").max = this.#last;
    this.#drawTurns();
    this.#show();
  }

  seek(step) {
    this.#play(false);
    this.#position = Math.max(0, Math.min(step, this.#last));
    this.#show();
  }

  #play(isPlaying) {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    setTexts({ "play-label": isPlaying ? "Pause" : "Play" });
    if (!isPlaying) return;
    if (this.step === this.#last) this.#position = 0;
    let before;
    const tick = (now) => {
      const seconds = Math.min((now - (before ?? now)) / 1000, LONGEST_TICK);
      before = now;
      this.#request = requestAnimationFrame(tick);
      // Waiting for the pictures keeps the plots from running ahead of them.
      if (!this.#cameras.every((camera) => camera.isReady)) return;
      const shown = this.step;
      this.#position = Math.min(this.#position + seconds * this.#pace(), this.#last);
      if (this.step !== shown || shown === 0) this.#show();
      if (this.step === this.#last) this.#play(false);
    };
    this.#request = requestAnimationFrame(tick);
  }

  /** Steps a second. */
  #pace() {
    const { times } = this.#outline;
    const measured = times?.at(-1) > 0 ? (times.length - 1) / times.at(-1) : UNKNOWN_RATE;
    return (this.rate ?? measured) * byId("speed").value;
  }

  #zoom(factor) {
    const width = Math.ceil((this.#span.stop - this.#span.start) * factor);
    this.#centre(Math.min(Math.max(width, NARROWEST_SPAN), this.#last));
    this.#show();
  }

  #centre(width) {
    const start = Math.max(0, Math.min(this.step - Math.floor(width / 2), this.#last - width));
    this.#span = { start, stop: start + width };
  }

  #show() {
    const [{ step }, { start, stop }, { times, turns }] = [this, this.#span, this.#outline];
    if (step < start || step > stop) this.#centre(stop - start);
    for (const camera of this.#cameras) camera.show(step);
    for (const plot of this.#plots) plot.show({ step, span: this.#span, isStretched: this.#isStretched });
    const seconds = times?.[step] ?? (this.rate && step / this.rate);
    const [actor] = turns.find(([, first, end]) => first <= step && step < end) ?? [];
    byId("scrubber").value = step;
    byId("zoom-out").disabled = stop - start === this.#last;
    setTexts({
      step: `${step.toLocaleString()} / ${this.#last.toLocaleString()}`,
      moment: [seconds !== null && `${seconds.toFixed(2)} s`, actor].filter(Boolean).join(" · "),
    });
  }

  #drawTurns() {
    const [canvas, { turns }] = [byId("turns"), this.#outline];
    const [context, scale] = [canvas.getContext("2d"), 1000 / Math.max(1, this.#last)];
    canvas.width = 1000;
    for (const [actor, start, stop] of turns) {
      if (!this.#colours.has(actor)) this.#colours.set(actor, COLOURS[this.#colours.size % COLOURS.length]);
      context.fillStyle = this.#colours.get(actor);
      context.fillRect(start * scale, 0, Math.max(1, (stop - start) * scale), 1);
    }
  }
}
