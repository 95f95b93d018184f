// Shows a report's first rows without leaving its form, which would forget a chosen file.

import { ask, parsed, whyUnreadable } from "./requests.js";

const form = document.getElementById("report");
const result = document.getElementById("result");
const picker = form.querySelector("input[type=file]");
let running;
let isShown = false; // Whether the rows on the page are those of the form as it stands.
let isChecked = false; // Whether a download is being sent on, after its file was found readable.

// The API takes an empty value for a value.
form.addEventListener("formdata", ({ formData }) => {
  const given = [...formData];
  for (const [name] of given) formData.delete(name);
  for (const [name, value] of given) if (value !== "") formData.append(name, value);
});

// The address and the tabs hold the filters, so that a reload or another report has the same.
form.addEventListener("input", () => {
  const unused = [...form.querySelectorAll("[data-unused]:checked")].map(({ dataset, value }) => [dataset.unused, value]);
  const filters = [...new FormData(form), ...unused].filter(([, value]) => typeof value === "string");
  const search = `?${new URLSearchParams(filters.length || picker ? filters : { from: "" })}`; // No filters at all would mean today.
  history.replaceState(null, "", search);
  for (const tab of document.querySelectorAll(".tabs a")) tab.search = search;
  isShown = false;
});

function fail(text) {
  result.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: text }));
  result.ariaBusy = "false";
  isShown = false;
}

async function preview() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const [address, body] = [form.dataset.preview, new FormData(form)];
  result.ariaBusy = "true";
  isShown = true;
  try {
    const rows = await (picker ? ask(address, { method: "POST", body, signal }) : ask(`${address}?${new URLSearchParams(body)}`, { signal }));
    result.replaceChildren(...parsed(rows).body.children);
    result.ariaBusy = "false";
  } catch ({ message }) {
    if (!signal.aborted) fail(message);
  }
}

form.addEventListener("submit", async (event) => {
  if (isChecked) return;
  event.preventDefault();
  const unreadable = picker && (await whyUnreadable(picker.files[0]));
  if (unreadable) {
    running?.abort();
    picker.value = "";
    return fail(unreadable);
  }
  const downloads = event.submitter.id !== "show";
  if (!downloads || !isShown) preview();
  // A form cannot be sent again while its own event is still being handled.
  if (downloads) setTimeout(download, 0, event.submitter);
});

// The form is sent again, so it must still be the one whose missed orders are shown.
result.addEventListener("click", async ({ target }) => {
  if (target.id !== "hold") return;
  target.disabled = true;
  try {
    if (isShown) await ask(`${form.action}/hold`, { method: "POST", body: new FormData(form) });
    preview();
  } catch ({ message }) {
    fail(message);
  }
});

function download(button) {
  isChecked = true;
  form.requestSubmit(button);
  isChecked = false;
}

if (!picker) preview();
