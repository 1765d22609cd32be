// The filters, and the list of mismatches. Only a screenful is ever made into elements.

const ROWS_AT_ONCE = 50;
const KINDS = { loop: "loop cycle", "loop-dose": "its dose", search: "finding", "search-dose": "a finding's dose" };
const byId = (id) => document.getElementById(id);

const data = JSON.parse(byId("data").textContent);
const rows = data.rows.map(([path, name, zone, state, keySet, consequences, dose, command, breaches = [], isOfACheck], number) => {
  const [keys, rounding] = data.keySets[keySet];
  const place = { number, id: `${name}[${path}]`, path, function: name, zone, isOfACheck };
  return { ...place, state, keys, rounding, consequences, dose, command, breaches };
});
const [filters, list] = [byId("filters"), byId("list")];
const colourOf = curveColours(Object.values(data.examples).flatMap((example) => example.sides));
const points = new Map();

const VALUES = {
  function: (row) => [row.function],
  zone: (row) => [row.zone],
  consequence: (row) => row.consequences,
  key: (row) => row.keys,
  state: (row) => [row.state],
  breach: (row) => row.breaches.map(([limit]) => limit),
};
const CONTROLS = [...Object.keys(VALUES), "text"];

let matching = rows;

function rowElement(row, isOpen) {
  const words = row.dose?.text ?? row.consequences.map((name) => data.consequences[name]).join("; ");
  const more = row.keys.length > 3 ? ` and ${row.keys.length - 3} more` : "";
  const summary = html(
    "summary",
    {},
    row.isOfACheck ? html("span", { class: "kind" }, KINDS[row.function] ?? row.function) : "",
    html("code", {}, row.path),
    " ",
    row.state === "differs" ? "" : html("b", { class: row.state.replace(" ", "-") }, `${row.state} `),
    words && html("b", { class: row.dose ? `dose ${row.dose.way}` : "" }, `${words} `),
    row.breaches.length ? html("b", { class: "failed" }, `breaks ${[...new Set(VALUES.breach(row))].join(", ")} `) : "",
    html("small", {}, keyLabels(row).slice(0, 3).join(", ") + more),
  );
  const details = html("details", { "data-id": row.id }, summary);
  const setOpen = (open) => {
    if (open && !summary.nextSibling) details.append(exampleBody(row, data.examples[row.number], data.rerun, colourOf));
    details.open = open;
  };
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    setOpen(!details.open);
    rememberList(details.open ? row.id : undefined);
  });
  setOpen(isOpen);
  return details;
}

// The address leads to the record that was opened last.
function rememberList(record) {
  const view = currentView();
  const open = [...list.querySelectorAll("details[open]")].map((details) => details.dataset.id);
  for (const name of ["open", "rows", "record"]) view.delete(name);
  if (record) view.set("record", record);
  // With no `open` at all, the first record would be.
  for (const id of open.length ? open : [""]) view.append("open", id);
  if (list.children.length > ROWS_AT_ONCE) view.set("rows", list.children.length);
  remember(view);
}

function extendList(length, open = []) {
  for (const row of matching.slice(list.children.length, length)) list.append(rowElement(row, open.includes(row.id)));
  byId("more").hidden = list.children.length === matching.length;
  const rest = byId("more").hidden ? "" : ` The first ${list.children.length} are listed.`;
  byId("shown").textContent = `Mismatches selected: ${matching.length} of ${data.total}.${rest}`;
}

function showFilters(view) {
  for (const name of CONTROLS) {
    const [control, value] = [filters.elements[name], view.get(name) ?? ""];
    if (control.value !== value) control.value = value;
    // Its records may lie beyond the page's rows. Left unset, the filter would seem to be off.
    if (control.options && control.value !== value) control.append(new Option(value, value, false, true));
  }
  const chosen = view.get("point");
  byId("point").hidden = !chosen;
  byId("point").firstChild.textContent = points.get(chosen)?.label ?? "a point that is not in these plots";
  for (const [key, { element }] of points) element.setAttribute("aria-pressed", key === chosen);
}

function show(view) {
  showFilters(view);
  const text = (view.get("text") ?? "").trim().toLowerCase();
  const wanted = Object.entries(VALUES).map(([name, valuesOf]) => [valuesOf, view.get(name)]);
  const fits = (row) => wanted.every(([valuesOf, value]) => !value || valuesOf(row).includes(value));
  const candidates = view.get("point") ? (points.get(view.get("point"))?.rows ?? []) : rows;
  matching = candidates.filter((row) => fits(row) && row.path.toLowerCase().includes(text));
  const open = view.has("open") || view.has("record") ? [...view.getAll("open"), view.get("record")] : [matching[0]?.id];
  const lastOpen = matching.findLastIndex((row) => open.includes(row.id));
  list.replaceChildren();
  extendList(Math.max(ROWS_AT_ONCE, Number(view.get("rows")) || 0, lastOpen + 1), open);
}

function filterBy(values, run) {
  const view = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  show(view);
  remember(view, run);
}

function focusOn(element) {
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

function jumpTo(values) {
  filterBy(values);
  focusOn(byId("list-heading"));
}

const isOfTheList = (view) => ["record", "open", "rows", "point", ...CONTROLS].some((name) => view.has(name));

// Someone who is sent an address starts at what the sender was looking at.
function arrive() {
  const view = currentView();
  show(view);
  const opened = [...list.querySelectorAll("details[open]")];
  const record = opened.find(({ dataset }) => dataset.id === view.get("record")) ?? (view.get("open") && opened.at(-1));
  if (isOfTheList(view)) focusOn(record ? record.firstChild : byId("list-heading"));
}

for (const [name, valuesOf] of Object.entries(VALUES)) {
  const values = new Set();
  for (const row of rows) for (const value of valuesOf(row)) values.add(value);
  for (const value of [...values].sort().slice(0, 1000)) {
    filters.elements[name].append(new Option(name === "consequence" ? data.consequences[value] : value, value));
  }
}

for (const field of Object.keys(PLOTS)) {
  const changed = rows.filter((row) => row.dose?.[field]);
  if (!changed.length) continue;
  const plot = dosePlot(field, changed, (point) => jumpTo({ point }));
  for (const point of plot.points) points.set(point.key, point);
  byId("plots").append(plot.element);
  byId("ways").hidden = false;
}

const chosenValues = () => Object.fromEntries(new FormData(filters));
for (const button of document.querySelectorAll("td button")) button.addEventListener("click", () => jumpTo(button.dataset));
filters.addEventListener("input", ({ target }) =>
  filterBy({ ...chosenValues(), point: currentView().get("point") }, target.name === "text" ? "typing" : ""),
);
// A browser leaves a focused cell where it is if any of it shows, even under the zones.
byId("grid").addEventListener("keyup", ({ target }) => target.closest("td")?.scrollIntoView({ block: "nearest", inline: "nearest" }));
filters.addEventListener("submit", (event) => event.preventDefault());
byId("point").addEventListener("click", () => jumpTo(chosenValues()));
byId("clear").addEventListener("click", () => filterBy({}));
byId("more").addEventListener("click", () => {
  const listed = list.children.length;
  extendList(listed + ROWS_AT_ONCE);
  list.children[listed].firstChild.focus();
  rememberList();
});
addEventListener("popstate", ({ state }) => {
  // A link or a pasted address has no state, and neither does a section's name.
  if (state === null && isOfTheList(currentView())) return arrive();
  if (location.hash.length > 1 && !isOfTheList(currentView())) return;
  const hadFocus = list.contains(document.activeElement);
  show(currentView());
  if (hadFocus) byId("list-heading").focus({ preventScroll: true });
});
// A link to the address that the page already has makes no event.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && location.hash.includes("=") && arrive());
arrive();
