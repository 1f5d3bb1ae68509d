// Bytes per token against vocabulary size, for choosing a size.
import { post } from "./api.js";
import { h, show, svg } from "./dom.js";
import { modelPage, number } from "./format.js";
import { attempt, card, errorBox } from "./widgets.js";

const [WIDTH, HEIGHT] = [540, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [40, WIDTH - 22, 12, HEIGHT - 28];

/** Every `step`th whole number from `low` to `high`, with at most six in all. */
function ticks(low, high) {
  const step = Math.max(1, Math.ceil((high - low + 1) / 6));
  return Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, at) => low + at * step);
}

function plot(points) {
  const [low, high] = [points[0], points.at(-1)].map((point) => Math.log2(point.vocab_size));
  const values = points.map((point) => point.bytes_per_token);
  const [floor, ceiling] = [Math.floor(Math.min(...values)), Math.floor(Math.max(...values)) + 1];
  const x = (size) => LEFT + ((RIGHT - LEFT) * (Math.log2(size) - low)) / (high - low);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - floor)) / (ceiling - floor);
  const places = points.map((point) => [x(point.vocab_size), y(point.bytes_per_token)]);
  const powers = ticks(Math.ceil(low), Math.floor(high)).map((power) => 2 ** power);
  const sizes = powers.length > 1 ? powers : [points[0].vocab_size, points.at(-1).vocab_size];
  const drawing = svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Bytes per token by vocabulary size",
    },
    ticks(floor, ceiling).map((value) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 10, y: y(value) + 4, "text-anchor": "end" }, value),
    ]),
    sizes.map((size) =>
      svg("text", { x: x(size), y: HEIGHT - 6, "text-anchor": "middle" }, size % 1024 ? size : `${size / 1024}k`),
    ),
    svg("polygon", { class: "area", points: `${LEFT},${BOTTOM} ${places.join(" ")} ${RIGHT},${BOTTOM}` }),
    svg("polyline", { class: "curve", points: places.join(" ") }),
  );
  return { drawing, places };
}

export function chart(model, points, mayWrite) {
  const title = "Bytes per token by vocabulary size";
  if (points.length < 2)
    return card(title, h("p.muted", "This chart needs merge counts, which only training here gives."));
  const { drawing, places } = plot(points);
  const marker = drawing.appendChild(svg("circle", { r: 6 }));
  const last = points.length - 1;
  const slider = h("input", { type: "range", max: last, value: last, "aria-label": "Vocabulary size", oninput: mark });
  const [reading, error] = [h("output.small"), errorBox()];
  const shrink = h("button", { hidden: !mayWrite, onclick: () => attempt(error, store) }, "Store this size");

  function mark() {
    const { vocab_size: size, bytes_per_token: value } = points[slider.value];
    marker.setAttribute("transform", `translate(${places[slider.value]})`);
    show(reading, h("b", number(size)), " tokens give ", h("b", value.toFixed(2)), " bytes per token on the corpus");
    slider.ariaValueText = reading.textContent;
    shrink.disabled = slider.valueAsNumber === last;
  }

  async function store() {
    const size = points[slider.value].vocab_size;
    // Under its own name, the smaller model would become the newest version for everyone who uses this one.
    const record = await post(`models/${model.model_id}/shrink`, { vocab_size: size, name: `${model.name}-${size}` });
    location.hash = modelPage(record.model_id);
  }

  mark();
  return card(title, drawing, slider, h("div.row.spread", reading, shrink), error);
}
