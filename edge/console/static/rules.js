// Adds and removes the rows of the Rules page, and fetches a forecast after each change.

import { all, fieldsOf, send } from "./console.js";
import { keepForecast, whenOutdated } from "./forecast.js";

const form = document.getElementById("rules");

// What has been typed is kept, and the forecast says whether it can still be applied.
let changes = 0;
const preview = form && keepForecast(() => changes + fieldsOf(form), () => send("/part/rules", fieldsOf(form)));
whenOutdated(() => {
  changes += 1;
  form ? preview() : location.reload();
});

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
