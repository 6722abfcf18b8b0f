// Fetches a forecast for each place of the slider.

import { all, request } from "./console.js";
import { keepForecast, whenOutdated } from "./forecast.js";

const slider = document.getElementById("odds");

history.replaceState(null, "", location.pathname);
whenOutdated(() => location.replace("/sensitivity?outdated=1"));

if (slider) {
  slider.value = slider.defaultValue; // It may have been moved before this script came.
  const preview = keepForecast(() => slider.value, (odds) => request(`/part/sensitivity?odds=${odds}`));
  slider.addEventListener("input", preview);
  for (const button of all("[data-step]")) {
    button.addEventListener("click", () => {
      slider.stepUp(2 * button.dataset.step);
      preview();
    });
  }
}
