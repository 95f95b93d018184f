// The inbox of discoveries. A decision moves on to the next at once, and is sent meanwhile, one after another.

import { ask, sentence } from "./requests.js";
import { Waveform } from "./waveform.js";

const [NUDGE_S, LONG_NUDGE_S, EDGE_S] = [0.1, 1, 2];

const element = (id) => document.getElementById(id);
const [list, form, canvas] = ["discoveries", "accept", "waveform"].map(element);
const waveform = new Waveform(canvas);
const [typed, dismissed] = [new WeakMap(), []];
let [chosen, sample, samples, sending, unsent] = [null, null, new Map(), Promise.resolve(), 0];

const rows = () => [...list.querySelectorAll("[role=option]:not([hidden])")];
const beside = (step) => rows()[rows().indexOf(chosen) + step];
const nameOf = (row) => row.dataset.title || row.id;

function sampleOf(row) {
  const load = async () => {
    const found = JSON.parse(await ask(`/api/v1/discoveries/${row.id}/sample`));
    return { ...found, buffer: await waveform.decode(found.clip) };
  };
  return samples.get(row) ?? load().catch(({ message }) => ({ message }));
}

async function choose(row) {
  if (chosen && form) typed.set(chosen, Object.fromEntries(new FormData(form)));
  chosen?.setAttribute("aria-selected", "false");
  [chosen, sample] = [row, null];
  waveform.show(null);
  element("chosen").hidden = !row;
  element("none").hidden = Boolean(row);
  if (!row) return;
  row.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", row.id);
  row.scrollIntoView({ block: "nearest" });
  element("name").textContent = nameOf(row);
  element("length").textContent = "Loading…";
  element("airings").replaceChildren(row.querySelector("template").content.cloneNode(true));
  form?.reset();
  const values = typed.get(row) ?? { title: row.dataset.title, kind: row.dataset.kind };
  for (const [name, value] of form ? Object.entries(values) : []) form.elements[name].value = value;
  // Decoded audio is large, so only this one's and the next one's are kept.
  samples = new Map([row, beside(1)].filter(Boolean).map((each) => [each, sampleOf(each)]));
  const loaded = await samples.get(row);
  if (chosen !== row) return;
  if (!loaded.buffer) return void (element("length").textContent = sentence(loaded.message));
  sample = loaded;
  waveform.show(sample.buffer);
  showTrim();
  if (element("autoplay").checked) waveform.play();
}

function showTrim() {
  if (!sample) return;
  const [start, end] = ["trim_start", "trim_end"].map((name) => Number(form?.elements[name].value ?? 0));
  waveform.part = [sample.start_s + start, sample.end_s - end];
  waveform.draw();
  element("length").textContent = `${(waveform.part[1] - waveform.part[0]).toFixed(1)} s, as on ${sample.stream}`;
}

function hearEdge(atEnd) {
  const [start, end] = waveform.part;
  waveform.play(...(atEnd ? [Math.max(start, end - EDGE_S), end] : [start, Math.min(end, start + EDGE_S)]));
}

function moveEdge(atEnd, bySeconds) {
  if (!sample || !form) return;
  const [start, end] = waveform.part;
  const [least, most] = atEnd ? [start + 1, sample.buffer.duration] : [0, end - 1];
  const to = Math.min(Math.max(waveform.part[+atEnd] + bySeconds, least), most);
  form.elements[atEnd ? "trim_end" : "trim_start"].value = +(atEnd ? sample.end_s - to : to - sample.start_s).toFixed(2);
  showTrim();
  hearEdge(atEnd);
}

// If the daemon refuses, the row comes back as it was, with what was typed.
function send(row, action, body, told) {
  unsent += 1;
  sending = sending.then(async () => {
    try {
      const options = { method: "POST", body: body && JSON.stringify(body), headers: { "Content-Type": "application/json" } };
      element("outcome").textContent = told(await ask(`/api/v1/discoveries/${row.id}/${action}`, options));
    } catch ({ message }) {
      element("trouble").textContent = `${nameOf(row)} is as it was. ${sentence(message)}`;
      row.hidden = !row.hidden;
      if (!chosen || chosen.hidden) choose(rows()[0]);
    }
    unsent -= 1;
  });
}

function decide(action, body, told) {
  const [row, next] = [chosen, beside(1) ?? beside(-1)];
  row.hidden = true;
  choose(next);
  list.focus();
  send(row, action, body, told);
}

function dismiss() {
  const row = chosen;
  dismissed.push(row);
  decide("dismiss", null, () => `Dismissed ${nameOf(row)}.`);
}

function undo() {
  const row = dismissed.pop();
  if (!row?.hidden) return;
  row.hidden = false;
  choose(row);
  send(row, "restore", null, () => `${nameOf(row)} is back.`);
}

form?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { kind, trim_start, trim_end, ...metadata } = Object.fromEntries(new FormData(form));
  const body = { kind, metadata, trim_start: Number(trim_start), trim_end: Number(trim_end) };
  decide("accept", body, (answer) => {
    const { reference, plays, notes } = JSON.parse(answer);
    const billed = `Added ${metadata.title || reference}, with ${plays.length} past play${plays.length === 1 ? "" : "s"}.`;
    return [billed, ...notes.map((note) => `It ${note}.`)].join(" ");
  });
});
form?.addEventListener("input", ({ target }) => {
  if (target.name === "advertiser" && target.value) form.elements.kind.value = "spot";
  showTrim();
});

const keys = {
  j: () => beside(1) && choose(beside(1)),
  k: () => beside(-1) && choose(beside(-1)),
  arrowdown: () => keys.j(),
  arrowup: () => keys.k(),
  " ": () => (waveform.playing ? waveform.stop() : waveform.play()),
  e: () => hearEdge(true),
  ...(form && {
    n: () => {
      form.elements.title.focus();
      form.elements.title.select();
    },
    enter: () => form.requestSubmit(),
    x: dismiss,
    a: (step) => moveEdge(false, -step),
    s: (step) => moveEdge(false, step),
    d: (step) => moveEdge(true, -step),
    f: (step) => moveEdge(true, step),
  }),
  ...(document.querySelector("[data-action=restore]") && { r: () => decide("restore", null, () => "It is back in the inbox.") }),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") return list.focus();
  const ownsKey = event.target.closest("input:not([type=checkbox]), select") || (event.target.closest("a, button, input") && [" ", "enter"].includes(key));
  if (ownsKey || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "u") return undo();
  if (!chosen || !Object.hasOwn(keys, key)) return;
  event.preventDefault();
  if (!(event.repeat && ["enter", "x", "r"].includes(key))) keys[key](event.shiftKey ? LONG_NUDGE_S : NUDGE_S);
});

document.addEventListener("click", ({ target, clientX }) => {
  const [row, key] = [target.closest("[role=option]"), target.closest("[data-key]")?.dataset.key];
  if (row) choose(row);
  if (key) keys[key]();
  if (target === canvas && sample) {
    const { left, width } = canvas.getBoundingClientRect();
    const at = (sample.buffer.duration * (clientX - left)) / width;
    const atEnd = 2 * at > waveform.part[0] + waveform.part[1];
    moveEdge(atEnd, at - waveform.part[+atEnd]);
  }
});

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

choose(rows()[0]);
list.focus();
