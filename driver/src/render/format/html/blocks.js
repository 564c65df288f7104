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

// A curve is `x, waves, x, waves, ...`. Each step is labelled where there is room.
function plot(axis, curve, at, waves) {
  const [most, top] = [Math.max(curve.at(-2), at), Math.max(1, waves, ...curve.filter((_, index) => index % 2))];
  const [x, y] = [(value) => 24 + (value / most) * 160, (value) => 100 - (value / top) * 76];
  const labels = [];
  let [path, last] = [`M${x(0)} ${y(curve[1])}`, 0];
  for (let index = 0; index < curve.length; index += 2) {
    const [edge, level] = curve.slice(index);
    path += `V${y(level)}H${x(edge)}`;
    if (x(edge) - last < 30) continue;
    last = x(edge);
    labels.push(label(last, 114, "middle", edge), label(last - 2, y(level) - 3, "end", level));
  }
  return drawing(
    "svg",
    { viewBox: "0 0 208 120", role: "img", "aria-label": `Waves against ${axis}: ${waves} at ${at}` },
    drawing("path", { class: "axis", d: "M24 16V100H192" }),
    drawing("path", { d: path }),
    drawing("circle", { cx: x(at), cy: y(waves), r: 4 }),
    label(107, 10, "middle", `waves by ${axis}: ${at}`),
    ...labels,
  );
}

// Both axes are logarithmic. The ridge is in the middle, with three decades on each side.
function roofline({ bytes, flops, flops_per_second: rate, peak_bytes_per_second: bandwidth, peak_flops_per_second: peak }) {
  const decades = (value, least, most) => Math.min(most, Math.max(least, Math.log10(value)));
  const [x, y] = [170 + 45 * decades((flops / bytes) * (bandwidth / peak), -3, 3), 25 - 30 * decades(rate / peak, -3, 0)];
  return drawing(
    "svg",
    { class: "roofline", viewBox: "0 0 320 140", role: "img", "aria-label": "Roofline" },
    drawing("path", { class: "axis", d: "M35 15V115H310" }),
    drawing("path", { d: "M35 115L170 25H310" }),
    drawing("circle", { cx: x, cy: y, r: 4 }),
    label(310, 19, "end", `arithmetic: ${(peak / 1e12).toPrecision(3)} TFLOP/s`),
    label(42, 32, "start", `memory: ${(bandwidth / 1e12).toPrecision(2)} TB/s`),
    label(172, 132, "middle", `${bytes ? (flops / bytes).toPrecision(2) : "∞"} FLOP a byte, ${(rate / 1e12).toPrecision(2)} TFLOP/s`),
  );
}

function source(lines) {
  const most = (column) => Math.max(...lines.map((line) => line[column] ?? 0));
  const bar = (value, column) => element("div", { className: "bar" }, element("div", { style: `width: ${(100 * value) / (most(column) || 1)}%` }));
  const row = (className, ...cells) => element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  const rows = lines.flatMap(([file, line, share, vgprs, text, notes], index) => [
    ...(file === lines[index - 1]?.[0] ? [] : [row("dim", "line", "time", "", "VGPRs", "", file)]),
    row(share && share === most(2) ? "peak" : "", line, share == null ? "" : `${Math.round(100 * share)}%`, bar(share, 2), vgprs ?? "", bar(vgprs, 3), text),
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

const BLOCKS = {
  line: (all) => element("p", {}, ...spans(all)),
  item: (all) => element("p", { className: "item" }, ...spans(all)),
  verdict: (all) => element("p", { className: "verdict" }, ...spans(all)),
  code: (text) => element("pre", {}, ...text.split(/(.*◀ peak.*)/).map((part, at) => (at % 2 ? element("mark", {}, part) : part))),
  table,
  bars,
  roofline,
  source,
};
const blocks = (all) => all.flatMap((block) => Object.entries(block).map(([kind, content]) => BLOCKS[kind](content)));

