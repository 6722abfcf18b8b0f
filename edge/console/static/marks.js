// A finger draws a mark by dragging, and removes or restores one by tapping it. Forms send those that stand.

import { all, extras } from "./console.js";

const TAP_PX = 8;
const REACH_PX = 22;
const picture = document.querySelector("svg[data-marks]");

const sides = (mark) => JSON.parse(mark.dataset.box);

function lay(mark, [x0, y0], [x1, y1]) {
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)].map((n) => +n.toFixed(4));
  const { width, height } = picture.viewBox.baseVal;
  mark.dataset.box = JSON.stringify(box);
  const shape = { x: box[0] * width, y: box[1] * height, width: (box[2] - box[0]) * width, height: (box[3] - box[1]) * height };
  for (const [name, value] of Object.entries(shape)) mark.firstElementChild.setAttribute(name, value);
}

function shares(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  const { width, height } = picture.viewBox.baseVal;
  return [x / width, y / height].map((share) => Math.min(1, Math.max(0, share)));
}

// The smallest within a finger's reach, so that a pinhole inside a stain's box can be hit.
function markAt({ clientX: x, clientY: y }) {
  const near = all(".mark", picture).map((mark) => [mark, mark.firstElementChild.getBoundingClientRect()]);
  return near
    .filter(([, r]) => x > r.left - REACH_PX && x < r.right + REACH_PX && y > r.top - REACH_PX && y < r.bottom + REACH_PX)
    .sort(([, a], [, b]) => a.width * a.height - b.width * b.height)[0]?.[0];
}

if (picture) {
  extras.marks = () => all(".mark:not(.removed)", picture).map((mark) => ({ kind: mark.dataset.kind, box: sides(mark) }));
  let press, drawn;
  picture.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button) return;
    press = event;
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", (event) => {
    if (event.pointerId !== press?.pointerId) return;
    if (!drawn && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < TAP_PX) return;
    if (!drawn) {
      drawn = picture.appendChild(document.createElementNS(picture.namespaceURI, "g"));
      drawn.append(document.createElementNS(picture.namespaceURI, "rect"));
      drawn.classList.add("mark", "drawn");
      drawn.dataset.kind = document.getElementById("kind").value.trim();
    }
    lay(drawn, shares(press), shares(event));
  });
  const lift = (event) => {
    if (event.pointerId !== press?.pointerId) return;
    if (drawn) {
      // A stroke along a crack has no width, and is given some.
      const [left, top, right, bottom] = sides(drawn);
      const [x, y] = [right - left, bottom - top].map((side) => (side < 0.01 ? 0.005 : 0));
      lay(drawn, [Math.max(0, left - x), Math.max(0, top - y)], [Math.min(1, right + x), Math.min(1, bottom + y)]);
      if (event.type === "pointercancel") drawn.remove();
    } else if (event.type === "pointerup") markAt(event)?.classList.toggle("removed");
    press = drawn = undefined;
  };
  picture.addEventListener("pointerup", lift);
  picture.addEventListener("pointercancel", lift);
}
