// The script of every page: it loads the shared parts, and holds the small conveniences.

import "./dialogs.js";
import "./suggestions.js";
import { refresh } from "./live.js";

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, select, textarea, dialog")) {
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

document.addEventListener("submit", ({ target }) => {
  if (target.id !== "find-from-here") return;
  const position = target.parentElement.querySelector("audio").currentTime;
  target.elements.clip_from.value = new Date(1000 * (+target.dataset.start + position)).toISOString();
});

// An export of plays takes the form's filters, so the list follows them too, whether or not Filter was pressed.
document.getElementById("filters")?.addEventListener("submit", ({ target, submitter }) => {
  if (!submitter?.hasAttribute("formaction")) return;
  history.replaceState(null, "", `?${new URLSearchParams([...new FormData(target)].filter(([, value]) => value))}`);
  refresh();
});

// Comparing the air with the reference needs one of them at a time.
document.addEventListener("play", ({ target }) => {
  for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
}, true);

// A player that loads nothing until it is pressed says so if there is nothing to load.
document.addEventListener("error", ({ target }) => {
  if (!target.dataset?.missing) return;
  target.replaceWith(Object.assign(document.createElement("p"), { className: "soft", textContent: target.dataset.missing }));
}, true);

// A link from another site arrives without the cookie, but this page's own requests carry it.
const destination = document.querySelector("#sign-in [name=next]");
if (destination) {
  fetch("/api/v1/streams?limit=1").then(({ ok }) => ok && location.replace(destination.value), () => {});
}
