// One signal's plot, with each component's value at the current step.

import { element } from "../dom.js";
import { ask, showError } from "./api.js";
import { COLOURS, digits, drawLine, extent } from "./lines.js";

/** The page of each signal and the line shown alone, which last from one episode to the next. */
const choices = new Map();

export class Plot {
  #lines = [];
  #readings = [];
  #isInSight = false;
  #asked;
  #drawn;
  #view;

  /** `outline` has the name, role, rows, size and component names. `seek` takes a step. */
  constructor(outline, { address, signal, pageSize, seek }) {
    Object.assign(this, { outline, address, signal, pageSize });
    const key = `${outline.role}/${outline.name}`;
    this.choice = choices.get(key) ?? { page: 0, alone: null };
    choices.set(key, this.choice);

    this.canvas = element("canvas");
    this.cursor = element("div", { className: "cursor" });
    this.scale = element("div", { className: "scale" });
    this.legend = element("div", { className: "legend" });
    const chart = element("div", { className: "chart" }, this.canvas, this.scale, this.cursor);
    chart.onpointerdown = chart.onpointermove = ({ buttons, clientX, pointerId }) => {
      if (buttons !== 1) return;
      chart.setPointerCapture(pointerId);
      const [{ left, width }, { start, stop }] = [chart.getBoundingClientRect(), this.#view.span];
      seek(start + Math.round(((clientX - left) / width) * (stop - start)));
    };
    const role = element("span", { className: "muted", hidden: outline.name.startsWith(outline.role) }, outline.role);
    const title = element("h3", {}, element("span", {}, outline.name), role, ...this.#pager());
    this.element = element("article", { className: "card" }, title, chart, this.legend);

    const sight = new IntersectionObserver((changes) => {
      this.#isInSight = changes.at(-1).isIntersecting;
      this.show(this.#view);
    });
    const size = new ResizeObserver(() => this.#redraw());
    for (const observer of [sight, size]) {
      observer.observe(chart);
      signal.addEventListener("abort", () => observer.disconnect());
    }
  }

  /** `view` has the step, the span of steps in sight, and whether lines are stretched. */
  show(view) {
    this.#view = view;
    if (!this.#isInSight) return;
    if (this.#asked !== this.choice.page) this.#load().catch(showError);
    const { step, span, isStretched } = view;
    const look = JSON.stringify([span, isStretched]);
    if (look !== this.#drawn) this.#draw(span, isStretched);
    this.#drawn = look;
    this.cursor.style.left = `${(100 * (step - span.start)) / Math.max(1, span.stop - span.start)}%`;
    this.#readings.forEach((reading, line) => (reading.value = digits(this.#lines[line][step])));
  }

  #redraw() {
    this.#drawn = null;
    this.show(this.#view);
  }

  #pager() {
    const { size } = this.outline;
    if (size <= this.pageSize) return [];
    const pages = Array.from({ length: Math.ceil(size / this.pageSize) }, (_, page) => {
      const [first, stop] = [page * this.pageSize, Math.min((page + 1) * this.pageSize, size)];
      return new Option(`${first}–${stop - 1} of ${size}`);
    });
    const pager = element("select", { ariaLabel: "Components" }, ...pages);
    pager.selectedIndex = this.choice.page;
    pager.oninput = () => {
      Object.assign(this.choice, { page: pager.selectedIndex, alone: null });
      this.show(this.#view);
    };
    return [pager];
  }

  async #load() {
    const [page, { rows, names, size }] = [this.choice.page, this.outline];
    this.#asked = page;
    const response = await ask(`${this.address}/${page}`, { signal: this.signal });
    const Numbers = response.headers.get("Number-Type") === "float32" ? Float32Array : Float64Array;
    const numbers = new Numbers(await response.arrayBuffer());
    if (page !== this.#asked) return;
    this.#lines = Array.from({ length: numbers.length / rows }, (_, line) =>
      numbers.subarray(line * rows, (line + 1) * rows),
    );
    this.#readings = this.#lines.map(() => element("output", { ariaLive: "off" }));
    const entries = this.#readings.map((reading, line) => {
      const component = page * this.pageSize + line;
      const name = names?.[component] ?? (size > 1 ? `[${component}]` : "value");
      const entry = element("button", { title: name }, element("span", {}, name), reading);
      entry.style.setProperty("--colour", COLOURS[line]);
      entry.onclick = () => {
        this.choice.alone = this.choice.alone === line ? null : line;
        this.#redraw();
      };
      return entry;
    });
    this.legend.style.setProperty("--letters", Math.max(...entries.map(({ title }) => title.length)));
    this.legend.replaceChildren(...entries);
    this.#redraw();
  }

  #draw(span, isStretched) {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const shown = [...this.#lines.keys()].filter((line) => (this.choice.alone ?? line) === line);
    const extents = shown.map((line) => extent(this.#lines[line], span));
    const [low, high] = [Math.min(...extents.map((e) => e[0])), Math.max(...extents.map((e) => e[1]))];
    shown.forEach((line, place) =>
      drawLine(canvas, this.#lines[line], COLOURS[line], span, isStretched ? extents[place] : [low, high]),
    );
    const hasScale = low < high && !(isStretched && shown.length > 1);
    const ends = hasScale ? [high, low] : [];
    this.scale.replaceChildren(...ends.map((end) => element("span", {}, digits(end))));
    [...this.legend.children].forEach((entry, line) => entry.classList.toggle("off", !shown.includes(line)));
  }
}
