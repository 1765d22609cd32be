// The plots of changed doses.

const PLOTS = { rate: ["Temp basal", "U/h", "no temp"], units: ["Microbolus", "U"] };

// Each way has a shape as well as a colour.
const WAYS = {
  up: ["more insulin", "0,-1.3 1.2,0.9 -1.2,0.9"],
  down: ["less insulin", "0,1.3 1.2,-0.9 -1.2,-0.9"],
  even: ["the same insulin", "-0.9,-0.9 0.9,-0.9 0.9,0.9 -0.9,0.9"],
  unknown: ["direction unknown", "0,-1.3 1.3,0 0,1.3 -1.3,0"],
};

function pointLabel(field, rows) {
  const [name, unit, unset] = PLOTS[field];
  const [a, b] = rows[0].dose[field].map((value) => (value === null ? unset : `${value} ${unit}`));
  const count = rows.length > 1 ? `${rows.length} records near` : "1 record at";
  return `${name}, ${WAYS[rows[0].dose.way][0]}: ${count} A ${a}, B ${b}`;
}

// A plot is one stop for the Tab key, however many points it has. The arrow keys go through them.
function makeChoosable(points, choose) {
  points.forEach(({ key, element }, n) => {
    const targets = { ArrowRight: n + 1, ArrowDown: n + 1, ArrowLeft: n - 1, ArrowUp: n - 1, Home: 0, End: -1 };
    element.tabIndex = n ? -1 : 0;
    element.addEventListener("click", () => choose(key));
    element.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key in targets) {
        const next = points.at(targets[event.key] % points.length).element;
        for (const point of points) point.element.tabIndex = point.element === next ? 0 : -1;
        next.focus();
      } else if (["Enter", " "].includes(event.key)) choose(key);
      else return;
      event.preventDefault();
    });
  });
}

const LEAST_PIXELS_APART = 10;

// No point may cover another. One that would joins it if they go the same way, and otherwise moves aside.
function spotFor(spot, placed) {
  const covers = (other) => Math.hypot(other.cx - spot.cx, other.cy - spot.cy) < LEAST_PIXELS_APART;
  const [cx, cy] = [spot.cx, spot.cy];
  for (let step = 1; placed.some(covers); step++) {
    const alike = placed.find((other) => covers(other) && other.way === spot.way);
    if (alike) return alike;
    [spot.cx, spot.cy] = [cx + (5 + step / 2) * Math.cos(step), cy + (5 + step / 2) * Math.sin(step)];
  }
  placed.push(spot);
  return spot;
}

// A's dose across and B's up. A side that sets no temp basal is drawn in a band beside the axis.
function dosePlot(field, rows, choose) {
  const [name, unit, unset] = PLOTS[field];
  const values = [0, ...rows.flatMap((row) => row.dose[field]).filter((value) => value !== null)];
  const [x, y] = [scale(values, 112, 270), scale(values, 180, 12)];
  const band = { x: 72, y: 200 };
  const [spots, placed] = [new Map(), []];
  for (const row of rows) {
    const [a, b] = row.dose[field];
    const [cx, cy] = [a === null ? band.x : x(a), b === null ? band.y : y(b)];
    // Records within a few pixels share a point, so that thousands of them are quick to draw.
    const key = [field, Math.round(cx / 4), Math.round(cy / 4), row.dose.way].join("-");
    if (!spots.has(key)) spots.set(key, spotFor({ key, cx, cy, way: row.dose.way, rows: [] }, placed));
    spots.get(key).rows.push(row);
  }
  const points = placed.map(({ key, cx, cy, way, rows: here }) => {
    const label = pointLabel(field, here);
    const transform = `translate(${cx} ${cy}) scale(${Math.min(6.5, 4.5 + Math.log2(here.length) / 2)})`;
    const shape = { class: `point ${way}`, role: "button", points: WAYS[way][1], transform };
    return { key, label, rows: here, element: svg("polygon", shape, svg("title", {}, label)) };
  });
  makeChoosable(points, choose);
  const bands = [
    svg("rect", { class: "band", x: band.x - 10, y: y.to, width: 20, height: band.y + 10 - y.to }),
    svg("rect", { class: "band", x: band.x - 10, y: band.y - 10, width: x.to - band.x + 10, height: 20 }),
    svg("text", { x: band.x, y: 224, "text-anchor": "middle" }, unset),
    svg("text", { x: 58, y: band.y + 4, "text-anchor": "end" }, unset),
  ];
  const ground = svg(
    "g",
    { "aria-hidden": true },
    ...(unset ? bands : []),
    ...axes(x, y, unset ? 58 : 102, unset ? 224 : 198),
    svg("line", { class: "diagonal", x1: x.from, y1: y.from, x2: x.to, y2: y.to }),
    svg("text", { x: (x.from + x.to) / 2, y: unset ? 240 : 214 }, "A"),
    svg("text", { x: unset ? 8 : 52, y: (y.from + y.to) / 2 }, "B"),
  );
  const size = { width: 284, height: 244, viewBox: "0 0 284 244" };
  const described = { role: "group", "aria-label": `${name}. The arrow keys go through its points.` };
  const drawing = svg("svg", { ...size, ...described }, ground, ...points.map((point) => point.element));
  const caption = html("figcaption", {}, `${name} (${unit}). B's is higher above the line.`);
  return { points, element: html("figure", {}, drawing, caption) };
}
