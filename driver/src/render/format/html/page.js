// The list of kernels. All that a reader chooses is in the address, so it can be reloaded and sent.
const byId = (id) => document.getElementById(id);
const [about, packed] = JSON.parse(byId("data").textContent);
const figureAt = (key) => about.figures.findIndex(([own]) => own === key);
const SHOWN = [...new Set(["scratch_bytes", "occupancy", "vgpr", "lds_bytes", about.sort ?? "vgpr"])].map(figureAt);
const [, WAVES, VGPRS, LDS] = SHOWN;
const PAGE_ROWS = about.top ?? 200;
const MEMBER_ROWS = 50;
const squeezed = (text) => text.toLowerCase().replace(/\s+/g, "");

const names = about.names.map((parts) => {
  const [symbol, template, ...rest] = parts.map((part) => about.texts[part]);
  const whole = template + (rest.length ? `<${rest.join(", ")}>` : "");
  return { symbol: symbol.toLowerCase(), template, rest, whole, lower: squeezed(whole) };
});
const kernels = packed.map(([name, kind, words, sides, block, plots, time], rank) => {
  const [target, file, variant, limit, reason, times, description] = words.map((word) => about.texts[word]);
  const [figures, old] = sides.map((side) => about.numbers[side]);
  return { name: names[name], kind, target, file, variant, limit, reason, times, description, figures, old, block, plots, time, rank };
});
const variantOf = (kernel) => (kernel.variant ? ` [${kernel.variant}]` : "");
const titleOf = (kernel) => kernel.name.whole + variantOf(kernel);
const hasTimes = kernels.some((kernel) => kernel.times);

const columns = [
  { id: "kernel", label: "kernel", key: (kernel) => kernel.name.lower },
  { id: "severity", label: "severity", key: (kernel) => kernel.rank },
  { id: "target", label: "target", key: (kernel) => kernel.target },
  ...SHOWN.map((figure) => {
    const [id, label, moreIsBetter] = about.figures[figure];
    return { id, label, key: (kernel) => (kernel.figures ?? kernel.old)?.[figure] ?? -1, worstIsHigh: !moreIsBetter };
  }),
  ...(hasTimes ? [{ id: "time", label: "est. time", key: (kernel) => kernel.time ?? -1, worstIsHigh: true }] : []),
];
const columnOf = (id) => columns.find((column) => column.id === id) ?? columns[1];
const DEFAULTS = {
  search: "", where: "", kind: "", target: "", flat: "", kernel: about.opens ? "0" : "",
  sort: about.sort ?? "severity", down: columnOf(about.sort).worstIsHigh ? "1" : "",
};
const view = { state: DEFAULTS, open: new Set(), limits: new Map(), chosen: [] };

function load() {
  const given = new URLSearchParams(location.hash.slice(1));
  view.state = { ...DEFAULTS, ...Object.fromEntries(given) };
  view.open = new Set(given.getAll("open"));
  for (const id of ["search", "where"]) byId(id).value = view.state[id];
  byId("grouped").checked = !view.state.flat;
  choose();
  showDetail();
}

function save(changes) {
  Object.assign(view.state, changes);
  const own = Object.keys(DEFAULTS).filter((key) => view.state[key] !== DEFAULTS[key]);
  const pairs = [...own.map((key) => [key, view.state[key]]), ...[...view.open].map((template) => ["open", template])];
  history.replaceState(null, "", `#${new URLSearchParams(pairs)}`);
}

// A name with brackets is one phrase, in which `*` stands for anything. Other words may come in any order.
function searchTest(text) {
  const phrases = /[<[]/.test(text) ? [squeezed(text)] : text.toLowerCase().split(/\s+/).filter(Boolean);
  const literal = (part) => part.replace(/[^\w\s]/g, "\\$&");
  const patterns = phrases.map((phrase) => new RegExp(phrase.split("*").filter(Boolean).map(literal).join(".*")));
  const texts = (kernel) => [kernel.name.lower + squeezed(variantOf(kernel)), kernel.name.symbol, kernel.file.toLowerCase()];
  return (kernel) => patterns.every((pattern) => texts(kernel).some((each) => pattern.test(each)));
}

// As `--where` reads it. Null if it cannot be read.
function conditionTest(text) {
  const clauses = text.split(/ and |&&|,/).filter((clause) => clause.trim()).map((clause) => clause.match(/^\s*(\w+)\s*(<=|>=|==|!=|<|>|=)\s*(\d+)\s*$/));
  if (clauses.some((clause) => !clause || figureAt(clause[1]) < 0)) return null;
  const holds = (value, sign, limit) => value != null && (value === limit ? /^[<>=]?=/.test(sign) : sign.includes(value < limit ? "<" : ">") || sign === "!=");
  const parsed = clauses.map(([, key, sign, limit]) => [figureAt(key), sign, +limit]);
  return (kernel) => parsed.every(([figure, sign, limit]) => holds(kernel.figures?.[figure], sign, limit));
}

// A menu counts the kernels that every other filter lets through.
function fillMenu(id, any, among, wordsOf) {
  const counts = new Map(view.state[id] ? [[view.state[id], 0]] : []);
  for (const kernel of among) counts.set(`${kernel[id]}`, (counts.get(`${kernel[id]}`) ?? 0) + 1);
  const options = [...counts].sort().map(([value, number]) => element("option", { value }, `${wordsOf(value)} (${number})`));
  byId(id).replaceChildren(element("option", { value: "" }, any), ...options);
  byId(id).value = view.state[id];
}

function choose() {
  const { search, where, sort, down } = view.state;
  const [isFound, holds] = [searchTest(search), conditionTest(where)];
  byId("where").ariaInvalid = !holds;
  const found = holds ? kernels.filter((kernel) => isFound(kernel) && holds(kernel)) : [];
  const has = (id) => (kernel) => !view.state[id] || `${kernel[id]}` === view.state[id];
  fillMenu("kind", "any severity", found.filter(has("target")), (kind) => about.kinds[kind]);
  fillMenu("target", "any target", found.filter(has("kind")), (target) => target);
  const [key, sign] = [columnOf(sort).key, down ? -1 : 1];
  view.chosen = found.filter(has("kind")).filter(has("target")).sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
  view.limits.clear();
  const help = `Write a figure, a comparison and a number. The figures are ${about.figures.map(([key]) => key).join(", ")}.`;
  byId("count").textContent = holds ? `${view.chosen.length} of ${kernels.length} kernels` : help;
  draw();
}

function figureCell(kernel, figure) {
  const [old, now] = [kernel.old?.[figure], kernel.figures?.[figure]];
  if (!kernel.figures) return element("td", { className: "dim" }, `was ${old ?? "?"}`);
  if (old == null || old === now) return element("td", {}, now ?? "?");
  const className = now == null ? "" : now > old === about.figures[figure][2] ? "good" : "bad";
  return element("td", { className }, `${old} → ${now ?? "?"}`);
}

function row(kernel, button, place, className, share = "") {
  const kind = element("td", { className: kernel.kind < about.grave ? "bad" : "" }, about.kinds[kernel.kind] + share);
  kind.append(kernel.reason && element("small", { className: "dim", title: kernel.reason }, kernel.reason));
  const figures = [...SHOWN.map((figure) => figureCell(kernel, figure)), ...(hasTimes ? [element("td", {}, kernel.times)] : [])];
  return element("tr", { className }, element("td", {}, button), kind, element("td", {}, place), ...figures);
}

// In a group, a name shows only the arguments in which the members differ.
function kernelRow(kernel, differs) {
  const own = kernel.name.rest.map((argument, at) => (differs?.[at] ? argument : "*")).join(", ").replace(/\*(, \*)+/g, "*");
  const text = differs && own ? `<${own}>${variantOf(kernel)}` : titleOf(kernel);
  const onclick = () => {
    save({ kernel: `${kernel.rank}` });
    showDetail();
    byId("detail").focus();
  };
  const button = element("button", { id: `kernel-${kernel.rank}`, title: titleOf(kernel), onclick }, text);
  return row(kernel, button, kernel.target, differs ? "member" : "");
}

// After drawing again, the focus goes to the row that is now where the pressed one was.
function redraw(event) {
  const index = event.target.closest("tr").sectionRowIndex;
  draw();
  byId("kernels").tBodies[0].rows[index]?.querySelector("button").focus();
}

function groupRow(template, members) {
  const isOpen = view.open.has(template);
  const onclick = (event) => {
    if (!view.open.delete(template)) view.open.add(template);
    save({});
    redraw(event);
  };
  const worst = members.reduce((a, b) => (b.rank < a.rank ? b : a));
  const affected = members.filter((each) => each.kind === worst.kind || (about.grave > 1 && worst.kind > 0 && each.kind < about.grave));
  const button = element("button", { onclick, title: template, ariaExpanded: isOpen }, `${isOpen ? "▾" : "▸"} ${template}`);
  const targets = new Set(members.map((each) => each.target));
  return row(worst, button, targets.size > 1 ? `${targets.size} targets` : worst.target, "group", `: ${affected.length} of ${members.length}`);
}

// The rows of the first few items, and one that shows more.
function limited(key, least, items, rowsOf) {
  const limit = view.limits.get(key) ?? least;
  const onclick = (event) => {
    view.limits.set(key, 2 * limit + 1);
    redraw(event);
  };
  const more = element("td", { colSpan: columns.length }, element("button", { onclick }, `Show more (${items.length - limit} left)`));
  return [...items.slice(0, limit).flatMap(rowsOf), ...(items.length > limit ? [element("tr", { className: "more" }, more)] : [])];
}

function draw() {
  const groups = new Map();
  for (const kernel of view.chosen) {
    const key = view.state.flat ? kernel : kernel.name.template;
    groups.get(key)?.push(kernel) ?? groups.set(key, [kernel]);
  }
  const rowsOf = ([template, members]) => {
    if (members.length === 1) return [kernelRow(members[0])];
    if (!view.open.has(template)) return [groupRow(template, members)];
    const differs = members[0].name.rest.map((argument, at) => members.some((other) => other.name.rest[at] !== argument));
    return [groupRow(template, members), ...limited(template, MEMBER_ROWS, members, (kernel) => [kernelRow(kernel, differs)])];
  };
  byId("kernels").tBodies[0].replaceChildren(...limited(null, PAGE_ROWS, [...groups], rowsOf));
  for (const column of columns) {
    column.head.ariaSort = column !== columnOf(view.state.sort) ? null : view.state.down ? "descending" : "ascending";
  }
}

function showDetail() {
  const [kernel, detail] = [kernels[view.state.kernel], byId("detail")];
  detail.hidden = !kernel;
  if (!kernel) return;
  const sides = kernel.old ? [kernel.old, kernel.figures] : [kernel.figures];
  const heads = [["", true], ...sides.map((_, side) => [kernel.old ? about.sides[side] : "", false])];
  const rows = about.figures.map(([, words], figure) => [[words, ""], ...sides.map((side) => [side ? (side[figure] ?? "?") : "", ""])]);
  const places = [["VGPRs", kernel.figures?.[VGPRS]], ["LDS", kernel.figures?.[LDS]], ["block size", kernel.block]];
  const plots = (kernel.plots ?? []).map((curve, axis) => plot(places[axis][0], about.curves[curve], places[axis][1], kernel.figures[WAVES]));
  const limit = ["-", "?"].includes(kernel.limit) ? "" : `. Waves are limited by ${kernel.limit}`;
  detail.replaceChildren(
    element("button", { onclick: hide }, "Close"),
    element("h2", {}, titleOf(kernel)),
    element("p", { className: "dim" }, `${kernel.target}, in ${kernel.file}${limit}.`),
    ...blocks(JSON.parse(kernel.description)),
    element("div", { className: "plots" }, ...plots),
    table([heads, rows]),
  );
  detail.scrollTop = 0;
  for (const peak of detail.querySelectorAll("pre mark:first-of-type")) peak.parentNode.scrollTop = peak.offsetTop - 100;
}

function hide() {
  const opener = byId(`kernel-${view.state.kernel}`);
  save({ kernel: "" });
  showDetail();
  opener?.focus();
}

document.title = byId("title").textContent = `wavefit ${about.title}: ${about.inputs}`;
const isSaid = (block) => !block.verdict && !block.listing;
const listings = about.summary.flatMap((block) => block.listing ?? []);
byId("notes").append(...blocks([...about.summary.filter((block) => block.verdict), ...about.summary.filter(isSaid)]));
if (listings.length) byId("notes").append(element("details", {}, element("summary", {}, "As the command line lists them"), ...blocks(listings)));
for (const column of columns) {
  const onclick = () => {
    const isDown = view.state.sort === column.id ? !view.state.down : column.worstIsHigh;
    save({ sort: column.id, down: isDown ? "1" : "" });
    choose();
  };
  column.head = element("th", { scope: "col" }, element("button", { onclick }, column.label));
}
byId("kernels").tHead.append(element("tr", {}, ...columns.map((column) => column.head)));
byId("controls").onsubmit = (event) => event.preventDefault();
byId("controls").oninput = ({ target }) => {
  save(target.id === "grouped" ? { flat: target.checked ? "" : "1" } : { [target.id]: target.value });
  choose();
};
document.onkeydown = (event) => {
  if (event.key === "Escape") {
    event.preventDefault();
    hide();
  }
  if (event.key === "/" && event.target.tagName !== "INPUT") {
    event.preventDefault();
    byId("search").focus();
  }
};
window.onhashchange = load;
window.onpageshow = (event) => event.persisted && load();
load();
