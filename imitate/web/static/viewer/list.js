// The list of episodes. Only the rows in sight exist, so its length costs nothing.

import { byId, element, setTexts } from "../dom.js";

const ROW_HEIGHT = 32;
const FILTERS = [
  ["All", () => true],
  ["Unmarked", ({ mark }) => !mark],
  ["Good", ({ mark }) => mark === "good"],
  ["Bad", ({ mark }) => mark === "bad"],
  ["Successes", ({ success }) => success === true],
  ["Failures", ({ success }) => success === false],
  ["Partial", ({ partial }) => partial],
];
const ORDERS = [
  ["As recorded", () => 0],
  ["Shortest first", (a, b) => a.steps - b.steps],
  ["Longest first", (a, b) => b.steps - a.steps],
];

export class EpisodeList {
  #listed = [];
  #current;

  constructor({ episodes, masks }, choose) {
    this.episodes = episodes;
    this.choose = choose;
    this.filters = [...FILTERS];
    for (const [name, ids] of Object.entries(masks)) {
      const members = new Set(ids);
      this.filters.push([`Mask: ${name}`, ({ id }) => members.has(id)]);
    }
    byId("filter").append(...this.filters.map(([name]) => new Option(name)));
    byId("order").append(...ORDERS.map(([name]) => new Option(name)));
    for (const id of ["search", "filter", "order"]) byId(id).oninput = () => this.#arrange();
    byId("list").onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(byId("list"));
    this.#arrange();
  }

  select(episode) {
    this.#current = episode;
    const [list, top] = [byId("list"), this.#listed.indexOf(episode) * ROW_HEIGHT];
    const least = top + ROW_HEIGHT - list.clientHeight;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, least));
    this.draw();
  }

  move(rows) {
    const next = this.#listed[Math.max(0, this.#listed.indexOf(this.#current) + rows)];
    if (next && next !== this.#current) this.choose(next);
  }

  draw() {
    const { scrollTop, clientHeight } = byId("list");
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const inSight = this.#listed.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
    byId("rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
    byId("rows").replaceChildren(...inSight.map((episode) => this.#row(episode)));
  }

  // Marking does not call this, so that a row does not vanish from under the user.
  #arrange() {
    const [, passes] = this.filters[byId("filter").selectedIndex];
    const [, compare] = ORDERS[byId("order").selectedIndex];
    const text = byId("search").value.trim().toLowerCase();
    const matches = (episode) => passes(episode) && episode.id.toLowerCase().includes(text);
    this.#listed = this.episodes.filter(matches).sort(compare);
    const { length } = this.#listed;
    byId("rows").style.height = `${length * ROW_HEIGHT}px`;
    byId("list").scrollTop = 0;
    setTexts({ listed: length < this.episodes.length ? `${length.toLocaleString()} match` : "" });
    this.draw();
  }

  #row(episode) {
    const { id, steps, success, partial, mark } = episode;
    const [sign, outcome] = partial
      ? ["◐", "partial"]
      : ({ true: ["✓", "success"], false: ["✗", "failure"] }[success] ?? ["", ""]);
    const ariaSelected = episode === this.#current;
    return element(
      "div",
      { role: "option", ariaSelected, title: id, onclick: () => this.choose(episode) },
      element("span", { className: outcome, title: outcome }, sign),
      element("span", { className: "id" }, element("bdi", {}, id)),
      element("span", { className: `mark ${mark ?? ""}` }, mark ?? ""),
      element("span", { className: "muted" }, steps.toLocaleString()),
    );
  }
}
