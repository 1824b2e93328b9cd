// The live cameras.

import { byId, element } from "../dom.js";

let drawing = Promise.resolve();
let newest;

/** Draws a frame after those before it, unless a newer one has arrived by then. */
export function drawPictures(pictures) {
  newest = pictures;
  const drawIfNewest = async () => {
    if (pictures === newest) draw(pictures, await Promise.all(pictures.map(decode)));
  };
  drawing = drawing.then(drawIfNewest).catch(reportError);
  return drawing;
}

function decode({ jpeg }) {
  const text = atob(jpeg);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return createImageBitmap(new Blob([bytes]));
}

function draw(pictures, bitmaps) {
  const shown = byId("pictures");
  if (shown.children.length !== pictures.length) {
    shown.style.setProperty("--others", Math.max(1, pictures.length - 1));
    shown.replaceChildren(
      ...pictures.map(({ name }) =>
        element("figure", {}, element("canvas"), element("figcaption", {}, name)),
      ),
    );
  }
  shown.querySelectorAll("canvas").forEach((canvas, index) => {
    const { width, height } = bitmaps[index];
    if (canvas.width !== width) canvas.width = width;
    if (canvas.height !== height) canvas.height = height;
    canvas.getContext("2d", { alpha: false }).drawImage(bitmaps[index], 0, 0);
    bitmaps[index].close();
  });
}
