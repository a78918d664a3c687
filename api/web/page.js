// The page's state and its talk with the server. All paths are relative, so it works behind a proxy.

const $ = (id) => document.getElementById(id);
const state = { key: "", targets: [], target: null, language: "curl", latestRun: 0 };

class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

function problemOf(response, text) {
  const isOurs = response.headers.get("Content-Type")?.includes("problem+json");
  return isOurs ? JSON.parse(text) : { title: `HTTP ${response.status}`, detail: text.slice(0, 300) };
}

async function ask(path, body) {
  const headers = state.key ? { Authorization: `Bearer ${state.key}` } : {};
  const started = performance.now();
  const response = await fetch(path, { method: body === undefined ? "GET" : "POST", headers, body });
  const text = await response.text();
  const milliseconds = performance.now() - started;
  if (response.status === 401) $("login").hidden = false;
  if (!response.ok) throw new Refusal(problemOf(response, text));
  const stages = response.headers.get("Server-Timing") ?? "";
  return { text, milliseconds, stages, json: parseExact(text) };
}

// ---- The request ----

function currentCall() {
  const text = $("request").value;
  const options = {};
  if ($("backend").value) options.backend = $("backend").value;
  if ($("quantize").checked) options.quantize = "int8";
  if ($("verify").checked) options.verify = true;
  let request = null;
  try {
    request = parseExact(text);
  } catch {
    // Running it gives the server's account of what is wrong, and where.
  }
  const base = new URL(".", location).href.slice(0, -1);
  return { base, target: state.target, text, request, options, needsKey: state.key !== "" };
}

function showRequest() {
  const call = currentCall();
  $("request").rows = Math.min(Math.max(call.text.split("\n").length + 1, 9), 26);
  if (call.request) showTensors($("inputs"), call.request.inputs);
  $("snippet").textContent = state.language === "curl" ? curlSnippet(call) : pythonSnippet(call);
}

function showLanguage(language) {
  state.language = language;
  for (const name of ["curl", "python"]) $(`show-${name}`).ariaPressed = name === language;
  showRequest();
}

// Selecting works on plain HTTP too, where browsers withhold the clipboard object.
function copySnippet() {
  getSelection().selectAllChildren($("snippet"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  $("copy").textContent = "Copied";
  setTimeout(() => { $("copy").textContent = "Copy"; }, 1200);
}

// ---- The reply ----

function showProblem(error) {
  const { title, detail, pointer } = error.problem ?? { title: "No answer", detail: error.message };
  $("problem").replaceChildren(element("b", {}, title), detail, element("code", {}, pointer ?? ""));
  $("problem").hidden = false;
  $("result").hidden = true;
  const [, group, name] = (pointer ?? "").split("/");
  for (const input of $("inputs").children) {
    input.classList.toggle("at-fault", group === "inputs" && input.dataset.name === name);
  }
}

function showReply({ text, milliseconds, stages, json }) {
  const fact = (label, className = "", title = "") =>
    element("span", { className: `fact ${className}`, title }, label);
  const served = [...stages.matchAll(/dur=([\d.]+)/g)].reduce((sum, [, part]) => sum + +part, 0);
  const facts = [
    fact(`${served.toFixed(3)} ms in the server`, "", stages.replaceAll(";dur=", " ")),
    fact(`${milliseconds.toFixed(1)} ms in all`),
  ];
  if (json.backend) facts.unshift(fact(json.backend, "", json.device ?? ""));
  if (json.emulated) facts.push(fact("emulated", "", json.device ?? ""));
  if (json.verify?.match) facts.push(fact("matches cpu", "good"));
  else if (json.verify) facts.push(fact(`${json.verify.mismatches} differ from cpu`, "bad"));
  $("facts").replaceChildren(...facts);
  showTensors($("outputs"), json.outputs);
  $("reply").textContent = text.length > 1e5 ? `${text.slice(0, 1e5)}…` : spell(json, 0);
  $("problem").hidden = true;
  $("result").hidden = false;
}

function showPlan(plan) {
  $("plan").hidden = !plan;
  $("verdicts").replaceChildren(...Object.entries(plan?.json.backends ?? {}).map(
    ([name, { supported, reason }]) => element("tr", {},
      element("th", { className: supported ? "good" : "bad" }, `${supported ? "✓" : "✗"} ${name}`),
      element("td", {}, reason || (supported ? "takes it" : "")))));
}

async function run() {
  const thisRun = ++state.latestRun;
  const { target, text, options } = currentCall();
  const planQuery = queryOf(options.quantize ? { quantize: options.quantize } : {});
  showRequest();
  $("workspace").classList.add("stale");
  const outcome = await ask(target.path + queryOf(options), text).catch((error) => error);
  if (thisRun !== state.latestRun) return;
  if (outcome instanceof Error) showProblem(outcome);
  else showReply(outcome);
  const plan = await ask(`${target.path}/plan${planQuery}`, text).catch(() => null);
  if (thisRun !== state.latestRun) return;
  showPlan(plan);
  $("workspace").classList.remove("stale");
}

// ---- Choosing an op or a model ----

function signatureOf({ args, inputs, outputs, outputs_are_list: isList }) {
  const part = (name, rest, title = "") => element("span", { title }, element("b", {}, name), rest);
  const parts = args?.map((arg) => part(arg.name,
    arg.optional ? `=${python(arg.default ?? null)}` : "",
    [arg.kind, ...(arg.choices ?? arg.dtypes ?? [])].join(" ")))
    ?? Object.entries(inputs).map(([name, { dtype, shape }]) =>
      part(name, `: ${dtype}[${shape.join(", ")}]`));
  const results = args ? outputs : Object.keys(outputs);
  return ["(", ...parts.flatMap((node, i) => (i ? [", ", node] : [node])),
    `) → ${results.join(", ")}${isList ? ".0, …" : ""}`];
}

// A model whose smallest inputs are large has no example: its data is left for the user to give.
async function exampleOf(target) {
  const example = target.example ?? (await ask(target.path)).json.example;
  const blank = ([name, { dtype, shape }]) =>
    [name, { dtype, shape: shape.map((size) => target.dims[size]?.min ?? size), data: [] }];
  return example ?? { inputs: Object.fromEntries(Object.entries(target.inputs).map(blank)) };
}

async function choose() {
  const find = (path) => state.targets.find((target) => target.path === path);
  const target = find(location.hash.slice(1)) ?? find("ops/gather") ?? state.targets[0];
  if (!target) return;
  state.target = target;
  const example = await exampleOf(target);
  if (state.target !== target) return;
  document.title = `${target.name} · opserve`;
  $("name").textContent = target.name;
  $("summary").textContent = target.summary ?? "A served model.";
  $("signature").replaceChildren(...signatureOf(target));
  $("request").value = spell(example, 0);
  $("workspace").hidden = false;
  markTarget();
  await run();
}

function markTarget() {
  $("targets").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = [...$("targets").children].find((node) => node.hash === `#${state.target?.path}`);
  link?.setAttribute("aria-current", "page");
  link?.scrollIntoView({ block: "nearest" });
}

function showTargets() {
  const wanted = $("filter").value.trim().toLowerCase();
  const link = (target) => element("a", { href: `#${target.path}` }, target.name);
  $("targets").replaceChildren(...["models", "ops"].flatMap((group) => {
    const links = state.targets.filter((target) =>
      target.group === group && target.name.toLowerCase().includes(wanted)).map(link);
    return links.length ? [element("h2", {}, `${group} · ${links.length}`), ...links] : [];
  }));
  markTarget();
}

async function load() {
  const list = async (group) => (await ask(group)).json[group];
  const [models, ops, backends] = await Promise.all(["models", "ops", "backends"].map(list));
  state.targets = Object.entries({ models, ops }).flatMap(([group, targets]) => targets
    .map((target) => ({ ...target, group, path: `${group}/${encodeURIComponent(target.name)}` }))
    .sort((a, b) => (a.name < b.name ? -1 : 1)));
  $("backend").replaceChildren(element("option", { value: "" }, "default backend"),
    ...backends.map(({ name, available, reason }) =>
      element("option", { disabled: !available, title: reason ?? "" }, name)));
  $("options").hidden = backends.length < 2;
  $("login").hidden = $("notice").hidden = true;
  showTargets();
  await choose();
}

function showFailure(error) {
  if (!$("login").hidden) {
    $("login-note").textContent = state.key && "That is not the key.";
    return;
  }
  $("notice").textContent = error.message;
  $("notice").hidden = false;
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  state.key = $("key").value.trim();
  load().catch(showFailure);
};
$("filter").oninput = showTargets;
$("filter").onkeydown = (event) => {
  if (event.key === "Enter") $("targets").querySelector("a")?.click();
};
$("request").oninput = () => {
  $("workspace").classList.add("stale");
  showRequest();
};
$("request").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
};
$("run").onclick = $("options").onchange = run;
$("reset").onclick = window.onhashchange = () => choose().catch(showFailure);
$("show-curl").onclick = () => showLanguage("curl");
$("show-python").onclick = () => showLanguage("python");
$("copy").onclick = copySnippet;
load().catch(showFailure);
