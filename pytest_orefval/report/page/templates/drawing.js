// Elements and plots. All text goes in as text nodes, so none of it can become markup.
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
  return [
    ...x.ticks.flatMap((tick) => [
      svg("line", { class: "rule", x1: x(tick), x2: x(tick), y1: y.from, y2: y.to }),
      svg("text", { x: x(tick), y: bottom, "text-anchor": "middle" }, tick),
    ]),
    ...y.ticks.flatMap((tick) => [
      svg("line", { class: "rule", x1: x.from, x2: x.to, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
  ];
}

function figure(caption, width, height, parts) {
  const drawing = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption });
  for (const part of parts) drawing.append(part);
  return html("figure", {}, drawing, html("figcaption", {}, caption));
}

// A's dose across and B's up. A side that sets none is drawn in a band beside the axis.
function dosePlot(caption, rows, field, choose) {
  const values = [0, ...rows.flatMap((row) => row.dose[field]).filter((value) => value !== null)];
  const [x, y] = [scale(values, 80, 270), scale(values, 180, 10)];
  const none = { x: 52, y: 200 };
  const spots = new Map();
  for (const row of rows) {
    const [a, b] = row.dose[field];
    const way = a === null || b === null ? "" : b > a ? "up" : b < a ? "down" : "";
    const [cx, cy] = [a === null ? none.x : x(a), b === null ? none.y : y(b)];
    // Records within a few pixels share a point, so that thousands of them are quick to draw.
    const key = `${Math.round(cx / 4)} ${Math.round(cy / 4)} ${way}`;
    if (!spots.has(key)) spots.set(key, { cx, cy, way, rows: [] });
    spots.get(key).rows.push(row);
  }
  const points = [...spots.values()].map(({ cx, cy, way, rows: here }) => {
    const others = here.length > 1 ? ` (and ${here.length - 1} more)` : "";
    const r = Math.min(9, 4 + Math.log2(here.length) / 2);
    const point = svg("circle", { class: `point ${way}`, cx, cy, r }, svg("title", {}, here[0].dose.commands + others));
    point.addEventListener("click", () => choose(here));
    return point;
  });
  const bands = [
    svg("rect", { class: "band", x: none.x - 10, y: y.to, width: 20, height: none.y + 10 - y.to }),
    svg("rect", { class: "band", x: none.x - 10, y: none.y - 10, width: x.to - none.x + 10, height: 20 }),
    svg("text", { x: none.x, y: 224, "text-anchor": "middle" }, "none"),
    svg("text", { x: 38, y: none.y + 4, "text-anchor": "end" }, "none"),
  ];
  return figure(caption, 284, 242, [
    ...(field === "rate" ? bands : []),
    ...axes(x, y, 38, 224),
    svg("line", { class: "diagonal", x1: x.from, y1: y.from, x2: x.to, y2: y.to }),
    svg("text", { x: (x.from + x.to) / 2, y: 239 }, "A"),
    svg("text", { x: 0, y: (y.from + y.to) / 2 }, "B"),
    ...points,
  ]);
}

const CURVE_COLOURS = ["#1659b5", "#c25e00", "#7a3fb0", "#0a7d78", "#b3261e", "#555"];
const MINUTES_A_STEP = 5;

function forecastPlot(sides) {
  const curves = sides.map((side) => new Map(Object.entries(side.curves)));
  const names = [...new Set(curves.flatMap((each) => [...each.keys()]))].sort();
  const all = curves.flatMap((each) => [...each.values()]);
  const values = all.flat().filter((value) => value !== null);
  if (!values.length) return "";
  const x = scale([0, ...all.map((curve) => (curve.length - 1) * MINUTES_A_STEP)], 46, 490);
  const y = scale(values, 200, 10);
  const parts = axes(x, y, 40, 216);
  names.forEach((name, number) => {
    const stroke = CURVE_COLOURS[number % CURVE_COLOURS.length];
    curves.forEach((side, which) => {
      const points = side.get(name)?.flatMap((value, n) => (value === null ? [] : [x(n * MINUTES_A_STEP), y(value)]));
      const title = svg("title", {}, `${name} in ${"AB"[which]}`);
      if (points) parts.push(svg("polyline", { class: `curve ${"ab"[which]}`, stroke, points: points.join(" ") }, title));
    });
    const top = 16 + 16 * number;
    parts.push(svg("rect", { x: 504, y: top - 6, width: 12, height: 4, fill: stroke }), svg("text", { x: 520, y: top }, name));
  });
  const what = names.join() === "iob" ? "Insulin on board (U)" : "Glucose forecasts (mg/dL)";
  const lacking = curves.map((side, which) => (side.size ? "" : ` ${"AB"[which]} has none.`)).join("");
  return figure(`${what} against minutes. A is the wide, pale line, and B the thin one.${lacking}`, 580, 222, parts);
}
