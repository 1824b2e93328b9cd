// The live cameras.

import { byId, element } from "../dom.js";

let drawing = Promise.resolve();

/** Draws a frame once those before it are drawn. */
export function drawPictures(pictures) {
  const decoded = Promise.all(pictures.map(decode));
  drawing = drawing.then(async () => draw(pictures, await decoded)).catch(reportError);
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
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false }).drawImage(bitmaps[index], 0, 0);
    bitmaps[index].close();
  });
}
