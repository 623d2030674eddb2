// A chart of the last minute, with the readings under the pointer, or else the latest.

import { $, make } from "./dom.js";
import { say } from "./language.js";
import { fill } from "./patch.js";

export const SPAN_SECS = 60;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The least round number that is no less than `value`, and whose half is round too. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value * 0.999);
}

/** The stretches of `points` in which `name` has a value. */
function stretches(points, name) {
  const all = [[]];
  for (const point of points) {
    if (point[name] === null) all.push([]);
    else all.at(-1).push(point);
  }
  return all.filter((stretch) => stretch.length > 0);
}

/**
 * Returns the function that draws points in `card`. A point has its `age` in seconds, and a
 * number or null for each of `series`.
 */
export function chart(card, { series, leastTop, reading, tick }) {
  const area = $(".chart", card);
  const [plot, cursor, ticks, times] = ["plot", "cursor", "ticks", "times"].map((name) => make(`div.${name}`));
  area.append(ticks, make("div.frame", plot, cursor), times);
  let points = [];
  let pointedAge = null;

  function read() {
    const distance = (point) => Math.abs(point.age - (pointedAge ?? 0));
    const point = points.toSorted((a, b) => distance(a) - distance(b))[0];
    const one = (name) => make(`div.${name}`, make("b", point?.[name] == null ? "–" : reading(point[name])), make("span.key", say(name)));
    fill($(".readings", card), ...series.map(one));
    cursor.hidden = pointedAge === null || !point;
    cursor.style.right = `${(100 * point?.age) / SPAN_SECS}%`;
  }

  plot.onpointermove = ({ clientX }) => {
    const { right, width } = plot.getBoundingClientRect();
    pointedAge = (SPAN_SECS * (right - clientX)) / width;
    read();
  };
  plot.onpointerleave = () => {
    pointedAge = null;
    read();
  };

  return (latest) => {
    points = latest.filter((point) => point.age <= SPAN_SECS);
    const top = roundUp(Math.max(leastTop, ...points.flatMap((point) => series.map((name) => point[name] ?? 0))));
    const x = (point) => SPAN_SECS - point.age;
    const shapes = (name) =>
      stretches(points, name).flatMap((stretch) => {
        const line = stretch.map((point) => `${x(point)},${100 - (100 * point[name]) / top}`).join(" ");
        return [
          svg("path", { class: `${name} area`, d: `M${x(stretch[0])},100 ${line} V100Z` }),
          // The empty step makes a lone point a dot.
          svg("path", { class: `${name} line`, d: `M${line} h0` }),
        ];
      });
    const frame = { viewBox: `0 0 ${SPAN_SECS} 100`, preserveAspectRatio: "none", "aria-hidden": true };
    plot.replaceChildren(svg("svg", frame, ...series.toReversed().flatMap(shapes)));
    fill(ticks, ...[top, top / 2].map((value) => make("span", tick(value))), make("span", "0"));
    fill(times, ...[SPAN_SECS, SPAN_SECS / 2].map((count) => make("span", say("seconds_ago", { count }))), make("span", say("now")));
    read();
  };
}
