// One mismatch, opened.

const shellQuoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;
const keyLabels = (row) => row.keys.map((key) => (row.rounding.includes(key) ? `${key} (rounding noise)` : key));

function differenceTable({ differences, total }) {
  if (!differences.length) return "";
  const head = html("tr", {}, ...["key", "A", "B"].map((text) => html("th", { scope: "col" }, text)));
  const rows = differences.map(([path, a, b, remark]) => {
    const key = html("th", { scope: "row" }, html("code", {}, path), remark && html("small", {}, ` (${remark})`));
    return html("tr", {}, key, ...[a, b].map((text) => html("td", {}, html("code", {}, text))));
  });
  const rest = total > rows.length ? html("p", { class: "note" }, `and ${total - rows.length} more differences`) : "";
  return html("div", {}, html("table", { class: "differences" }, head, ...rows), rest);
}

function commandToCopy(text) {
  const command = html("pre", { class: "command" }, text);
  const [button, status] = [html("button", { type: "button" }, "Copy the command"), html("span", { role: "status" })];
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "Copied.";
    } catch {
      // A page that is served without HTTPS has no clipboard.
      getSelection().selectAllChildren(command);
      status.textContent = document.execCommand("copy") ? "Copied." : "It is selected: copy it with your keyboard.";
    }
  });
  return [command, html("p", {}, button, " ", status)];
}

function outputs(sides) {
  const lines = sides.map((side) => side.text.split("\n"));
  return lines.map((own, which) => {
    const others = new Set(lines[1 - which]);
    const marked = own.map((line) => (others.has(line) ? `${line}\n` : html("mark", {}, `${line}\n`)));
    const name = `${"AB"[which]}'s output`;
    const scrolls = { class: "output", tabindex: 0, role: "group", "aria-label": name };
    return html("div", {}, html("h3", {}, name), html("pre", scrolls, ...marked));
  });
}

function exampleBody(row, example, rerun, colourOf) {
  const shown = row.state === "identical" ? [] : example
    ? [
        html("div", { class: "columns" }, differenceTable(example), forecastPlot(example.sides, colourOf)),
        html("div", { class: "columns" }, ...outputs(example.sides)),
      ]
    : [
        html("p", {}, html("code", {}, keyLabels(row).join(", "))),
        html("p", { class: "note" }, "The page has room only for the worst outputs. This record's are in the mismatch file."),
      ];
  return html(
    "div",
    {},
    html("a", { class: "permalink", href: `#${new URLSearchParams({ record: row.id })}` }, "link to this record"),
    row.dose ? html("p", {}, row.dose.commands) : "",
    ...row.breaches.map(([, words]) => html("p", {}, words)),
    ...shown,
    html("h3", {}, "Run it again, from the folder where the run began"),
    ...commandToCopy(row.command ?? `${rerun} ${shellQuoted(`orefval::${row.zone}::${row.id}`)}`),
  );
}
