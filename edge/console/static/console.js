// The server writes all HTML. This fetches parts of it again, sends forms as JSON, and presses buttons by key.

const PATIENCE_MS = 4000;
const PROBLEM_MS = 8000;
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

async function request(address, options = {}) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (response.status === 401) location.assign("/login");
  const text = await response.text();
  if (!response.ok) throw new RangeError(text);
  return text;
}

async function refresh(element, address, fields) {
  const query = new URLSearchParams(fields.map((field) => [field.name, field.value]));
  patchWith(element, await request(`${address}?${query}`));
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
  box.textContent = error instanceof RangeError ? error.message : "The line did not answer. Check, then try again.";
  box.hidden = false;
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => (box.hidden = true), PROBLEM_MS);
}

const stale = new Set();
for (const element of all("[data-poll]")) {
  const poll = async () => {
    try {
      if (!document.hidden) await refresh(element, element.dataset.poll, all("[data-send-back]", element));
      stale.delete(element);
    } catch {
      stale.add(element);
    }
    document.getElementById("offline").hidden = !stale.size;
    setTimeout(poll, element.dataset.ms);
  };
  setTimeout(poll, element.dataset.ms);
}

for (const slider of all("[data-preview]")) {
  let shown = slider.value;
  let busy = false;
  const preview = async () => {
    if (busy) return;
    busy = true;
    while (shown !== slider.value) {
      shown = slider.value;
      await refresh(document.getElementById(slider.dataset.into), slider.dataset.preview, [slider]).catch(complain);
    }
    busy = false;
  };
  slider.addEventListener("input", preview);
  for (const button of all("[data-step]")) {
    button.addEventListener("click", () => {
      slider.stepUp(2 * button.dataset.step);
      preview();
    });
  }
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

let sending = false;
document.addEventListener("submit", async (event) => {
  const { post, then, ask } = event.target.dataset;
  if (!post) return;
  event.preventDefault();
  const body = fieldsOf(event.target, event.submitter);
  if (sending || (ask && !confirm(ask))) return;
  sending = true;
  try {
    await send(post, body);
    // A second key, pressed before the next tile shows, must not relabel this one.
    if (then !== "stay") return then ? location.assign(then) : location.reload();
  } catch (error) {
    complain(error);
  }
  sending = false;
});
window.addEventListener("pageshow", () => (sending = false));

document.addEventListener("change", (event) => event.target.closest("[data-submit-on-change]")?.submit());

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select");
  const pressing = event.key === "Enter" && event.target.matches("a, button");
  if (typing || pressing || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  all("[data-key]").find((control) => control.dataset.key.toLowerCase() === event.key.toLowerCase())?.click();
});
