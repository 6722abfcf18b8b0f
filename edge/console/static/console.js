// The server writes all HTML. This fetches parts of it again, sends forms as JSON, and presses buttons by key.

const PATIENCE_MS = 4000;
const PROBLEM_MS = 8000;
// A second tap comes up to 0.6 s after the first, and is not meant for whatever has appeared since.
const SECOND_TAP_MS = 700;
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Changes only what differs, so that a finger on a button and a moving tile keep their element.
function patch(old, fresh) {
  [...fresh.childNodes].forEach((node, place) => {
    const there = old.childNodes[place];
    const twin = node.id ? [...old.children].find((child) => child.id === node.id) : there;
    if (!twin || twin.nodeName !== node.nodeName || twin.id !== node.id) {
      old.insertBefore(node.cloneNode(true), there ?? null);
      return;
    }
    while (old.childNodes[place] !== twin) old.childNodes[place].remove();
    if (node.nodeType !== Node.ELEMENT_NODE) {
      if (twin.data !== node.data) twin.data = node.data;
      return;
    }
    for (const { name } of [...twin.attributes]) if (!node.hasAttribute(name)) twin.removeAttribute(name);
    for (const { name, value } of node.attributes) {
      if (twin.getAttribute(name) !== value) twin.setAttribute(name, value);
    }
    patch(twin, node);
  });
  while (old.childNodes.length > fresh.childNodes.length) old.lastChild.remove();
}

const logIn = () => location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
document.addEventListener("click", (event) => {
  if (!event.target.closest("a[href='/login']")) return;
  event.preventDefault();
  if (location.pathname !== "/login") logIn();
});

export async function request(address, options = {}) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (response.status === 401) logIn();
  const text = await response.text();
  if (!response.ok) throw new RangeError(text);
  return text;
}

export function patchWith(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patch(element, template.content);
}

export const send = (address, body) => request(address, { method: "POST", headers: { "Content-Type": "application/json" }, body });

let problemTimer;
export function complain(error) {
  const box = document.getElementById("problem");
  const words = error instanceof RangeError ? error.message : "The line did not answer. Check, then try again.";
  const named = (name) => Object.assign(document.createElement("code"), { textContent: name });
  box.replaceChildren(...words.split(/`([^`]+)`/).map((part, place) => (place % 2 ? named(part) : part)));
  box.hidden = false;
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => (box.hidden = true), PROBLEM_MS);
}

let sending = false;
const stale = new Set();
for (const element of all("[data-poll]")) {
  const poll = async () => {
    try {
      const query = new URLSearchParams(all("[data-send-back]", element).map(({ name, value }) => [name, value]));
      if (!document.hidden) patchWith(element, await request(`${element.dataset.poll}?${query}`));
      stale.delete(element);
    } catch {
      stale.add(element);
    }
    document.getElementById("offline").hidden = !stale.size;
    if (!sending) document.dispatchEvent(new Event("polled"));
    setTimeout(poll, element.dataset.ms);
  };
  setTimeout(poll, element.dataset.ms);
}

// The script of a page with marks puts here the function that lists them.
export const extras = {};

// The fields within each `data-row` go into a list of that name.
export function fieldsOf(form, button) {
  const fields = Object.fromEntries(new FormData(form, button));
  for (const row of all("[data-row]", form)) {
    const own = all("[name]", row);
    for (const { name } of own) delete fields[name];
    (fields[row.dataset.row] ??= []).push(Object.fromEntries(own.map(({ name, value }) => [name, value])));
  }
  if ("withMarks" in form.dataset) fields.marks = extras.marks?.() ?? [];
  return JSON.stringify(fields);
}

// A poll can put another alarm or recipe under a finger that is already down. That press was not meant for it.
function meaning(event) {
  const button = event.target.closest("[data-poll] form button");
  return button && button.form.dataset.post + fieldsOf(button.form, button);
}
let meant;
document.addEventListener("pointerdown", (event) => (meant = meaning(event)));
document.addEventListener("click", (event) => {
  const byPointer = event.detail > 0;
  if (!byPointer || !meaning(event) || meaning(event) === meant) return;
  event.preventDefault();
  complain(new RangeError("The page changed as you pressed, so nothing was done. Read it, then press again."));
});

document.addEventListener("submit", async (event) => {
  const { post, then, ask } = event.target.dataset;
  if (!post) return;
  event.preventDefault();
  const body = fieldsOf(event.target, event.submitter);
  if (sending || (ask && !confirm(ask))) return;
  sending = true;
  const polled = event.target.closest("[data-poll]");
  polled?.classList.add("settling");
  setTimeout(() => polled?.classList.remove("settling"), SECOND_TAP_MS);
  try {
    await send(post, body);
    // A second key, pressed before the next tile shows, must not relabel this one.
    if (then !== "stay") return then ? location.assign(then) : location.reload();
  } catch (error) {
    complain(error);
  }
  sending = false;
});

// Back can bring a page as it was left: its fields changed, and its figures old.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
window.addEventListener("load", () => setTimeout(() => all("[data-once-seen]").forEach((keys) => (keys.disabled = false)), SECOND_TAP_MS));

// A date changes with each digit that is typed, so a typed one waits for Enter or its button.
let typed = false;
document.addEventListener("keydown", (event) => (typed = event.target.type === "date"));
document.addEventListener("pointerdown", () => (typed = false));
document.addEventListener("change", ({ target }) => {
  if (!(typed && target.type === "date")) target.closest("[data-submit-on-change]")?.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select");
  const pressing = event.key === "Enter" && event.target.matches("a, button");
  if (typing || pressing || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  all("[data-key]").find((control) => control.dataset.key.toLowerCase() === event.key.toLowerCase())?.click();
});
