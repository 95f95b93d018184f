// Keeps the parts of a page that are marked `data-live` current, by fetching the page again every so many seconds.
// Parts marked `data-refreshed` are renewed with them, and whenever the user comes back to the tab.

import { ask, parsed } from "./requests.js";

const PATIENCE_MS = 10_000;
const RETRY_S = 3;
const offline = document.getElementById("offline");
let currentAt = new Date();
let [requested, shownRequest] = [0, 0];
let timer;

// The user is at work in an open dialog, and has a place in a player.
function isInUse(node) {
  return node.matches("dialog[open], [data-kept]") || (node.matches("audio") && (!node.paused || (node.currentTime > 0 && !node.ended)));
}

// Changes only what differs, so that focus, hover and selection survive.
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.nodeType !== Node.ELEMENT_NODE) return shown.replaceWith(fresh);
  if (isInUse(shown)) return;
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const children = [...fresh.childNodes];
  children.forEach((child, at) => (shown.childNodes[at] ? morph(shown.childNodes[at], child) : shown.append(child)));
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

function regions() {
  return document.querySelectorAll("[data-live], [data-refreshed]");
}

function show(page) {
  if ([...regions()].some(({ id }) => !page.getElementById(id))) return location.reload(); // The daemon was upgraded.
  const focused = document.activeElement.closest("[data-live] a[href]")?.getAttribute("href");
  for (const region of regions()) morph(region, page.getElementById(region.id));
  document.title = page.title;
  // Rows move as trouble comes and goes. The focus follows its link.
  if (focused && document.activeElement.getAttribute("href") !== focused) {
    document.querySelector(`[data-live] a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
  currentAt = new Date();
  offline.replaceChildren();
}

function showOutOfDate(cause) {
  const text = `${cause.replace(/\.?$/, ".")} This page is as it was at ${currentAt.toLocaleString()}. Trying again…`;
  if (offline.textContent !== text) offline.textContent = text;
}

export async function refresh() {
  if (!regions().length) return;
  const request = ++requested;
  const answer = await ask(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch((refusal) => refusal);
  if (request < shownRequest) return; // On a slow link, an older answer can come after a newer one.
  shownRequest = request;
  if (answer.status === 401) return location.reload();
  if (answer instanceof Error) showOutOfDate(answer.message);
  else show(parsed(answer));
  schedule();
}

function schedule() {
  const period_s = offline?.textContent ? RETRY_S : document.querySelector("[data-live]")?.dataset.live;
  clearTimeout(timer);
  if (period_s) timer = setTimeout(refreshIfVisible, 1000 * period_s);
}

function refreshIfVisible() {
  if (!document.hidden) refresh();
}

document.addEventListener("visibilitychange", refreshIfVisible);
// Back can restore a page without asking the daemon, also after signing out.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
schedule();
