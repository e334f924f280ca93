// Shows the page beside a question. The page is fetched ahead, with its scan, and never holds the question up.

import { byId, call, make, parse } from "./calls.js";

const pane = byId("passage");
const fetched = new WeakMap();
let current;

async function load(card) {
  const passage = parse((await call(card.dataset.passage)).text);
  const images = [...passage.querySelectorAll("img")];
  await Promise.all(images.map((image) => image.decode().catch(() => image.parentElement.remove())));
  if (passage.querySelector("img")) passage.querySelector(".paper").remove();
  return passage;
}

export function fetchPassage(card) {
  if (card.dataset.passage && !fetched.has(card)) {
    fetched.set(card, load(card).catch(() => void fetched.delete(card)));
  }
  return fetched.get(card);
}

export async function showPassage(card) {
  // Scans are large, and an answered card is kept only for undo.
  if (current) fetched.delete(current);
  current = card;
  pane.hidden = !card?.dataset.passage;
  pane.replaceChildren();
  const passage = card && (await fetchPassage(card));
  if (card !== current || pane.hidden) return;
  const missing = "The page could not be fetched. You can still answer, or open it by its name under the sentence.";
  pane.replaceChildren(passage ?? make("p", missing, { className: "empty" }));
  scrollToSentence();
}

// A tablet that is turned moves the sentence.
addEventListener("resize", scrollToSentence);

function scrollToSentence() {
  const [found, frame] = [pane.querySelector(".found, mark"), pane].map((element) => element?.getBoundingClientRect());
  if (found) pane.scrollTop += found.top - frame.top - frame.height / 3;
}
