// Drawing series of numbers on a canvas, in time that grows with the steps in sight and no faster.

export const COLOURS = ["#5b9dff", "#ff9f5a", "#3ecf8e", "#ff6b9d", "#b794ff", "#f0d95c", "#52d5e5", "#b8c2d2"];
const GAP_COLOUR = "#ff6b6b55";
const PADDING = 5;

/** The least and greatest finite values within a span of steps. */
export function extent(values, { start, stop }) {
  let [low, high] = [Infinity, -Infinity];
  for (let step = start; step <= stop && step < values.length; step++) {
    const value = values[step];
    if (!Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** Each pixel column shows its extremes, so that no spike is lost. NaN and infinity show red. */
export function drawLine(canvas, values, colour, { start, stop }, [low, high]) {
  const [context, { width, height }] = [canvas.getContext("2d"), canvas];
  const padding = PADDING * devicePixelRatio;
  const across = width / Math.max(1, stop - start);
  const y = (value) =>
    high > low ? padding + ((high - value) / (high - low)) * (height - 2 * padding) : height / 2;
  const stride = Math.max(1, Math.floor(1 / across));
  const end = Math.min(stop + 1, values.length);
  Object.assign(context, { strokeStyle: colour, fillStyle: GAP_COLOUR, lineJoin: "round", lineCap: "round" });
  // Thick lines are far slower to fill where they fold over each other.
  context.lineWidth = stride > 1 ? 1 : 1.5 * devicePixelRatio;
  context.beginPath();
  let isBroken = true;
  for (let first = start; first < end; first += stride) {
    let [least, most, hasGap] = [Infinity, -Infinity, false];
    for (let step = first; step < Math.min(first + stride, end); step++) {
      const value = values[step];
      if (!Number.isFinite(value)) hasGap = true;
      else {
        if (value < least) least = value;
        if (value > most) most = value;
      }
    }
    const x = (first - start) * across;
    if (hasGap) context.fillRect(x - across / 2, 0, Math.max(2, across), height);
    if (least <= most) {
      if (isBroken) context.moveTo(x, y(least));
      context.lineTo(x, y(least));
      context.lineTo(x + 0.01, y(most));
    }
    isBroken = least > most;
  }
  context.stroke();
}

/** A number in about four significant digits, and a whole one in full. */
export function digits(value) {
  if (value === undefined) return "–";
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const size = Math.abs(value);
  if (size < 1e-3 || size >= 1e6) return value.toExponential(1);
  return value.toFixed(size < 10 ? 3 : size < 100 ? 2 : 1);
}
