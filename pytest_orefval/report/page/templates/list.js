// The filters, and the list of mismatches. Only a screenful is ever made into elements.

const ROWS_AT_ONCE = 50;
const byId = (id) => document.getElementById(id);

const data = JSON.parse(byId("data").textContent);
const rows = data.rows.map(([path, name, zone, state, keySet, consequences, dose], number) => {
  return { number, path, function: name, zone, state, keys: data.keySets[keySet], consequences, dose };
});
const filters = byId("filters");

const VALUES = {
  function: (row) => [row.function],
  zone: (row) => [row.zone],
  consequence: (row) => row.consequences,
  key: (row) => row.keys,
  state: (row) => [row.state],
};

let matching = rows;

function rowElement(row) {
  const words = row.dose?.text ?? row.consequences.map((name) => data.consequences[name]).join("; ");
  const more = row.keys.length > 3 ? ` and ${row.keys.length - 3} more` : "";
  const summary = html(
    "summary",
    {},
    html("code", {}, row.path),
    row.state === "differs" ? "" : html("b", { class: row.state }, row.state),
    html("b", { class: row.dose ? "dose" : "" }, words),
    html("small", {}, row.keys.slice(0, 3).join(", ") + more),
  );
  const details = html("details", {}, summary);
  const fill = () => details.append(exampleBody(row, data.examples[row.number], data.rerun));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function showMore() {
  const list = byId("list");
  list.append(...matching.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map(rowElement));
  byId("shown").textContent = `Showing ${list.children.length} of ${matching.length}.`;
  byId("more").hidden = list.children.length === matching.length;
}

function show(chosen) {
  matching = chosen;
  byId("list").replaceChildren();
  showMore();
  if (chosen.length) byId("list").firstChild.open = true;
}

function applyFilters() {
  const text = filters.elements.text.value.trim().toLowerCase();
  const wanted = Object.entries(VALUES)
    .map(([name, valuesOf]) => [valuesOf, filters.elements[name].value])
    .filter(([, value]) => value);
  const fits = (row) => wanted.every(([valuesOf, value]) => valuesOf(row).includes(value));
  show(rows.filter((row) => fits(row) && row.path.toLowerCase().includes(text)));
}

function setFilters(values) {
  for (const name of [...Object.keys(VALUES), "text"]) {
    const [control, value] = [filters.elements[name], values[name] ?? ""];
    control.value = value;
    // Its records may lie beyond the page's rows. Left unset, the filter would show every other one.
    if (control.value !== value) control.append(new Option(value, value, false, true));
  }
}

function jumpTo(chosen) {
  setFilters({});
  show(chosen);
  byId("mismatches").scrollIntoView();
}

for (const [name, valuesOf] of Object.entries(VALUES)) {
  const values = new Set();
  for (const row of rows) for (const value of valuesOf(row)) values.add(value);
  for (const value of [...values].sort().slice(0, 1000)) {
    filters.elements[name].append(new Option(name === "consequence" ? data.consequences[value] : value, value));
  }
}

for (const [field, caption] of [
  ["rate", "Temp basal (U/h). Above the line, B gives more."],
  ["units", "Microbolus (U). Above the line, B gives more."],
]) {
  const changed = rows.filter((row) => row.dose && row.dose[field][0] !== row.dose[field][1]);
  if (changed.length) byId("plots").append(dosePlot(caption, changed, field, jumpTo));
}

for (const button of document.querySelectorAll("td button")) {
  button.addEventListener("click", () => {
    setFilters(button.dataset);
    applyFilters();
    byId("mismatches").scrollIntoView();
  });
}
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("reset", () => show(rows));
byId("more").addEventListener("click", showMore);
applyFilters();
