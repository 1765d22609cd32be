// Elements and axes. All text goes in as text nodes, so none of it can become markup.
"use strict";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Maps the range of `values`, widened to round numbers, onto pixels.
function scale(values, from, to) {
  let [low, high] = values.reduce(([a, b], value) => [Math.min(a, value), Math.max(b, value)], [Infinity, -Infinity]);
  if (!(high - low > 1e-9 * Math.max(1, Math.abs(high)))) [low, high] = [low - 1, high + 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= 6);
  [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  const count = Math.min(12, Math.round((high - low) / step) + 1) || 0;
  const place = (value) => from + ((value - low) / (high - low)) * (to - from) || from;
  return Object.assign(place, { from, to, ticks: Array.from({ length: count }, (_, n) => +(low + n * step).toPrecision(6)) });
}

function axes(x, y, left, bottom) {
  // Wide numbers leave room for only every second or third, at about 8 pixels a character.
  const widest = Math.max(...x.ticks.map((tick) => String(tick).length));
  const every = Math.ceil((8 * widest * (x.ticks.length - 1)) / Math.abs(x.to - x.from)) || 1;
  return [
    ...x.ticks.flatMap((tick, n) => [
      svg("line", { class: "rule", x1: x(tick), x2: x(tick), y1: y.from, y2: y.to }),
      svg("text", { x: x(tick), y: bottom, "text-anchor": "middle" }, n % every ? "" : tick),
    ]),
    ...y.ticks.flatMap((tick) => [
      svg("line", { class: "rule", x1: x.from, x2: x.to, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
  ];
}
