// A gamepad in the W3C's standard mapping.

const DEAD_ZONE = 0.15;
const SLOW_BUTTON = 6;
const COMMANDS = {
  0: "grip", 1: "discard", 2: "redo", 3: "keep", 7: "bank", 8: "swap", 9: "run", 11: "view",
};

let wasPressed = [];

/** What the first gamepad asks for, with each command only once a press. Null if there is none. */
export function readGamepad() {
  const pad = navigator.getGamepads().find((found) => found?.mapping === "standard");
  if (!pad) return null;
  const pressed = pad.buttons.map((button) => button.pressed);
  const commands = Object.keys(COMMANDS).filter((index) => pressed[index] && !wasPressed[index]);
  wasPressed = pressed;

  const stick = (index) => {
    const value = pad.axes[index];
    return (Math.sign(value) * Math.max(0, Math.abs(value) - DEAD_ZONE)) / (1 - DEAD_ZONE);
  };
  const pair = (less, more) => pressed[more] - pressed[less];
  return {
    pushes: [stick(0), -stick(1), -stick(3), pair(13, 12), pair(14, 15), stick(2), pair(4, 5)],
    isSlow: pressed[SLOW_BUTTON],
    commands: commands.map((index) => COMMANDS[index]),
  };
}
