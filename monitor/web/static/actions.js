// Forms and buttons that change something. They call the same API as any other client.

import "./live.js";

export const UNREACHABLE = "The daemon does not answer.";

// A name such as `metadata.title` nests. A `new-key` field names the `new-value` field beside it.
function bodyOf(form) {
  const { "new-key": newKey, "new-value": newValue, ...fields } = Object.fromEntries(new FormData(form));
  if (newKey) fields[`metadata.${newKey}`] = newValue;
  const body = {};
  for (const [name, value] of Object.entries(fields)) {
    if (name.startsWith("metadata.")) (body.metadata ??= {})[name.slice("metadata.".length)] = value || null;
    else body[name] = value;
  }
  return JSON.stringify(body);
}

async function send(form) {
  const { method, url, then } = form.dataset;
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json" },
    body: method === "DELETE" ? null : bodyOf(form),
  });
  if (!response.ok) return (await response.json()).detail;
  if (then) location.assign(then.replace("ID", then.includes("ID") ? (await response.json()).id : ""));
  else location.reload();
  return "";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.url) return;
  event.preventDefault();
  const button = form.querySelector("button:not([type=button])");
  button.disabled = true;
  const problem = await send(form).catch(() => UNREACHABLE);
  button.disabled = false;
  form.querySelector("[role=alert]")?.replaceChildren(problem);
});

document.addEventListener("click", ({ target }) => {
  document.getElementById(target.closest("[data-opens]")?.dataset.opens)?.showModal();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("click", ({ target, clientX }) => {
  const row = target.closest("[data-hour]");
  if (!row || target.closest("a")) return;
  const { left, width } = row.getBoundingClientRect();
  const at = new Date(1000 * Math.floor(+row.dataset.hour + (3600 * (clientX - left)) / width));
  location.assign(`?listen=${at.toISOString()}#listen`);
});

// Comparing the air with the reference needs one of them at a time.
document.addEventListener("play", ({ target }) => {
  for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
}, true);

let suggesting;
document.addEventListener("input", async ({ target }) => {
  if (target.list?.id !== "references") return;
  suggesting?.abort();
  suggesting = new AbortController();
  const url = `/api/v1/references?${new URLSearchParams({ search: target.value, limit: 10 })}`;
  const found = await fetch(url, { signal: suggesting.signal }).then((response) => response.json()).catch(() => null);
  if (found?.items) target.list.replaceChildren(...found.items.map(({ id, metadata }) => new Option(metadata.title ?? id, id)));
});

// A link from another site arrives without the cookie, but this page's own requests carry it.
const destination = document.querySelector("#sign-in [name=next]");
if (destination) {
  fetch("/api/v1/streams?limit=1").then(({ ok }) => ok && location.replace(destination.value));
}
