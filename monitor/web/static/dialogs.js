// Dialogs that change something. They call the same API as any other client.

import { refresh } from "./live.js";
import { ask, sentence } from "./requests.js";

const valuesAtOpening = new WeakMap();

// An edit sends only the fields that the user changed, so that it cannot erase what somebody else saved meanwhile.
function fieldsOf(form) {
  const fields = [...new FormData(form)];
  const before = valuesAtOpening.get(form);
  return Object.fromEntries(form.dataset.method === "PATCH" ? fields.filter(([name, value]) => value !== before.get(name)) : fields);
}

// A field with `data-list` holds an item a line.
function valueOf(field, text) {
  if (field.matches?.("[data-list]")) return text.split("\n").map((line) => line.trim()).filter(Boolean);
  return field.matches?.("[data-number]") ? Number(text) : text;
}

// A name such as `metadata.title` nests. A `new-key` field names the `new-value` field beside it.
function bodyOf(form) {
  const { "new-key": newKey = "", "new-value": newValue = "", ...fields } = fieldsOf(form);
  if (!newKey.trim() !== !newValue.trim()) throw new Error("Another field needs both a name and a value.");
  if (newKey.trim()) fields[`metadata.${newKey.trim()}`] = newValue;
  const body = {};
  for (const [name, value] of Object.entries(fields)) {
    if (name.startsWith("metadata.")) (body.metadata ??= {})[name.slice("metadata.".length)] = value || null;
    else body[name] = valueOf(form.elements[name], value);
  }
  return JSON.stringify(body);
}

async function send(form) {
  const { method, url, then } = form.dataset;
  const body = method === "DELETE" ? null : bodyOf(form);
  const answer = await ask(url, { method, body, headers: { "Content-Type": "application/json" } });
  if (then === "stay") {
    form.dispatchEvent(new CustomEvent("answered", { bubbles: true, detail: JSON.parse(answer) }));
    form.closest("dialog").close();
  } else if (then) location.assign(then.replace("ID", () => JSON.parse(answer).id));
  else location.reload();
}

// After a success the button stays disabled, since the next page can take long to come.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.url) return;
  event.preventDefault();
  const [button, notice] = [form.querySelector("button:not([type=button])"), form.querySelector("[role=alert]")];
  button.disabled = true;
  notice.replaceChildren();
  try {
    await send(form);
  } catch ({ message, status }) {
    button.disabled = false;
    notice.textContent = status === 0 ? `${message} It may or may not have made the change.` : sentence(message);
    if (!form.closest("dialog").open) form.closest("dialog").showModal();
    if (status === 409) refresh();
  }
});

document.addEventListener("click", ({ target }) => {
  const dialog = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (dialog) {
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector("button:not([type=button])").disabled = false;
    form.querySelector("[role=alert]").replaceChildren();
    valuesAtOpening.set(form, new FormData(form));
    dialog.showModal();
  }
  if (target.closest("[data-closes]")) target.closest("dialog").close();
});

// A dialog is not renewed while it is open.
document.addEventListener("close", refresh, true);
