// Polls for page updates, and adds two keyboard shortcuts. Every page works without it.

const retryMillis = 3000;

/**
 * Patches node to match fresh. Unchanged nodes stay in the DOM,
 * which preserves focus, selection, open <details> elements and unsubmitted input.
 * @param {ChildNode} node
 * @param {ChildNode} fresh
 */
function patchNode(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element && fresh instanceof Element) || node.tagName !== fresh.tagName || node.id !== fresh.id) {
    node.replaceWith(fresh);
    return;
  }
  // The server's response has neither the form error nor the unsubmitted decision.
  if (node.hasAttribute("data-preserve")) return;
  // A finished call has no text until its stage ends, so its last draft stays.
  if (fresh.hasAttribute("data-keep") && !node.querySelector(".skeleton")) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value !== null) node.setAttribute(name, value);
    else if (name !== "open") node.removeAttribute(name);
  }
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, i) => (i < children.length ? patchNode(children[i], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

/**
 * Keeps the text of a decision form whose review has closed, so that it can be copied.
 * @param {HTMLElement} form
 */
function showUnsentText(form) {
  const texts = [...form.querySelectorAll("textarea")].map((field) => field.value).filter((value) => value.trim());
  if (texts.length === 0) return;
  const notice = Object.assign(document.createElement("section"), { className: "notice is-waiting" });
  notice.append(
    Object.assign(document.createElement("h2"), { textContent: "Your text was not sent" }),
    ...texts.map((text) => Object.assign(document.createElement("blockquote"), { className: "verbatim", textContent: text })),
  );
  document.getElementById("refusal")?.append(notice);
}

/** @returns {Promise<boolean>} whether the engine responded with a page */
async function refreshPage() {
  let html;
  try {
    const response = await fetch(document.getElementById("main")?.dataset.source ?? location.href);
    if (response.status >= 500) return false;
    html = await response.text();
  } catch {
    return false;
  }
  const page = new DOMParser().parseFromString(html, "text/html");
  const form = document.getElementById("decision");
  const updated = ["top", "main"].every((id) => {
    const [node, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (node && fresh) patchNode(node, fresh);
    return fresh !== null;
  });
  if (form && !form.isConnected) {
    showUnsentText(form);
    document.getElementById("review-closed")?.scrollIntoView({ block: "center" });
  }
  return updated;
}

async function pollForUpdates() {
  let isOnline = true;
  const main = document.getElementById("main");
  while (main?.dataset.poll) {
    const millis = isOnline ? Number(main.dataset.poll) : retryMillis;
    await new Promise((resolve) => setTimeout(resolve, millis));
    if (document.hidden) continue;
    isOnline = await refreshPage();
    document.getElementById("offline")?.toggleAttribute("hidden", isOnline);
  }
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  const target = event.target;
  if (!(target instanceof Element)) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLInputElement && !target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
  }
  const button = target.closest("form")?.querySelector("[data-shortcut]");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && button instanceof HTMLButtonElement) {
    event.preventDefault();
    button.click();
  }
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
}

/**
 * Ignores the second click of a double click on a submit button.
 * @param {MouseEvent} event
 */
function ignoreRepeatedClick(event) {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
}

/** Stores the base path, which the engine's sign-in page reads to resolve a link that has none. */
function storeBasePath() {
  try {
    localStorage.setItem("conclave-base-path", document.body.dataset.basePath ?? "");
  } catch {
    // Storage is disabled, so only links with the base path work.
  }
}

/** Replaces the URL of a rejected form with the run's own, so that a reload does not submit it again. */
function restoreRunURL() {
  const source = document.getElementById("main")?.dataset.source;
  const path = source && new URL(source, location.href).pathname;
  if (path && path !== location.pathname) history.replaceState(null, "", path);
}

document.addEventListener("keydown", handleKeyDown);
document.addEventListener("click", ignoreRepeatedClick);
storeBasePath();
restoreRunURL();
void pollForUpdates();
