// Everything from the data reaches the page as a text node or an attribute, never as markup.
"use strict";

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

const label = (x, y, anchor, words) => drawing("text", { x, y, "text-anchor": anchor }, words);
const scrolling = (...children) => element("div", { className: "scroll" }, ...children);
const spans = (all) => all.map(([text, className]) => element("span", { className }, text));

// Each axis has pairs of a place and its words.
function axes([left, top, right, bottom], xs, ys) {
  const marks = xs.map(([x]) => `M${x} ${bottom}v4`).join("") + ys.map(([y]) => `M${left} ${y}h-4`).join("");
  return [
    drawing("path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}${marks}` }),
    ...xs.map(([x, words]) => label(x, bottom + 16, "middle", words)),
    ...ys.map(([y, words]) => label(left - 7, y + 4, "end", words)),
  ];
}

// From 0, in at most four steps of a power of two.
function ticks(most) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(most / 4)));
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
}

// A curve is `x, waves, x, waves, ...`.
function plot(axis, curve, at, waves) {
  const [most, top] = [Math.max(curve.at(-2), at), Math.max(1, waves, ...curve.filter((_, index) => index % 2))];
  const [x, y] = [(value) => 28 + (value / most) * 160, (value) => 100 - (value / top) * 76];
  let path = `M${x(0)} ${y(curve[1])}`;
  for (let index = 0; index < curve.length; index += 2) path += `V${y(curve[index + 1])}H${x(curve[index])}`;
  const words = (value) => (axis === "LDS" && value ? `${value / 1024}K` : value);
  return drawing(
    "svg",
    { viewBox: "0 0 208 122", role: "img", "aria-label": `Waves against ${axis}: ${waves} at ${at}` },
    ...axes([28, 20, 190, 100], ticks(most).map((value) => [x(value), words(value)]), ticks(top).map((value) => [y(value), value])),
    drawing("path", { d: path }),
    drawing("circle", { cx: x(at), cy: y(waves), r: 4 }),
    label(107, 11, "middle", `waves by ${axis}: ${at}`),
  );
}

// Both axes are logarithmic. The ridge is near the middle, with three decades on each side.
function roofline({ least_bytes: bytes, flops, flops_per_second: rate, peak_bytes_per_second: bandwidth, peak_flops_per_second: peak }) {
  const [ridge, roof] = [Math.log10(peak / bandwidth), Math.log10(peak / 1e12)];
  const within = (value, least, most) => Math.min(most, Math.max(least, value));
  const [x, y] = [(power) => 180 + 44 * within(power - ridge, -3, 3), (power) => 30 - 30 * within(power - roof, -3, 0)];
  const decades = (last, count, place) => Array.from({ length: count }, (_, at) => Math.floor(last) - at).map((power) => [place(power), +(10 ** power).toPrecision(1)]);
  return drawing(
    "svg",
    { class: "roofline", viewBox: "0 0 336 158", role: "img", "aria-label": "Roofline" },
    ...axes([48, 22, 316, 120], decades(ridge + 3, 6, x), decades(roof, 3, y)),
    drawing("path", { d: "M48 120L180 30H316" }),
    drawing("circle", { cx: x(Math.log10(flops / bytes)), cy: y(Math.log10(rate / 1e12)), r: 4 }),
    label(4, 12, "start", "TFLOP/s"),
    label(182, 153, "middle", "FLOP for each byte that it must move"),
  );
}

function source(lines) {
  const most = (column) => Math.max(...lines.map((line) => line[column] ?? 0));
  const [mostTime, mostRegisters] = [most(2), most(3)];
  const bar = (value, most, className) => element("div", { className: `bar ${value && value === most ? className : ""}` }, element("div", { style: `width: ${(100 * value) / (most || 1)}%` }));
  const row = (className, ...cells) => element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  const rows = lines.flatMap(([file, line, share, vgprs, text, notes], index) => [
    ...(file === lines[index - 1]?.[0] ? [] : [row("dim", "line", "time", "", "VGPRs", "", file)]),
    row("", line, share == null ? "" : `${Math.round(100 * share)}%`, bar(share, mostTime, "peak"), vgprs ?? "", bar(vgprs, mostRegisters, "peak"), text),
    ...notes.map((note) => element("tr", {}, element("td", { colSpan: 6, className: "caution note" }, note))),
  ]);
  return scrolling(element("table", { className: "source" }, ...rows));
}

function bars(all) {
  const most = Math.max(...all.map(([, , value]) => value));
  const bar = (value) => element("div", { className: "bar wide" }, element("div", { style: `width: ${(100 * value) / most}%` }));
  const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", { className: "left" }, cell)));
  return scrolling(element("table", {}, ...all.map(([side, words, value]) => row(side, bar(value), words))));
}

function table([columns, rows]) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell, at) => element(tag, { className: columns[at][1] ? "left" : "right" }, cell)));
  return scrolling(element("table", {}, row("th", columns.map(([title]) => title)), ...rows.map((cells) => row("td", spans(cells)))));
}

// Sentences wrap. Source lines do not, since marks lie under them.
function code(text) {
  const kind = (line) => (line.includes("◀ peak") ? ["mark", {}] : ["span", { className: /^\s*=|^\s*[a-z ]+:/.test(line) ? "wraps" : "" }]);
  return element("pre", {}, ...text.split(/(?<=\n)/).map((line) => element(...kind(line), line)));
}

const BLOCKS = {
  line: (all) => element("p", {}, ...spans(all)),
  item: (all) => element("p", { className: "item" }, ...spans(all)),
  verdict: (all) => element("p", { className: "verdict" }, ...spans(all)),
  code,
  table,
  bars,
  roofline,
  source,
};
const blocks = (all) => all.flatMap((block) => Object.entries(block).map(([kind, content]) => BLOCKS[kind](content)));

