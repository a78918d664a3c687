// JSON with its numbers kept as written, and tensors drawn as coloured grids.

// JavaScript's own numbers would round an int64 and turn 1.0 into 1.
class Numeral {
  constructor(text) { this.text = text; }
  toString() { return this.text; }
}

const isObject = (value) => value?.constructor === Object;

// Each string gets a "$" and each number a "#", so that JSON.parse leaves the numbers as text.
function parseExact(text) {
  const token = /"(?:[^"\\]|\\.)*"(\s*:)?|-?(?:\d[\d.eE+-]*|Infinity)|NaN/g;
  const mark = (found, colon) =>
    colon ? found : found[0] === '"' ? `"$${found.slice(1)}` : `"#${found}"`;
  return JSON.parse(text.replace(token, mark), (_, value) =>
    typeof value !== "string" ? value
      : value[0] === "#" ? new Numeral(value.slice(1)) : value.slice(1));
}

// On one line if that fits in `room` columns, and otherwise with a line for each member.
function spell(value, room = Infinity, atom = jsonAtom, indent = "") {
  if (!Array.isArray(value) && !isObject(value)) return atom(value);
  const [open, close] = isObject(value) ? "{}" : "[]";
  const members = Object.entries(value).map(([key, member]) =>
    [isObject(value) ? `${JSON.stringify(key)}: ` : "", member]);
  const line = open + members.map(([label, member]) =>
    label + spell(member, Infinity, atom)).join(", ") + close;
  const isRow = Array.isArray(value) && !value.some((item) => Array.isArray(item) || isObject(item));
  if (line.length <= room || isRow) return line;
  const inner = `${indent}  `;
  const lines = members.map(([label, member]) =>
    inner + label + spell(member, COLUMNS - inner.length - label.length, atom, inner));
  return `${open}\n${lines.join(",\n")}\n${indent}${close}`;
}

const COLUMNS = 62;
const jsonAtom = (value) => (value instanceof Numeral ? value.text : JSON.stringify(value));

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Any of a tensor's JSON forms as {dtype, shape, data}, with flat data.
function flatten(tensor) {
  const { dtype, shape, data } = isObject(tensor) ? tensor : { data: tensor };
  const nesting = [];
  for (let level = data; Array.isArray(level); level = level[0]) nesting.push(level.length);
  return {
    dtype,
    shape: Array.isArray(shape) ? shape.map(Number) : nesting,
    data: [data ?? []].flat(Infinity),
  };
}

const MOST = { slices: 6, rows: 8, columns: 10 };
const HUE = { positive: 224, negative: 26, special: 300 };

function cell(value, largest) {
  const text = String(value ?? ""), number = Number(value);
  const short = /[.e]/.test(text) && text.length > 7 && Number.isFinite(number)
    ? String(Number(number.toPrecision(4))) : text.replace("Infinity", "∞");
  const node = element("td", { title: text }, short);
  const kind = !Number.isFinite(number) ? "special" : number < 0 ? "negative" : "positive";
  node.style.setProperty("--hue", HUE[kind]);
  node.style.setProperty("--depth", kind === "special" ? 0.6 : Math.abs(number) / (largest || 1));
  return node;
}

const upTo = (count, most) => [...Array(Math.min(count, most)).keys()];

function sliceLabel(slice, outer) {
  const position = outer.reduceRight(([rest, ...found], size) =>
    [Math.floor(rest / size), rest % size, ...found], [slice]);
  return `[${position.slice(1).join(", ")}]`;
}

function grids({ shape, data }) {
  const outer = shape.slice(0, -2), [rows, columns] = [1, 1, ...shape].slice(-2);
  const largest = data.reduce((most, value) =>
    (Number.isFinite(Number(value)) ? Math.max(most, Math.abs(value)) : most), 0);
  return upTo(data.length / (rows * columns), MOST.slices).map((slice) =>
    element("table", { className: "grid" },
      ...(outer.length ? [element("caption", {}, sliceLabel(slice, outer))] : []),
      ...upTo(rows, MOST.rows).map((row) => element("tr", {},
        ...upTo(columns, MOST.columns).map((column) =>
          cell(data[(slice * rows + row) * columns + column], largest))))));
}

function figure(name, json) {
  const tensor = flatten(json), { dtype, shape, data } = tensor;
  const isWhole = shape.every((size) => Number.isInteger(size) && size > 0)
    && data.length === shape.reduce((count, size) => count * size, 1);
  const slices = element("div", { className: "slices" }, ...(isWhole ? grids(tensor) : []));
  const widths = [...slices.querySelectorAll("td")].map((node) => node.textContent.length);
  const shown = widths.length;
  slices.style.setProperty("--characters", Math.max(3, ...widths));
  const note = !data.length ? "empty" : !isWhole ? "the data does not fill the shape"
    : shown < data.length ? `${shown} of ${data.length} values shown` : "";
  const caption = element("figcaption", {}, element("b", {}, name), " ",
    element("span", {}, `${dtype ?? ""} [${shape.join(", ")}]`));
  const node = element("figure", {}, caption, slices, element("small", {}, note));
  node.dataset.name = name;
  return node;
}

function showTensors(container, tensors) {
  const entries = isObject(tensors) ? Object.entries(tensors) : [];
  container.replaceChildren(...entries.map(([name, tensor]) => figure(name, tensor)));
}

