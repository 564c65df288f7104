// Everything from the data reaches the page as a text node or an attribute, never as markup.
"use strict";
const byId = (id) => document.getElementById(id);
const [about, packed] = JSON.parse(byId("data").textContent);
const [SCRATCH, WAVES, VGPRS, LDS] = [0, 1, 2, 3];
const PAGE_ROWS = 200;

const names = about.names.map((parts) => {
  const [template, ...rest] = parts.map((part) => about.texts[part]);
  const list = rest.length ? `<${rest.join(", ")}>` : "";
  return { template, list, lower: (template + list).toLowerCase() };
});
const kernels = packed.map(([name, kind, places, figures, old, block, plots, notes, live], rank) => {
  const [target, file, variant, limit] = places.map((place) => about.texts[place]);
  return { name: names[name], kind, target, file, variant, limit, figures, old, block, plots, notes, live, rank };
});
const variantOf = (kernel) => (kernel.variant ? ` [${kernel.variant}]` : "");
const titleOf = (kernel) => kernel.name.template + kernel.name.list + variantOf(kernel);

const columns = [
  { label: "kernel", key: (kernel) => kernel.name.lower },
  { label: "severity", key: (kernel) => kernel.rank },
  { label: "target", key: (kernel) => kernel.target },
  ...[SCRATCH, WAVES, VGPRS, LDS].map((figure) => ({
    label: about.labels[figure],
    key: (kernel) => kernel.figures?.[figure] ?? -1,
    worstIsHigh: figure !== WAVES,
  })),
];
const view = { column: columns[1], descending: false, rows: PAGE_ROWS, open: new Set(), chosen: [], opener: null };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function figureCell(kernel, figure) {
  const [old, now] = [kernel.old?.[figure], kernel.figures?.[figure]];
  if (old == null || old === now) return element("td", {}, now ?? "?");
  const className = now == null ? "" : now > old === (figure === WAVES) ? "good" : "bad";
  return element("td", { className }, `${old} → ${now ?? "?"}`);
}

function row(kernel, button, place, className) {
  const kind = element("td", { className: kernel.kind < about.grave ? "bad" : "" }, about.kinds[kernel.kind]);
  const figures = [SCRATCH, WAVES, VGPRS, LDS].map((figure) => figureCell(kernel, figure));
  return element("tr", { className }, element("td", {}, button), kind, element("td", {}, place), ...figures);
}

function kernelRow(kernel, isMember) {
  const label = isMember && kernel.name.list ? kernel.name.list + variantOf(kernel) : titleOf(kernel);
  const button = element("button", { title: titleOf(kernel), onclick: () => show(kernel, button) }, label);
  return row(kernel, button, kernel.target, isMember ? "member" : "");
}

function groupRow(template, members, index) {
  const isOpen = view.open.has(template);
  const onclick = () => {
    if (!view.open.delete(template)) view.open.add(template);
    draw();
    byId("kernels").tBodies[0].rows[index].querySelector("button").focus();
  };
  const button = element("button", { onclick, title: template, ariaExpanded: isOpen }, `${isOpen ? "▾" : "▸"} ${template}`);
  return row(members[0], button, `${members.length} kernels`, "group");
}

function choose() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [kind, target] = [byId("kind").value, byId("target").value];
  const has = (kernel, word) => kernel.name.lower.includes(word) || `${kernel.file} ${kernel.variant}`.toLowerCase().includes(word);
  view.chosen = kernels.filter(
    (kernel) => (!kind || kernel.kind === +kind) && (!target || kernel.target === target) && words.every((word) => has(kernel, word)),
  );
  const [key, sign] = [view.column.key, view.descending ? -1 : 1];
  view.chosen.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
  view.rows = PAGE_ROWS;
  draw();
}

function draw() {
  const groups = new Map();
  for (const kernel of view.chosen) {
    const key = byId("grouped").checked ? kernel.name.template : kernel;
    groups.get(key)?.push(kernel) ?? groups.set(key, [kernel]);
  }
  const rows = [];
  for (const [template, members] of groups) {
    if (rows.length > view.rows) break;
    rows.push(members.length > 1 ? groupRow(template, members, rows.length) : kernelRow(members[0], false));
    if (members.length > 1 && view.open.has(template)) {
      rows.push(...members.slice(0, view.rows).map((kernel) => kernelRow(kernel, true)));
    }
  }
  byId("kernels").tBodies[0].replaceChildren(...rows);
  byId("more").hidden = rows.length <= view.rows;
  byId("count").textContent = `${view.chosen.length} of ${kernels.length} kernels`;
  for (const column of columns) {
    column.head.ariaSort = column !== view.column ? null : view.descending ? "descending" : "ascending";
  }
}

function plot(label, curve, at, waves) {
  const [most, top] = [Math.max(curve.at(-2), at), Math.max(1, waves, ...curve.filter((_, index) => index % 2))];
  const [x, y] = [(value) => 24 + (value / most) * 166, (value) => 100 - (value / top) * 80];
  let path = `M${x(0)} ${y(curve[1])}`;
  for (let index = 0; index < curve.length; index += 2) path += `V${y(curve[index + 1])}H${x(curve[index])}`;
  const text = (left, down, anchor, words) => drawing("text", { x: left, y: down, "text-anchor": anchor }, words);
  return drawing(
    "svg",
    { viewBox: "0 0 200 120", role: "img", "aria-label": `Waves against ${label}: ${waves} at ${at}` },
    drawing("path", { class: "axis", d: "M24 16V100H192" }),
    drawing("path", { d: path }),
    drawing("circle", { cx: x(at), cy: y(waves), r: 4 }),
    text(107, 10, "middle", `waves by ${label}: ${at}`),
    text(19, 24, "end", top),
    text(19, 104, "end", 0),
    text(192, 114, "end", most),
  );
}

function source({ rows, peak }) {
  const line = ([place, live, text]) => {
    const bar = element("div", { style: `width: ${(100 * live) / (peak || 1)}%` });
    const cells = [place, live ?? "", element("div", { className: "bar" }, bar), text].map((cell) => element("td", {}, cell));
    return element("tr", { className: live === peak ? "peak" : live === null ? "dim" : "" }, ...cells);
  };
  return element("div", { className: "scroll" }, element("table", { className: "source" }, ...rows.map(line)));
}

function show(kernel, opener) {
  const sides = kernel.old ? [kernel.old, kernel.figures] : [kernel.figures];
  const heads = ["", ...(kernel.old ? about.sides : [])].map((side) => element("th", {}, side));
  const figureRow = (label, figure) =>
    element("tr", {}, element("th", { scope: "row" }, label), ...sides.map((side) => element("td", {}, side?.[figure] ?? "?")));
  const places = [["VGPRs", kernel.figures?.[VGPRS]], ["LDS", kernel.figures?.[LDS]], ["block size", kernel.block]];
  const plots = (kernel.plots ?? []).map((curve, axis) => plot(places[axis][0], about.curves[curve], places[axis][1], kernel.figures[WAVES]));
  const notes = [...kernel.notes.map((note) => about.texts[note]), ...(kernel.live?.notes ?? [])];
  const limit = ["-", "?"].includes(kernel.limit) ? "" : `. Waves are limited by ${kernel.limit}`;
  byId("detail").replaceChildren(
    element("button", { onclick: hide }, "Close"),
    element("h2", {}, titleOf(kernel)),
    element("p", { className: "dim" }, `${kernel.target}, in ${kernel.file}${limit}.`),
    element("div", { className: "plots" }, ...plots),
    kernel.live ? source(kernel.live) : "",
    element("ul", {}, ...notes.map((note) => element("li", {}, note))),
    element("table", {}, element("tr", {}, ...heads), ...about.labels.map(figureRow)),
  );
  byId("detail").hidden = false;
  view.opener = opener;
  if (opener) byId("detail").focus();
}

function hide() {
  byId("detail").hidden = true;
  view.opener?.focus();
}

document.title = byId("title").textContent = `wavefit ${about.title}`;
byId("notes").append(...about.notes.map((note) => element("p", {}, note)));
about.kinds.forEach((words, kind) => {
  const number = kernels.filter((kernel) => kernel.kind === kind).length;
  if (number) byId("kind").append(element("option", { value: kind }, `${words} (${number})`));
});
for (const target of [...new Set(kernels.map((kernel) => kernel.target))].sort()) byId("target").append(element("option", {}, target));
for (const column of columns) {
  const onclick = () => {
    view.descending = view.column === column ? !view.descending : Boolean(column.worstIsHigh);
    view.column = column;
    choose();
  };
  column.head = element("th", { scope: "col" }, element("button", { onclick }, column.label));
}
byId("kernels").tHead.append(element("tr", {}, ...columns.map((column) => column.head)));
byId("controls").oninput = choose;
byId("more").onclick = () => {
  view.rows *= 2;
  draw();
};
document.onkeydown = (event) => {
  if (event.key === "Escape") hide();
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
};
choose();
if (kernels[0]?.live) show(kernels[0], null);
