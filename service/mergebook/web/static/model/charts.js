// The two charts of a model's page.
import { html } from "../core/html.js";

const [WIDTH, HEIGHT] = [540, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [44, WIDTH - 24, 12, HEIGHT - 28];

const compact = (value) => value.toLocaleString("en-US", { notation: "compact" });

/** Evenly spaced whole numbers from `low` to `high`, at most six. */
function ticks(low, high) {
  const step = Math.max(1, Math.ceil((high - low + 1) / 6));
  return Array.from({ length: Math.max(0, Math.floor((high - low) / step) + 1) }, (_, at) => low + at * step);
}

const scale = (low, high, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low);

/** `levels` and `marks` are the `[place, text]` of each label on the left and at the bottom. */
function Frame({ label, levels, marks, children }) {
  const level = ([y, text]) => html`
    <line class="grid" x1=${LEFT} x2=${RIGHT} y1=${y} y2=${y} />
    <text x=${LEFT - 8} y=${y + 4} text-anchor="end">${text}</text>`;
  const mark = ([x, text]) => html`<text x=${x} y=${HEIGHT - 6} text-anchor="middle">${text}</text>`;
  return html`
    <svg class="chart" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label=${label}>
      ${levels.map(level)}${marks.map(mark)}${children}
    </svg>`;
}

/** Bytes per token against vocabulary size, with a dot at the point `chosen`. */
export function Curve({ points, chosen }) {
  const ends = [points[0].vocab_size, points.at(-1).vocab_size];
  const [low, high] = ends.map(Math.log2);
  const values = points.map((point) => point.bytes_per_token);
  const [floor, ceiling] = [Math.floor(Math.min(...values)), Math.floor(Math.max(...values)) + 1];
  const x = (size) => scale(low, high, LEFT, RIGHT)(Math.log2(size));
  const y = scale(floor, ceiling, BOTTOM, TOP);
  const line = points.map((point) => [x(point.vocab_size), y(point.bytes_per_token)]).join(" ");
  const powers = ticks(Math.ceil(low), Math.floor(high)).map((power) => 2 ** power);
  const marks = (powers.length > 1 ? powers : ends).map((size) => [x(size), size % 1024 ? size : `${size / 1024}k`]);
  const levels = ticks(floor, ceiling).map((value) => [y(value), value]);
  return html`
    <${Frame} label="Bytes per token by vocabulary size" levels=${levels} marks=${marks}>
      <polygon class="area" points="${LEFT},${BOTTOM} ${line} ${RIGHT},${BOTTOM}" />
      <polyline class="curve" points=${line} />
      ${chosen && html`<circle r="6" cx=${x(chosen.vocab_size)} cy=${y(chosen.bytes_per_token)} />`}
    <//>`;
}

/** `days` are `[day, value]`, oldest first. */
export function Bars({ label, days }) {
  const most = Math.max(2, ...days.map(([, value]) => value));
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(most)) - 1);
  const ceiling = Math.ceil(most / unit) * unit;
  const [x, y] = [scale(0, days.length, LEFT, RIGHT), scale(0, ceiling, BOTTOM, TOP)];
  const bar = ([day, value], at) => html`
    <rect x=${x(at + 0.12)} width=${x(0.76) - LEFT} y=${y(value)} height=${BOTTOM - y(value)}>
      <title>${day}: ${value.toLocaleString("en-US")}</title>
    </rect>`;
  const levels = [0, ceiling / 2, ceiling].map((value) => [y(value), compact(value)]);
  const newestFirst = ticks(0, days.length - 1).map((back) => days.length - 1 - back);
  const marks = newestFirst.map((at) => [x(at + 0.5), days[at][0].slice(5)]);
  return html`<${Frame} label=${label} levels=${levels} marks=${marks}>${days.map(bar)}<//>`;
}
