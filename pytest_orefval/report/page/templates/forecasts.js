// The plot of one record's forecasts.

const CURVE_COLOURS = ["#1659b5", "#c25e00", "#7a3fb0", "#4f7a00", "#b3261e", "#555", "#0a7d78", "#c2378f"];
const USUAL_CURVES = ["IOB", "COB", "ZT", "UAM", "aCOB", "iob"];
const MINUTES_A_STEP = 5;

const curveNames = (sides) => [...new Set(sides.flatMap((side) => Object.keys(side.curves)))].sort();

// A name has one colour on the whole page, and oref's names have the same ones on every page.
function curveColours(sides) {
  const names = [...new Set([...USUAL_CURVES, ...curveNames(sides)])];
  return (name) => CURVE_COLOURS[names.indexOf(name) % CURVE_COLOURS.length];
}

function forecastPlot(sides, colourOf) {
  const curves = sides.flatMap((side, which) =>
    Object.entries(side.curves).map(([name, values]) => ({ name, values, side: "AB"[which] })),
  );
  const numbers = curves.flatMap((curve) => curve.values).filter((value) => value !== null);
  if (!numbers.length) return "";
  const names = curveNames(sides);
  const what = names.join() === "iob" ? "Insulin on board (U)" : "Glucose forecasts (mg/dL)";
  const lacking = [..."AB"].filter((side) => !curves.some((curve) => curve.side === side));
  const drawing = svg("svg", { class: "forecast", role: "img", "aria-label": `${what}: ${names.join(", ")}` });

  // Drawn anew for each width, since scaling would shrink the labels too.
  new ResizeObserver(([{ contentRect }]) => {
    const x = scale([0, ...curves.map(({ values }) => (values.length - 1) * MINUTES_A_STEP)], 46, contentRect.width - 16);
    const y = scale(numbers, 200, 10);
    const lines = curves.map(({ name, values, side }) => {
      const points = values.flatMap((value, n) => (value === null ? [] : [x(n * MINUTES_A_STEP), y(value)])).join(" ");
      const line = { class: `curve ${side.toLowerCase()}`, stroke: colourOf(name), points };
      return svg("polyline", line, svg("title", {}, `${name} in ${side}`));
    });
    drawing.replaceChildren(...axes(x, y, 40, 216), ...lines);
  }).observe(drawing);

  const swatch = (fill) => svg("svg", { width: 18, height: 8, "aria-hidden": true }, svg("rect", { width: 14, height: 5, fill }));
  const caption = html(
    "figcaption",
    {},
    html("p", { class: "legend" }, ...names.map((name) => html("span", {}, swatch(colourOf(name)), name))),
    `${what} against minutes. A is the wide, pale line, and B the thin one.`,
    ...lacking.map((side) => ` ${side} gave no forecast.`),
  );
  return html("figure", {}, drawing, caption);
}
