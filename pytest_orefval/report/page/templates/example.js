// One mismatch, opened.

const shellQuoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

function differenceTable({ differences, total }) {
  if (!differences.length) return "";
  const cells = (tag, texts) => html("tr", {}, ...texts.map((text) => html(tag, {}, text)));
  const rows = differences.map(([path, a, b, isAccepted]) =>
    cells("td", [isAccepted ? `${path} (accepted)` : path, a, b].map((text) => html("code", {}, text))),
  );
  const rest = total > rows.length ? html("p", { class: "note" }, `and ${total - rows.length} more`) : "";
  return html("div", { class: "scrolls" }, html("table", {}, cells("th", ["key", "A", "B"]), ...rows), rest);
}

function outputs(sides) {
  const lines = sides.map((side) => side.text.split("\n"));
  return lines.map((own, which) => {
    const others = new Set(lines[1 - which]);
    const marked = own.map((line) => (others.has(line) ? `${line}\n` : html("mark", {}, `${line}\n`)));
    return html("div", {}, html("h3", {}, "AB"[which]), html("pre", { class: "output" }, ...marked));
  });
}

function exampleBody(row, example, rerun) {
  const shown = example
    ? [
        html("div", { class: "columns" }, differenceTable(example), forecastPlot(example.sides)),
        html("div", { class: "columns" }, ...outputs(example.sides)),
      ]
    : [
        html("p", {}, html("code", {}, row.keys.join(", "))),
        html("p", { class: "note" }, "The page has room only for the worst outputs. This record's are in the mismatch file."),
      ];
  const id = `orefval::${row.zone}::${row.function}[${row.path}]`;
  return html(
    "div",
    {},
    row.dose ? html("p", {}, row.dose.commands) : "",
    ...shown,
    html("h3", {}, "Run it again"),
    html("pre", { class: "command" }, `${rerun} ${shellQuoted(id)}`),
  );
}
