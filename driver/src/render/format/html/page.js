// The list of kernels. All that a reader chooses is in the address, so it can be reloaded and sent.
const byId = (id) => document.getElementById(id);
const [about, cells, packed] = JSON.parse(byId("data").textContent);
const figureAt = (key) => about.figures.findIndex(([own]) => own === key);
const [WAVES, VGPRS, LDS] = ["occupancy", "vgpr", "lds_bytes"].map(figureAt);
const PAGE_ROWS = about.top ?? 200;
const MEMBER_ROWS = 50;
// A longer name shows only the arguments in which its template's kernels differ.
const WHOLE_NAME = 48;
// On such a screen, a kernel's panel covers the list.
const isNarrow = matchMedia("(max-width: 60rem)");

const templates = new Map();
const names = about.names.map((parts) => {
  const [symbol, template, ...rest] = parts.map((part) => about.texts[part]);
  const whole = template + (rest.length ? `<${rest.join(", ")}>` : "");
  if (!templates.has(template)) templates.set(template, { first: rest, differs: [] });
  const { first, differs } = templates.get(template);
  rest.forEach((argument, at) => (differs[at] ||= argument !== first[at]));
  return { symbol, template, rest, whole, lower: squeezed(whole) };
});
// A kernel's words are looked up when they are needed, since a page may have 100,000 kernels.
class Kernel {
  constructor(data, rank) {
    this.data = data;
    this.rank = rank;
    this.name = names[data[0]];
    this.kind = data[1];
  }
  get figures() { return about.numbers[this.data[3][0]]; }
  get old() { return about.numbers[this.data[3][1]]; }
  get own() { return this.data[4]; }
  get block() { return this.data[5]; }
  get plots() { return this.data[6]; }
}
["target", "features", "file", "variant", "short", "limit", "reason", "next", "slowdowns", "description"].forEach((field, at) => {
  Object.defineProperty(Kernel.prototype, field, { get() { return about.texts[this.data[2][at]]; } });
});
const kernels = packed.map((data, rank) => new Kernel(data, rank));
const hasSeveralFiles = kernels.some((kernel) => kernel.file !== kernels[0].file);
const variantOf = (kernel) => (kernel.variant ? ` [${kernel.variant}]` : "");
const titleOf = (kernel) => kernel.name.whole + variantOf(kernel);

function argumentsOf(name) {
  const { differs } = templates.get(name.template);
  const shown = () => name.rest.map((argument, at) => (differs[at] ? argument : "*")).join(", ").replace(/\*(, \*)+/g, "*");
  return (name.differing ??= name.rest.length ? `<${shown()}>` : "");
}

function labelOf(kernel, isMember) {
  const { name, short } = kernel;
  if (isMember && argumentsOf(name)) return argumentsOf(name) + variantOf(kernel);
  return short || (name.whole.length > WHOLE_NAME ? name.template + argumentsOf(name) : name.whole) + variantOf(kernel);
}

// The kernels of each symbol, by which a link finds its kernel in the page of another build too.
const namesakes = new Map();
for (const kernel of kernels) namesakes.get(kernel.name)?.push(kernel) ?? namesakes.set(kernel.name, [kernel]);
const hasTwin = (kernel) => namesakes.get(kernel.name).some((other) => other !== kernel && other.target === kernel.target && other.variant === kernel.variant);
const linkOf = (kernel) => `${kernel.name.symbol}${variantOf(kernel)} on ${kernel.target}${hasTwin(kernel) ? ` in ${kernel.file}` : ""}`;
const linked = (link) => kernels.find((kernel) => link.startsWith(kernel.name.symbol) && linkOf(kernel) === link);

// An item is a row: a kernel, or a template's `members` with the first of them as its kernel.
const worstOf = (item) => (item.worst ??= item.members?.reduce((a, b) => (b.kind < a.kind ? b : a)) ?? item.kernel);
const labelled = (item) => (item.label ??= item.members ? item.kernel.name.template : labelOf(item.kernel, item.isMember));
function targetOf({ kernel, members }) {
  const targets = members && new Set(members.map((member) => member.target));
  return targets?.size > 1 ? `${targets.size} targets` : kernel.target;
}
const numbers = about.columns.map(([id, label, worstIsHigh], at) => ({ id, label, worstIsHigh, at, key: (item) => cells[item.kernel.own[at]][1] }));
const columns = [
  { id: "kernel", label: "kernel", key: (item) => labelled(item).toLowerCase() },
  { id: "severity", label: "severity", key: (item) => worstOf(item).kind },
  { id: "target", label: "target", key: targetOf },
  ...numbers,
];
const columnOf = (id) => columns.find((column) => column.id === id);

const readers = new Map();
for (const { id, label, key } of numbers) for (const word of [id, label]) readers.set(squeezed(word), (kernel) => key({ kernel }));
about.figures.forEach((words, at) => words.forEach((word) => readers.set(squeezed(word), (kernel) => kernel.figures?.[at])));
for (const kind of ["slowdowns", ...about.slowdowns]) {
  const isCounted = (own) => own && (kind === "slowdowns" || own === kind);
  readers.set(kind, ({ slowdowns }) => (slowdowns === "?" ? null : slowdowns.split(" ").filter(isCounted).length));
}

const DEFAULTS = {
  search: "", where: "", kind: "", target: "", flat: "",
  kernel: about.opens && kernels.length && !isNarrow.matches ? linkOf(kernels[0]) : "",
  sort: about.sort ?? "", down: columnOf(about.sort)?.worstIsHigh ? "1" : "",
};
const view = { state: DEFAULTS, open: new Set(), limits: new Map(), chosen: [], shown: null };

function load() {
  const given = new URLSearchParams(location.hash.slice(1));
  view.state = { ...DEFAULTS, ...Object.fromEntries(given) };
  view.open = new Set(given.getAll("open"));
  for (const id of ["search", "where"]) byId(id).value = view.state[id];
  byId("grouped").checked = !view.state.flat;
  choose();
  showDetail();
}

// Opening the panel is a step of its own in the history, so that Back closes it.
function save(changes) {
  const opens = changes.kernel && !view.state.kernel;
  Object.assign(view.state, changes);
  const own = Object.keys(DEFAULTS).filter((key) => view.state[key] !== DEFAULTS[key] || (key === "kernel" && changes.kernel));
  const pairs = [...own.map((key) => [key, view.state[key]]), ...[...view.open].map((template) => ["open", template])];
  history[opens ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(pairs)}`);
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
  const [isFound, holds] = [searchTest(view.state.search, hasSeveralFiles), conditionTest(view.state.where, readers)];
  byId("where").ariaInvalid = !holds;
  const found = holds ? kernels.filter((kernel) => isFound(kernel) && holds(kernel)) : [];
  const has = (id) => (kernel) => !view.state[id] || `${kernel[id]}` === view.state[id];
  fillMenu("kind", "any severity", found.filter(has("target")), (kind) => about.kinds[kind]);
  fillMenu("target", "any target", found.filter(has("kind")), (target) => target);
  view.chosen = found.filter(has("kind")).filter(has("target"));
  view.limits.clear();
  const help = `Write a column or a figure, a comparison and a number, such as waves<4. The figures are ${about.figures.map(([key]) => key).join(", ")}.`;
  byId("count").textContent = holds ? `${view.chosen.length} of ${kernels.length} kernels` : help;
  draw();
}

// What has no number comes last, either way. Equals keep the order of the text.
function sorted(items) {
  const [key, sign] = [columnOf(view.state.sort)?.key, view.state.down ? -1 : 1];
  const order = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
  for (const item of key ? items : []) item.key = key(item);
  return key ? items.sort((a, b) => order(a.key, b.key)) : items;
}

function open(kernel) {
  save({ kernel: linkOf(kernel) });
  showDetail();
  byId("detail").focus();
}

function row(item, button, className, share = "") {
  const [{ kernel }, worst] = [item, worstOf(item)];
  const small = (text) => (text ? [element("small", { className: "dim" }, text)] : []);
  const cell = (column, className, ...children) => {
    const node = element("td", { className: `${className} ${column.id === view.state.sort ? "sorted" : ""}` }, ...children);
    node.dataset.label = column.label;
    return node;
  };
  return element(
    "tr",
    { className },
    cell(columns[0], "", button, ...small(!item.members && hasTwin(kernel) && kernel.file)),
    cell(columns[1], worst.kind < about.grave ? "bad" : "", about.kinds[worst.kind] + share, ...small(worst.reason), ...small(worst.next)),
    cell(columns[2], "", targetOf(item)),
    ...numbers.map((column) => {
      const [text, className] = cells[kernel.own[column.at]][0];
      return cell(column, `number ${className}`, ...(text ? [text] : []));
    }),
  );
}

function kernelRow(item) {
  const { kernel } = item;
  const button = element("button", { id: `kernel-${kernel.rank}`, title: titleOf(kernel), onclick: () => open(kernel) }, labelled(item));
  return row(item, button, item.isMember ? "member" : "");
}

// After drawing again, the focus goes to the row that is now where the pressed one was.
function redraw(event) {
  const index = event.target.closest("tr").sectionRowIndex;
  draw();
  byId("kernels").tBodies[0].rows[index]?.querySelector("button").focus();
}

function groupRow(item) {
  const [{ members }, template, worst] = [item, labelled(item), worstOf(item)];
  const isOpen = view.open.has(template);
  const onclick = (event) => {
    if (!view.open.delete(template)) view.open.add(template);
    save({});
    redraw(event);
  };
  const affected = members.filter((each) => each.kind === worst.kind || (about.grave > 1 && worst.kind > 0 && each.kind < about.grave));
  const button = element("button", { onclick, title: template, ariaExpanded: isOpen }, `${isOpen ? "▾" : "▸"} ${template}`);
  return row(item, button, "group", `: ${affected.length} of ${members.length}`);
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

// A template's row has the figures of the member that comes first by a column of numbers, or else of its worst.
function draw() {
  const groups = new Map();
  for (const kernel of view.chosen) {
    const key = view.state.flat ? kernel : kernel.name.template;
    groups.get(key)?.push(kernel) ?? groups.set(key, [kernel]);
  }
  const inOrder = (members) => sorted(members.map((kernel) => ({ kernel, isMember: true })));
  const isByNumber = numbers.includes(columnOf(view.state.sort));
  const itemOf = (members) => (members.length === 1 ? { kernel: members[0] } : { members, kernel: isByNumber ? inOrder(members)[0].kernel : members[0] });
  const rowsOf = (item) => {
    if (!item.members) return [kernelRow(item)];
    const members = view.open.has(labelled(item)) ? limited(labelled(item), MEMBER_ROWS, inOrder(item.members), (member) => [kernelRow(member)]) : [];
    return [groupRow(item), ...members];
  };
  byId("kernels").tBodies[0].replaceChildren(...limited(null, PAGE_ROWS, sorted([...groups.values()].map(itemOf)), rowsOf));
  for (const column of columns) {
    column.head.ariaSort = column.id !== view.state.sort ? null : view.state.down ? "descending" : "ascending";
  }
  markOpenRow();
}

function markOpenRow() {
  for (const row of document.querySelectorAll("[aria-current]")) row.removeAttribute("aria-current");
  byId(`kernel-${view.shown?.rank}`)?.closest("tr").setAttribute("aria-current", "true");
}

// The verdict and what leads come first, and the rest stays in its order.
function inPlaces(all) {
  const lead = [...all.filter((block) => block.verdict), ...all.flatMap((block) => block.lead ?? [])];
  return [lead, all.filter((block) => !block.verdict && !block.lead && !block.listing), all.flatMap((block) => block.listing ?? [])].map(blocks);
}

function describe(kernel) {
  const sides = kernel.old ? [kernel.old, kernel.figures] : [kernel.figures];
  const heads = [["", true], ...sides.map((_, side) => [kernel.old ? about.sides[side] : "", false])];
  const isLowerBound = (side, key) => key === "scratch_bytes" && side[figureAt("dynamic_stack")] === 1;
  const value = (side, key, figure) => (side ? `${side[figure] ?? "?"}${isLowerBound(side, key) ? "+" : ""}` : "");
  const rows = about.figures.map(([key, words], figure) => [[words, ""], ...sides.map((side) => [value(side, key, figure), ""])]);
  const places = [["VGPRs", kernel.figures?.[VGPRS]], ["LDS", kernel.figures?.[LDS]], ["block size", kernel.block]];
  const plots = (kernel.plots ?? []).map((curve, axis) => plot(places[axis][0], about.curves[curve], places[axis][1], kernel.figures[WAVES]));
  const limit = ["-", "?"].includes(kernel.limit) ? "" : `. Waves are limited by ${kernel.limit}`;
  const description = JSON.parse(kernel.description);
  const heading = description[0]?.line ? blocks(description.splice(0, 1)) : [];
  const [lead, rest] = inPlaces(description);
  return [
    element("h2", {}, titleOf(kernel)),
    element("p", { className: "dim" }, `${kernel.target}, in ${kernel.file}${limit}.`),
    ...heading,
    ...lead,
    ...rest,
    element("div", { className: "plots" }, ...plots),
    table([heads, rows]),
  ];
}

function showDetail() {
  const [link, detail, before] = [view.state.kernel, byId("detail"), view.shown];
  const hadFocus = detail.contains(document.activeElement);
  view.shown = link ? linked(link) : null;
  detail.hidden = !link;
  shield();
  markOpenRow();
  if (!link) return hadFocus && (byId(`kernel-${before?.rank}`) ?? byId("search")).focus();
  const content = view.shown ? describe(view.shown) : [element("p", {}, `This build has no kernel ${link}.`)];
  detail.replaceChildren(element("button", { onclick: hide }, "Close"), ...content);
  detail.scrollTop = 0;
  if (isNarrow.matches) detail.focus();
  for (const peak of detail.querySelectorAll("pre mark:first-of-type")) peak.parentNode.scrollTop = peak.offsetTop - 100;
}

// What the panel covers cannot take the focus.
function shield() {
  for (const part of document.querySelectorAll("header, #list, footer")) part.inert = isNarrow.matches && !byId("detail").hidden;
}

function hide() {
  save({ kernel: "" });
  showDetail();
}

// The kernel to look at first, with its trouble and its best remedy.
function first(kernel) {
  const button = element("button", { className: "name", title: titleOf(kernel), onclick: () => open(kernel) }, labelOf(kernel));
  const trouble = about.opens && kernel.reason ? ` ${kernel.reason}` : [about.kinds[kernel.kind], kernel.reason].filter(Boolean).join(", ");
  const next = kernel.next ? [element("br"), element("span", { className: "good" }, kernel.next)] : [];
  return element("p", { className: "first" }, button, about.opens && kernel.reason ? ` on ${kernel.target}:${trouble}` : ` on ${kernel.target}: ${trouble}`, ...next);
}

function fillHeader() {
  document.title = byId("title").textContent = `wavefit ${about.title}: ${about.inputs}`;
  const [lead, notes, listings] = inPlaces(about.summary);
  const isStep = (node) => node.textContent.startsWith("For causes");
  const [gist, [step, ...otherSteps]] = [lead.filter((node) => !isStep(node)), lead.filter(isStep)];
  const isTable = (node) => node.querySelector("table");
  const options = about.options && !notes.some((node) => node.textContent.includes(about.options)) ? [element("p", { className: "name dim" }, about.options)] : [];
  const worst = kernels.slice(0, about.title === "explain" ? 3 : 1).filter((kernel, at) => at === 0 || kernel.next);
  byId("lead").append(...options, ...gist.filter((node) => !isTable(node)), ...worst.map(first), step ?? "");
  byId("notes").append(...gist.filter(isTable), ...otherSteps, ...notes);
  if (listings.length) byId("notes").append(element("details", {}, element("summary", {}, "As the command line lists them"), ...listings));
  const hasBestCase = cells.some(([[text]]) => text.endsWith("*"));
  const legend = "Figures are static counts, and times are estimates unless a trace gave them.";
  document.querySelector("footer").textContent = legend + (hasBestCase ? " Waves with a * are for the block size that gives the most." : "");
}

fillHeader();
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
isNarrow.onchange = shield;
window.onpopstate = load;
window.onpageshow = (event) => event.persisted && load();
load();
