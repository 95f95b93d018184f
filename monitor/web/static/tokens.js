// Shows a new token, which the daemon gives only once.

const issued = document.getElementById("issued");

document.getElementById("new-token").addEventListener("answered", ({ detail: { name, token, notes } }) => {
  const shown = { name, token, link: `${location.origin}/?token=${token}`, notes: notes.join(" ") };
  for (const place of issued.querySelectorAll("[data-shows]")) place.textContent = shown[place.dataset.shows];
  issued.hidden = false;
});
