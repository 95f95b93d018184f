// The page that finds a clip: a dropped or chosen file, or a stretch of the recorded air.

import { ask, parsed, sentence } from "./requests.js";

const [airings, trouble, stretch, chooser] = ["airings", "trouble", "stretch", "file"].map((id) => document.getElementById(id));
let searching;

// A new search takes the place of one that is still running.
async function search(query, options = {}) {
  searching?.abort();
  const own = (searching = new AbortController());
  trouble.replaceChildren();
  airings.textContent = "Searching…";
  const show = await ask(`/find/airings?${query}`, { ...options, signal: own.signal }).then(
    (html) => () => airings.replaceChildren(...parsed(html).body.children),
    ({ message }) => () => {
      airings.replaceChildren();
      trouble.textContent = sentence(message);
    },
  );
  if (searching === own) show();
}

function searchFile(file) {
  if (file) search(new URLSearchParams({ filename: file.name }), { method: "POST", body: file });
}

stretch.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = new URLSearchParams(new FormData(stretch));
  history.replaceState(null, "", `?${query}`);
  search(query);
});

chooser.addEventListener("change", ({ target }) => searchFile(target.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") searchFile(event.dataTransfer.files[0]);
  });
}

if (stretch.elements.clip_from.value) stretch.requestSubmit();
