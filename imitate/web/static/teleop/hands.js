// Everything that the person is pushing, on any device, and its report to the robot.

import { byId } from "../dom.js";
import { readGamepad } from "./gamepad.js";
import { SLOTS, showAxes, showPushes } from "./panel.js";

const POLL_MS = 10;
const REPEAT_MS = 50; // The robot stops if these reports do.
const SLOW = 0.25;

export class Hands {
  bank = 0;
  #held = new Map(); // Pushes, by the code of the key or the id of the pointer that holds them.
  #pushesByKey = new Map();
  #isShifted = false;
  #isPadLetGo = false;
  #lastReport = { text: "", time: 0 };
  #send;
  #onCommand;
  #onPresence;

  constructor(send, onCommand, onPresence) {
    [this.#send, this.#onCommand, this.#onPresence] = [send, onCommand, onPresence];
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) => {
      this.#isShifted = event.shiftKey;
      this.release(event.code);
    });
    addEventListener("blur", () => this.#attend(false));
    addEventListener("focus", () => this.#attend(true));
    addEventListener("pointerdown", () => this.#attend(true), { capture: true });
    document.addEventListener("visibilitychange", () => this.#attend(hasAttention()));
    this.isPresent = hasAttention();
    setInterval(() => this.report(), POLL_MS);
  }

  use(bank, axes) {
    [this.bank, this.#pushesByKey] = [bank, showAxes(axes, this)];
    this.letGo();
  }

  hold(holder, pushes) {
    this.#held.set(holder, pushes);
    this.report();
  }

  move(holder, pushes) {
    if (this.#held.has(holder)) this.#held.set(holder, pushes);
  }

  release(holder) {
    this.#held.delete(holder);
    this.report();
  }

  /** A key or a stick that stays down after this must be pushed again to count. */
  letGo() {
    this.#held.clear();
    [this.#isShifted, this.#isPadLetGo] = [false, true];
    this.report();
  }

  report({ always = false } = {}) {
    if (!this.isPresent) return;
    const pad = readGamepad();
    byId("gamepad").hidden = !pad;
    this.#isPadLetGo &&= Boolean(pad?.pushes.some(Boolean));
    const all = [...this.#held.values(), pad && !this.#isPadLetGo ? pad.pushes : {}];
    const pushes = Array.from({ length: SLOTS }, (_, slot) =>
      Math.max(-1, Math.min(1, all.reduce((sum, one) => sum + (one[slot] ?? 0), 0))),
    );
    const speed = byId("speed").valueAsNumber * (this.#isShifted || pad?.isSlow ? SLOW : 1);
    const message = { type: "input", bank: this.bank, pushes: pushes.map((push) => push * speed) };
    const [text, time] = [JSON.stringify(message), performance.now()];
    if (text !== this.#lastReport.text) showPushes(pushes);
    if (always || text !== this.#lastReport.text || time - this.#lastReport.time >= REPEAT_MS) {
      this.#send(message);
      this.#lastReport = { text, time };
    }
    pad?.commands.forEach(this.#onCommand);
  }

  #press(event) {
    // Shortcuts are the browser's, and macOS sends no keyup for a key that is let go under ⌘.
    if (event.ctrlKey || event.metaKey || event.altKey) return this.letGo();
    if (event.target.matches("button, summary") && ["Enter", "Space"].includes(event.code)) return;
    this.#attend(true);
    this.#isShifted = event.shiftKey;
    const pushes = this.#pushesByKey.get(event.code);
    const button = document.querySelector(`[data-key~="${CSS.escape(event.code)}"]:not([hidden])`);
    if (pushes || button) event.preventDefault();
    if (pushes && !event.repeat) this.hold(event.code, pushes);
    if (!button || (event.repeat && button.parentElement.id !== "choices")) return;
    button.onclick(event);
  }

  #attend(isPresent) {
    if (isPresent === this.isPresent) return;
    this.isPresent = isPresent;
    this.letGo();
    if (!isPresent) {
      this.#send({ type: "away" });
      showPushes([]);
    }
    this.#onPresence();
  }
}

const hasAttention = () => document.hasFocus() && !document.hidden;
