// Adding files to the catalogue, one after the other, with progress and a summary.

import { droppedFiles } from "./dropped.js";
import { refresh } from "./live.js";
import { Refusal, sentence, whyUnreadable } from "./requests.js";

// A row's states, in the order in which the list and the summary give them.
const STATES = {
  failed: { tone: "bad", summary: "failed" },
  warned: { tone: "warn", summary: "to check" },
  waiting: { tone: "live", summary: "to go" },
  added: { tone: "good", summary: "added" },
  unchanged: { tone: "plain", summary: "already there" },
  skipped: { tone: "plain", summary: "skipped" },
};
const drop = document.getElementById("drop");
const picker = drop.querySelector("input[type=file]");
const [summary, list] = ["h2", "ol"].map((part) => document.querySelector(`#uploads ${part}`));
const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, 0]));
let queue = Promise.resolve();

// Moves the row behind the others of its new state.
function setState(row, state, text) {
  if (row.dataset.state) counts[row.dataset.state]--;
  row.remove();
  const states = Object.keys(STATES);
  const place = states.slice(0, states.indexOf(state) + 1).reduce((sum, each) => sum + counts[each], 0);
  list.insertBefore(row, list.children[place] ?? null);
  counts[state]++;
  [row.dataset.state, row.className, row.querySelector("output").textContent] = [state, STATES[state].tone, text];
  row.querySelector("progress").value = state === "waiting" ? 0 : 1;
  const present = states.filter((each) => counts[each]);
  const total = list.children.length;
  summary.textContent = `${total} file${total === 1 ? "" : "s"}: ${present.map((each) => `${counts[each]} ${STATES[each].summary}`).join(", ")}`;
  summary.className = STATES[present[0]].tone;
  document.getElementById("uploads").hidden = false;
}

function differences(before, after) {
  const [old, now] = [before, after].map(({ kind, metadata }) => new Map([...Object.entries(metadata), ["kind", kind]]));
  return [...new Set([...now.keys(), ...old.keys()])]
    .filter((name) => old.get(name) !== now.get(name))
    .map((name) => `its ${name} ${now.has(name) ? `is now “${now.get(name)}”` : "is gone"}${old.has(name) ? ` (it was “${old.get(name)}”)` : ""}`);
}

// Whatever changed a known reference, or came with a warning, is for the user to check.
function outcomeOf(uploaded) {
  const { change, previous, notes, kind } = uploaded;
  const changes = previous ? differences(previous, uploaded) : [];
  const what = { added: kind === "spot" ? "Added as a spot" : "Added as music", replaced: "Its audio was replaced" }[change] ?? "Already in the catalogue";
  const text = [changes.length ? `${what}, and ${changes.join(", ")}` : what, ...notes.map(sentence)].join(". ");
  return [notes.length || changes.length || change === "replaced" ? "warned" : previous ? "unchanged" : "added", text];
}

// This uses XMLHttpRequest, since fetch does not tell how much has been sent.
function post(file, parameters, row) {
  const [bar, outcome] = [row.querySelector("progress"), row.querySelector("output")];
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/v1/references?${new URLSearchParams(parameters)}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) => {
      [bar.value, outcome.textContent] = [loaded / (total || 1), "Uploading…"];
    };
    request.upload.onload = () => {
      bar.removeAttribute("value");
      outcome.textContent = "Fingerprinting…";
    };
    request.onloadend = () => {
      const { status, responseText } = request;
      if (status === 200 || status === 201) resolve(responseText);
      else reject(new Refusal(status, responseText));
    };
    request.send(file);
  });
}

async function upload(file, parameters, row) {
  if (file.size > drop.dataset.maxMb * 1e6) return setState(row, "failed", `Larger than the limit of ${drop.dataset.maxMb} MB`);
  try {
    setState(row, ...outcomeOf(JSON.parse(await post(file, parameters, row))));
    refresh();
  } catch ({ message, status }) {
    setState(row, "failed", (status === 0 && (await whyUnreadable(file))) || sentence(message.replace(`${file.name}: `, "")));
    const replace = row.querySelector("button");
    replace.hidden = status !== 409;
    replace.onclick = () => {
      replace.hidden = true;
      enqueue(file, { ...parameters, replace: true }, row);
    };
  }
}

function enqueue(file, parameters, row) {
  setState(row, "waiting", "Waiting…");
  queue = queue.then(() => upload(file, parameters, row));
}

async function addAll(files) {
  const settings = Object.fromEntries([...new FormData(drop)].filter(([, value]) => value.trim()));
  for await (const { name, id, file, problem, skipped } of files) {
    const row = document.getElementById("upload").content.firstElementChild.cloneNode(true);
    row.querySelector("span").textContent = name;
    if (skipped) setState(row, "skipped", "Skipped: not an audio file, by its name");
    else if (problem) setState(row, "failed", problem);
    else enqueue(file, { ...settings, filename: file.name, ...(id && { id }) }, row);
  }
}

drop.onsubmit = (event) => event.preventDefault();
drop.querySelector("button").onclick = () => picker.click();
// An advertiser would make the files spots.
drop.elements.kind.onchange = ({ target }) => {
  for (const name of ["advertiser", "campaign"]) drop.elements[name].disabled = target.value === "music";
};
picker.onchange = () => {
  addAll([...picker.files].map((file) => ({ name: file.name, file })));
  picker.value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addAll(droppedFiles(event.dataTransfer, drop.dataset.suffixes.split(" ")));
  });
}

// Leaving the page would end the uploads. So links open beside it meanwhile, and any other way out asks first.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='#'])");
  if (!link || !counts.waiting) return;
  event.preventDefault();
  window.open(link.href);
});
window.addEventListener("beforeunload", (event) => counts.waiting && event.preventDefault());
