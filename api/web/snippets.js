// A call as text to copy. `call` is {base, target, text, request, options, needsKey}.

const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function queryOf(options) {
  const query = new URLSearchParams(options).toString().replaceAll("%2C", ",");
  return query && `?${query}`;
}

function curlSnippet({ base, target, text, request, options, needsKey }) {
  return [
    `curl ${shellQuote(`${base}/${target.path}${queryOf(options)}`)}`,
    ...(needsKey ? ['-H "Authorization: Bearer $OPSERVE_API_KEY"'] : []),
    `-d ${shellQuote(request ? spell(request) : text)}`,
  ].join(" \\\n  ");
}

function pythonAtom(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  return /^(NaN|-?Infinity)$/.test(value) ? `float("${value}")` : jsonAtom(value);
}

const python = (value) => spell(value, Infinity, pythonAtom);
const NUMPY_DTYPE = /^(u?int(8|16|32|64)|float(16|32|64)|bool)$/;

// The client takes a tensor in any JSON form; an array is shown where it means the same.
function pythonTensor(tensor) {
  if (!isObject(tensor) || !NUMPY_DTYPE.test(tensor.dtype)) return python(tensor);
  const array = `np.array(${python(tensor.data ?? [])}, "${tensor.dtype}")`;
  return tensor.shape ? `${array}.reshape(${python(tensor.shape)})` : array;
}

function pythonCall({ target, request, options }) {
  const members = (object) => Object.entries(isObject(object) ? object : {});
  const inputs = members(request.inputs).map(([name, tensor]) => [name, pythonTensor(tensor)]);
  const lines = (items) => items.map((item) => `    ${item},\n`).join("");
  const name = JSON.stringify(target.name);

  const isArg = ([key]) => target.args?.some((arg) => arg.name === key);
  const params = members(request.params).map(([key, value]) => [key, python(value)]);
  if (target.args && !members(options).length && [...inputs, ...params].every(isArg)) {
    const args = [...inputs, ...params].map(([key, value]) => `${key}=${value}`);
    return `result = client.ops.${target.name}(\n${lines(args)})\nprint(result)`;
  }
  const named = inputs.map(([key, value]) => `${JSON.stringify(key)}: ${value}`);
  const rest = members(options).map(([key, value]) => `, ${key}=${python(value)}`).join("");
  const run = target.args
    ? `client.run(${name}, inputs, ${python(request.params ?? {})}${rest})`
    : `client.model(${name}).run(inputs${rest})`;
  return `inputs = {\n${lines(named)}}\nresult = ${run}\nprint(result.outputs)`;
}

function pythonSnippet(call) {
  if (!isObject(call.request)) return "# The request is not a JSON object.";
  const body = pythonCall(call);
  const key = call.needsKey ? ', api_key=os.environ["OPSERVE_API_KEY"]' : "";
  return [
    ...(key ? ["import os"] : []),
    ...(body.includes("np.array(") ? ["import numpy as np"] : []),
    "import opserve\n",
    `client = opserve.Client(${JSON.stringify(call.base)}${key})`,
    body,
  ].join("\n");
}

