// Keeps the parts of a page that are marked `data-live` current, by fetching the page again every so many seconds.
// Parts marked `data-refreshed` go along, but ask for nothing themselves.

// Changes only what differs, so that focus, hover and selection survive.
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.nodeType !== Node.ELEMENT_NODE) return shown.replaceWith(fresh);
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  const children = [...fresh.childNodes];
  children.forEach((child, at) => (shown.childNodes[at] ? morph(shown.childNodes[at], child) : shown.append(child)));
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

export async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if (response.status === 401) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement.closest("[data-live] a[href]")?.getAttribute("href");
  for (const region of document.querySelectorAll("[data-live], [data-refreshed]")) {
    morph(region, page.getElementById(region.id));
  }
  // Rows move as trouble comes and goes. The focus follows its link.
  if (focused && document.activeElement.getAttribute("href") !== focused) {
    document.querySelector(`[data-live] a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

function schedule() {
  const period_s = document.querySelector("[data-live]")?.dataset.live;
  if (period_s) setTimeout(tick, 1000 * period_s);
}

async function tick() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  schedule();
}

schedule();
