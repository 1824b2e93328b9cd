// The teleoperation page: joins the person's hands, the link to the robot, and what is shown.

import { byId, setTexts } from "../dom.js";
import { Hands } from "./hands.js";
import { Link } from "./link.js";
import { showOptions } from "./panel.js";
import { drawPictures } from "./pictures.js";
import { commandButton, showStatus } from "./status.js";

const VERDICTS = ["keep", "fail", "discard", "redo"];

let layout, status;
let trouble = "offline";

const link = new Link(receive, (reason) => {
  trouble = reason;
  hands.letGo();
  refresh();
});
const hands = new Hands((message) => link.send(message), command, refresh);

for (const button of document.querySelectorAll("[data-command]")) {
  button.onclick = () => command(button.dataset.command);
}
// Left with the focus, a button that was clicked would take the next Enter or Space for itself.
addEventListener("click", ({ pointerType }) => pointerType && document.activeElement.blur());
refresh();

function receive(update) {
  if (update.layout) arrange(update.layout);
  if (update.pictures) drawPictures(update.pictures).then(() => link.send({ type: "drawn" }));
  if (update.status?.state) {
    // A key that went down while the arm was on its way home must not start the episode.
    if (status?.state === "homing") hands.letGo();
    [status, trouble] = [update.status, null];
    if (status.state === "done") link.end();
    refresh();
  }
}

function refresh() {
  const isAway = !hands.isPresent && status?.state !== "done";
  showStatus(trouble ?? (isAway ? "away" : status.state), status, layout);
}

function command(name, details = {}) {
  if (trouble) return;
  if (name === "bank") return useBank((hands.bank + 1) % layout.controls.banks.length);
  // A key that is still down must not start the next episode, or undo a pause.
  if ([...VERDICTS, "run", "swap"].includes(name)) hands.letGo();
  hands.report({ always: true });
  const run = status.state === "running" ? "pause" : "start";
  link.send({ type: name === "run" ? run : name, ...details });
}

function arrange(given) {
  const { banks, choices, speed } = given.controls;
  if (!layout) byId("speed").value = speed;
  layout = given;
  document.title = `${layout.task} · Imitate`;
  const goal = layout.goal && `Success: ${layout.goal}`;
  setTexts({ task: layout.task, description: layout.description, note: layout.note, goal });
  byId("driver").hidden = commandButton("swap").hidden = !layout.hasPolicy;
  commandButton("view").hidden = !layout.hasCameras;
  commandButton("fail").hidden = !layout.isRobot;
  byId("pace").hidden = banks.length === 0;
  showOptions("banks", banks.length > 1 ? banks.map(({ name }) => name) : [], 1, useBank);
  showOptions("choices", choices.map((value) => `action ${value}`), 0, (choice, { repeat }) =>
    command("choose", { choice, repeat }),
  );
  useBank(hands.bank);
}

function useBank(index) {
  const bank = layout.controls.banks[index];
  if (!bank) return;
  hands.use(index, bank.axes);
  commandButton("grip").hidden = !bank.gripper;
  [...byId("banks").children].forEach((tab, place) => (tab.ariaPressed = place === index));
}
