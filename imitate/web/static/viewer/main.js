// The dataset viewer: joins the list of episodes, the player, marks and keys.

import { byId, setTexts } from "../dom.js";
import { ask, showError } from "./api.js";
import { Camera } from "./camera.js";
import { EpisodeList } from "./list.js";
import { Player } from "./player.js";
import { Plot } from "./plot.js";

const dataset = await ask("dataset").then(
  (response) => response.json(),
  (error) => {
    showError(error);
    throw error;
  },
);
const { episodes } = dataset;
episodes.forEach((episode, position) => Object.assign(episode, { position }));
const list = new EpisodeList(dataset, choose);
const player = new Player(dataset.rate);
let current;
let [visit, isOpening, saving] = [new AbortController(), false, Promise.resolve()];

const KEYS = {
  ArrowUp: () => list.move(-1),
  ArrowDown: () => list.move(1),
  ArrowLeft: (stride) => player.seek(player.step - stride),
  ArrowRight: (stride) => player.seek(player.step + stride),
  Home: () => player.seek(0),
  End: () => player.seek(Infinity),
};
for (const button of document.querySelectorAll("[data-key]")) {
  for (const key of button.dataset.key) KEYS[key] = (_, repeat) => repeat || button.click();
}
addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey, shiftKey, repeat } = event;
  const action = KEYS[key.length === 1 ? key.toLowerCase() : key];
  const isTyping = target.id === "search" && key !== "ArrowDown";
  if (!action || ctrlKey || metaKey || altKey || isTyping) return;
  event.preventDefault();
  if (target.id === "search") target.blur();
  action(shiftKey ? 10 : 1, repeat);
});
for (const mark of ["good", "bad"]) byId(mark).onclick = () => toggleMark(current, mark);

document.title = `${dataset.name} · Imitate`;
const rate = dataset.rate && `${Number(dataset.rate.toPrecision(4))} Hz`;
setTexts({
  name: dataset.name,
  about: joined(dataset.format, dataset.task, rate, !dataset.hasActions && "no actions"),
  "episode-count": episodes.length.toLocaleString(),
  "step-count": episodes.reduce((sum, { steps }) => sum + steps, 0).toLocaleString(),
});
showMarks();
if (episodes.length) choose(episodes[location.hash.slice(1)] ?? episodes[0]);

function choose(episode) {
  current = episode;
  list.select(episode);
  setTexts({ episode: episode.id, facts: "", error: "" });
  showMarks();
  visit.abort();
  if (!isOpening) open(episode);
}

// One episode opens at a time, so that holding an arrow key leaves no queue behind it.
async function open(episode) {
  isOpening = byId("stage").ariaBusy = true;
  const address = `episodes/${episode.position}`;
  const outline = await ask(address).then((response) => response.json(), (error) => error);
  if (episode !== current) return open(current);
  isOpening = byId("stage").ariaBusy = false;
  history.replaceState(null, "", `#${episode.position}`);
  if (outline instanceof Error) {
    showError(outline);
    return player.load();
  }
  const { signal } = (visit = new AbortController());
  const cameras = outline.cameras.map(
    (camera, index) => new Camera(dataset.cameras[index], camera, `${address}/cameras/${index}`, signal),
  );
  const shared = { signal, pageSize: dataset.lines, seek: (step) => player.seek(step) };
  const plots = outline.signals.map(
    (plotted, index) => new Plot(plotted, { address: `${address}/signals/${index}`, ...shared }),
  );
  player.load(outline, cameras, plots);
  episode.success ??= outline.success;
  const outcome = { true: "success", false: "failure" }[episode.success];
  const steps = `${episode.steps.toLocaleString()} steps`;
  setTexts({ facts: joined(steps, outcome, episode.partial && "partial", outline.stopReason) });
  list.draw();
}

/** Marks are saved in the order they were made, and show only once they are on disk. */
function toggleMark(episode, pressed) {
  const save = async () => {
    const mark = episode.mark === pressed ? null : pressed;
    await ask(`episodes/${episode.position}/marks/${mark ?? "none"}`, { method: "POST", referrerPolicy: "same-origin" });
    episode.mark = mark;
    showMarks();
    list.draw();
  };
  saving = saving.then(save).catch(({ message }) => showError(new Error(`The mark is not saved: ${message}`)));
}

function showMarks() {
  const counts = { good: 0, bad: 0 };
  for (const { mark } of episodes) if (mark) counts[mark]++;
  for (const [mark, count] of Object.entries(counts)) {
    setTexts({ [`${mark}-count`]: count.toLocaleString() });
    byId(mark).ariaPressed = current?.mark === mark;
  }
  byId("progress").value = (counts.good + counts.bad) / Math.max(1, episodes.length);
}

function joined(...parts) {
  return parts.filter(Boolean).join(" · ");
}
