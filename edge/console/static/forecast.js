// Keeps a forecast, and the Apply button within it, true to the page's controls and to the line.

import { complain, patchWith } from "./console.js";

const RETRY_MS = 1000;

// Returns the function to call when `wanted` may have changed. Until its forecast has come, nothing can be applied.
export function keepForecast(wanted, fetchFor) {
  const part = document.getElementById("preview");
  let shown = wanted();
  return async () => {
    if (part.disabled) return;
    while (shown !== wanted()) {
      part.disabled = true;
      const asked = wanted();
      try {
        patchWith(part, await fetchFor(asked));
        shown = asked;
      } catch (error) {
        complain(error);
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
    part.disabled = false;
  };
}

// Calls `then` each time that the line's recipe, model, threshold or rules are changed.
export function whenOutdated(then) {
  let { restsOn } = document.querySelector("[data-rests-on]").dataset;
  document.addEventListener("polled", () => {
    const { basis } = document.querySelector("[data-basis]").dataset;
    if (!basis || basis === restsOn) return;
    restsOn = basis;
    then();
  });
}
