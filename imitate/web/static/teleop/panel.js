// The key map on screen, which is also what a mouse or a finger drives with.

import { byId, element } from "../dom.js";

/** For each slot, the keys that push it down and up. They go by place, whatever the layout. */
const SLOT_KEYS = [
  [["KeyA", "ArrowLeft"], ["KeyD", "ArrowRight"]],
  [["KeyS", "ArrowDown"], ["KeyW", "ArrowUp"]],
  [["KeyQ"], ["KeyE"]],
  [["KeyK"], ["KeyI"]],
  [["KeyJ"], ["KeyL"]],
  [["KeyU"], ["KeyO"]],
  [["KeyN"], ["KeyM"]],
];
export const SLOTS = SLOT_KEYS.length;
const STICK_SLOTS = [[0, 1], [5, 2]];
const CHOICE_ARROWS = { 2: "←→", 3: "←↓→", 4: "←↓→↑" }; // In Gymnasium's usual order.
const ARROW_CODES = { "←": "ArrowLeft", "↓": "ArrowDown", "→": "ArrowRight", "↑": "ArrowUp" };

const keycap = (code) => element("kbd", {}, code.replace(/^(Key|Digit)/, ""));

/** Shows one bank's axes. `hands` is told of each pointer's pushes. Returns each key's pushes. */
export function showAxes(axes, hands) {
  const pushesByKey = new Map();
  const buttons = axes.flatMap((axis) =>
    [axis.less, axis.more].map((word, side) => {
      const [codes, pushes] = [SLOT_KEYS[axis.slot][side], { [axis.slot]: side ? 1 : -1 }];
      const label = word.length > 1 ? word : `${axis.name} ${word}`;
      const button = element("button", {}, keycap(codes[0]), label);
      Object.assign(button.dataset, { slot: axis.slot, sign: pushes[axis.slot] });
      for (const code of codes) pushesByKey.set(code, pushes);
      whileTouched(button, hands, () => pushes);
      return button;
    }),
  );
  byId("axes").replaceChildren(...buttons);

  const bySlot = (slot) => axes.find((axis) => axis.slot === slot);
  const pairs = STICK_SLOTS.map((slots) => slots.map(bySlot)).filter((pair) => pair.some(Boolean));
  byId("sticks").replaceChildren(...pairs.map((pair) => stick(...pair, hands)));
  return pushesByKey;
}

/** Lights the buttons and moves the knobs, whichever device is pushing. */
export function showPushes(pushes) {
  for (const button of byId("axes").children) {
    button.ariaPressed = pushes[button.dataset.slot] * button.dataset.sign > 0;
  }
  for (const knob of document.querySelectorAll(".knob")) {
    const [right, up] = [pushes[knob.dataset.across] ?? 0, pushes[knob.dataset.along] ?? 0];
    knob.style.translate = `${right * 100}% ${up * -100}%`;
  }
}

/** Fills the element `id` with a button for each label, on the digit keys from `firstDigit`. */
export function showOptions(id, labels, firstDigit, onPick) {
  const arrows = id === "choices" ? CHOICE_ARROWS[labels.length] : undefined;
  const buttons = labels.map((label, index) => {
    const button = element("button", { onclick: (event) => onPick(index, event) }, label);
    const codes = index + firstDigit < 10 ? [`Digit${index + firstDigit}`] : [];
    button.prepend(...codes.map(keycap));
    if (arrows) button.prepend(keycap(arrows[index]));
    button.dataset.key = [...codes, ARROW_CODES[arrows?.[index]] ?? ""].join(" ");
    return button;
  });
  byId(id).replaceChildren(...buttons);
}

function stick(across, along, hands) {
  const knob = element("div", { className: "knob" });
  Object.assign(knob.dataset, { across: across?.slot, along: along?.slot });
  const more = (axis) => (axis?.more === "+" ? axis.name.slice(-6) : axis?.more);
  const sides = { left: across?.less, right: more(across), bottom: along?.less, top: more(along) };
  const labels = Object.entries(sides).map(([className, words = ""]) =>
    element("span", { className }, words.replace(" turn", "")),
  );
  const base = element("div", { className: "stick" }, ...labels, knob);
  whileTouched(base, hands, ({ clientX, clientY }) => {
    const { x, y, width } = base.getBoundingClientRect();
    const [right, up] = [(2 * (clientX - x)) / width - 1, 1 - (2 * (clientY - y)) / width];
    return { ...(across && { [across.slot]: right }), ...(along && { [along.slot]: up }) };
  });
  return base;
}

function whileTouched(target, hands, pushesAt) {
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    hands.hold(event.pointerId, pushesAt(event));
  };
  target.onpointermove = (event) => hands.move(event.pointerId, pushesAt(event));
  target.oncontextmenu = (event) => event.preventDefault(); // A long touch would open it.
  target.onpointerup = target.onpointercancel = (event) => hands.release(event.pointerId);
}
