// Asking the daemon, and saying why that failed.

const UNREACHABLE = "The daemon does not answer.";

export class Refusal extends Error {
  constructor(status, text) {
    super(causeOf(status, text));
    this.status = status;
  }
}

// The daemon gives the cause as JSON or in a page. A proxy before it may give neither.
function causeOf(status, text) {
  if (status === 0) return UNREACHABLE;
  if (status === 401) return "You are signed out. Sign in again in another tab, or reload this one.";
  let detail;
  try {
    detail = JSON.parse(text).detail;
  } catch {
    detail = parsed(text).getElementById("detail")?.textContent;
  }
  return detail || `The server answers with status ${status}.`;
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function parsed(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Gives the answer's text, or throws a Refusal. Its status is 0 if no whole answer came.
export async function ask(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Refusal(0);
  }
  if (!response.ok) throw new Refusal(response.status, text);
  return text;
}

// A browser sends a file only as it was when it was chosen. Its failure to do so looks like one of the network.
export async function whyUnreadable(file) {
  const changed = `${file.name} has been changed or moved since it was chosen. Choose it again.`;
  return file.slice(0, 1).arrayBuffer().then(() => "", () => changed);
}
