// Shows a report's first rows without leaving its form, which would forget a chosen file.

import { UNREACHABLE } from "./actions.js";

const form = document.getElementById("report");
const result = document.getElementById("result");
const posts = form.method === "post";
let running;

form.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

async function preview() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const body = new FormData(form);
  const query = posts ? "" : `?${new URLSearchParams(body)}`;
  history.replaceState(null, "", location.pathname + query);
  result.ariaBusy = "true";
  try {
    const response = await fetch(form.dataset.preview + query, posts ? { method: "POST", body, signal } : { signal });
    if (response.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) result.replaceChildren(...page.body.children);
    else fail(page.getElementById("detail").textContent);
  } catch {
    if (signal.aborted) return;
    fail(UNREACHABLE);
  }
  result.ariaBusy = "false";
}

function fail(text) {
  result.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: text }));
}

form.addEventListener("submit", (event) => {
  if (event.submitter.id !== "show") return;
  event.preventDefault();
  preview();
});

if (!posts) preview();
