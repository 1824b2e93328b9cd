// The figures, the badges, and the line that says what to do next.

import { byId, element, setTexts } from "../dom.js";

const WORDS = {
  offline: ["Not connected", "Trying to reach the robot, which holds still meanwhile."],
  taken: ["In use", "Another tab is driving. Close it to drive from this one."],
  away: ["Holding still", "Click here to drive."],
  homing: ["Going home", "Stand clear: the arm goes home, and then waits for the scene."],
  ready: ["Ready", "Recording starts with your first move."],
  running: ["Recording", ""],
  paused: ["Paused", "Nothing is lost. Move or press Resume to go on."],
  unsure: ["Needs help", "The policy is unsure here. Take over, or press Resume to let it try."],
  overtime: ["Time is up", "Take over, keep or discard, or press Resume to let the policy go on."],
  ended: ["Episode over", "Keep it, discard it, or redo it from the same start."],
  done: ["Finished", "The terminal says what was saved. You can close this tab."],
};
const UNREACHABLE = ["offline", "taken", "homing", "done"];

export const commandButton = (name) => document.querySelector(`[data-command="${name}"]`);

/** `state` is the robot's own, unless the page has a better reason why nothing moves. */
export function showStatus(state, status, layout) {
  document.body.dataset.state = state;
  setTexts({ state: WORDS[state][0], prompt: promptFor(state, status, layout) });
  for (const button of document.querySelectorAll("[data-command]")) {
    button.disabled = !isPossible(button.dataset.command, state, status);
  }
  if (!status) return;

  if (status.notice && !byId("notice").textContent) byId("observations").open = true;
  const isPolicy = status.driver === "policy";
  const waitsForKeys = layout.controls.choices.length > 0 && !isPolicy;
  setTexts({
    kept: `${status.kept} / ${layout.episodes}`,
    discarded: status.discarded,
    steps: status.steps,
    reward: status.reward === null ? "–" : Number(status.reward.toPrecision(4)),
    rate: status.rate && !waitsForKeys ? `${status.rate.toFixed(1)} Hz` : "–",
    late: status.late,
    dropped: status.dropped,
    run: { ready: "Start", running: "Pause" }[status.state] ?? "Resume",
    swap: isPolicy ? "Take over" : "Hand back",
    driver: isPolicy ? "The policy drives" : "You drive",
    grip: status.is_closed ? "Open gripper" : "Close gripper",
    view: `View: ${status.view ?? "scene"}`,
    notice: status.notice,
  });
  byId("progress").value = status.kept / layout.episodes;
  byId("driver").dataset.driver = status.driver;
  byId("success").hidden = !status.success;
  commandButton("keep").classList.toggle("good", Boolean(status.success));
  for (const id of ["late", "dropped"]) byId(id).classList.toggle("warning", status[id] > 0);
  byId("readings").replaceChildren(
    ...status.readings.flatMap(([name, values]) => [
      element("dt", {}, name),
      element("dd", {}, values),
    ]),
  );
}

function promptFor(state, status, layout) {
  if (state === "ready" && layout.isRobot) {
    return `Set the scene, stand clear, and ${layout.hasPolicy ? "press Start" : "move"}.`;
  }
  if (state === "ready" && layout.hasPolicy) return "Press Start. Move at any time to take over.";
  if (state === "running" && layout.isRobot) return "Press Keep once the task is done.";
  if (state === "running" && status.success) return "That is a success. Press Keep to save it.";
  return WORDS[state][1];
}

function isPossible(command, state, status) {
  if (UNREACHABLE.includes(state)) return false;
  if (["keep", "fail", "redo"].includes(command)) return status.steps > 0;
  return status.state !== "ended" || ["discard", "finish", "view"].includes(command);
}
