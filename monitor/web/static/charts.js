// Fetches each picture of the page of charts, since counting a week of many streams takes a moment.

import { ask, parsed } from "./requests.js";

for (const place of document.querySelectorAll("[data-picture]")) {
  ask(place.dataset.picture).then(
    (picture) => place.replaceChildren(...parsed(picture).body.children),
    ({ message }) => place.replaceChildren(Object.assign(document.createElement("p"), { className: "notice inset bad", textContent: message })),
  );
}
