// Adds and removes the rows of the Rules page, and fetches a forecast after each change.

import { all, complain, fieldsOf, patchWith, send } from "./console.js";

const form = document.getElementById("rules");

let shown = form && fieldsOf(form);
let busy = false;
async function preview() {
  if (busy) return;
  busy = true;
  const part = document.getElementById("preview");
  while (shown !== fieldsOf(form)) {
    shown = fieldsOf(form);
    part.classList.add("stale");
    try {
      patchWith(part, await send("/part/rules", shown));
      part.classList.remove("stale");
    } catch (error) {
      complain(error);
    }
  }
  busy = false;
}

// A rule keeps its grade while that is being retyped, so that it never turns into one for every grade.
function offerGrades() {
  const grades = form.querySelector("[name=grades]").value.split(",").map((grade) => grade.trim());
  for (const select of all("select[name=grade]", form)) {
    const chosen = select.value;
    const names = [...new Set([...grades, chosen])].filter(Boolean);
    select.replaceChildren(new Option("Any", ""), ...names.map((name) => new Option(name, name)));
    select.value = chosen;
  }
}

form?.addEventListener("input", (event) => {
  if (event.target.name === "grades") offerGrades();
  preview();
});
form?.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
form?.addEventListener("click", ({ target }) => {
  if (target.matches("[data-remove]")) target.closest("[data-row]").remove();
  else if (target.matches("[data-add]")) target.previousElementSibling.before(target.previousElementSibling.content.cloneNode(true));
  else return;
  offerGrades();
  preview();
});
