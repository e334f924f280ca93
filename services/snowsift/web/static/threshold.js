// Keeps the chart, its slider and the table on one chosen point. The table's radio buttons hold the choice.

import { byId, say } from "./calls.js";

// The chart may arrive after the page, so everything is looked up when it is needed.
const points = () => [...document.querySelectorAll(".points input")];

function choose(point) {
  const { x, outcome } = point.dataset;
  point.checked = true;
  byId("slider").value = points().indexOf(point);
  byId("slider").ariaValueText = outcome;
  byId("marker").setAttribute("transform", `translate(${x})`);
  byId("move").querySelector("button").disabled = "current" in point.dataset;
  say(byId("outcome"), outcome);
}

// Scrolls the table alone, so that the chart stays under the pointer.
function reveal(point) {
  const [row, frame] = [point.closest("tr"), point.closest(".points")];
  frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
}

function show(point) {
  choose(point);
  reveal(point);
}

function pointAt({ target, clientX, clientY }) {
  const { x } = new DOMPoint(clientX, clientY).matrixTransform(target.closest("#chart").getScreenCTM().inverse());
  const distance = (point) => Math.abs(point.dataset.x - x);
  return points().reduce((nearest, point) => (distance(point) < distance(nearest) ? point : nearest));
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "slider") show(points()[target.value]);
  else if (target.type === "radio") choose(target);
});

document.addEventListener("click", (event) => {
  const point = event.target.closest(".points tbody tr")?.querySelector("input");
  if (point) choose(point);
  if (!event.target.closest("#chart")) return;
  show(pointAt(event));
  byId("slider").focus({ preventScroll: true });
});

document.addEventListener("pointermove", (event) => {
  if (event.buttons === 1 && event.target.closest("#chart")) show(pointAt(event));
});

const revealChosen = () => points().filter((point) => point.checked).forEach(reveal);
new MutationObserver(revealChosen).observe(byId("result"), { childList: true });
revealChosen();
