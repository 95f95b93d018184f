// The form of one stream. It sends only what the user changed, so secrets that it never had stay as they are.

import { ask, sentence } from "./requests.js";

const form = document.getElementById("stream");
const { address, name } = form.dataset;

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function pairsOf(text, sign) {
  return Object.fromEntries(linesOf(text).map((line) => {
    const at = line.indexOf(sign);
    if (at < 1) throw new Error(`Each line needs a name, then “${sign}”, then a value.`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  }));
}

function valueOf({ name, type, value, defaultValue, dataset: { sign } }) {
  if (sign) {
    const removed = Object.keys(pairsOf(defaultValue, sign)).map((key) => [key, null]);
    return { ...Object.fromEntries(removed), ...pairsOf(value, sign) };
  }
  if (type === "textarea") return linesOf(value);
  const text = type === "password" ? value : value.trim();
  if (!text) return null;
  return type === "number" || (name === "track" && /^\d+$/.test(text)) ? Number(text) : text;
}

function changes() {
  const fields = [...form.querySelectorAll("input, textarea")].filter((field) => field.value !== field.defaultValue);
  const body = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
  if (body.password) body.username = valueOf(form.elements.username);
  return body;
}

function show(...notices) {
  const paragraphs = notices.map(([tone, textContent]) => Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent }));
  document.getElementById("outcome").replaceChildren(...paragraphs);
}

async function send(method, url, body) {
  return JSON.parse(await ask(url, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }));
}

async function busy(button, work) {
  button.disabled = true;
  try {
    await work();
  } catch ({ message }) {
    show(["bad", sentence(message)]);
  }
  button.disabled = false;
}

async function save(body) {
  const saved = await send(name ? "PATCH" : "POST", address, body);
  if (saved.dropped.length) sessionStorage.dropped = saved.dropped.join(" and ");
  location.assign(saved.dropped.length ? location.pathname : "/stream-settings?" + new URLSearchParams({ search: saved.name }));
}

function notice({ source, failure, format, level_db, title }) {
  if (failure) return ["bad", `${source}: ${failure}`];
  return ["good", `${source}: ${format}, at ${Math.round(level_db)} dB${title ? `, playing “${title}”` : ""}`];
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  busy(document.getElementById("save"), () => save(changes()));
});

document.getElementById("pause")?.addEventListener("click", ({ target }) => {
  busy(target, () => save({ ...changes(), paused: target.value === "true" }));
});

document.getElementById("try")?.addEventListener("click", ({ target }) => busy(target, async () => {
  show(["plain", "Listening…"]);
  const { items } = await send("POST", "/api/v1/stream-trials", { ...changes(), name });
  show(...items.map(notice));
}));

if (sessionStorage.dropped) {
  show(["warn", `Saved. The stream has another server now, so it lost its ${sessionStorage.dropped}.`]);
  delete sessionStorage.dropped;
}
