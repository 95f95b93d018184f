// Offers the known values in a field that is marked `data-suggests`. All such fields share one list.

import { ask } from "./requests.js";

const columns = new Set();
let asking;

// The page names its columns in `data-columns`. They are typed between commas, so only the last is completed.
function columnOptions(typed) {
  for (const { dataset } of document.querySelectorAll("[data-columns]")) for (const name of JSON.parse(dataset.columns)) columns.add(name);
  const chosen = typed.match(/^.*,\s*/)?.[0] ?? "";
  return [...columns].map((name) => new Option("", chosen + name));
}

async function knownOptions(field, search, signal) {
  const { items } = JSON.parse(await ask(`/api/v1/suggestions?${new URLSearchParams({ field, search })}`, { signal }));
  return items.map(({ value, label }) => new Option(label, value));
}

async function suggest({ target, type }) {
  const field = target.dataset?.suggests;
  if (!field) return;
  asking?.abort();
  const { signal } = (asking = new AbortController());
  if (type === "focusin") target.list.replaceChildren();
  const options = field === "columns" ? columnOptions(target.value) : await knownOptions(field, target.value, signal).catch(() => []);
  if (!signal.aborted) target.list.replaceChildren(...options);
}

document.addEventListener("focusin", suggest);
document.addEventListener("input", suggest);
