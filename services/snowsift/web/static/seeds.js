// Counts the hits of the seed phrases as they are typed, and adds a suggested one.

import { byId, call, make, oneAtATime, swap } from "./calls.js";

const form = byId("concept");
const { seeds, definition } = form.elements;
let timer;

const look = oneAtATime(async () => {
  if (!seeds.value.trim() && !definition.value.trim()) return;
  try {
    const fields = new URLSearchParams({ seeds: seeds.value, definition: definition.value });
    swap(byId("seeds"), (await call(form.dataset.seeds, fields)).text);
  } catch (failure) {
    swap(byId("seeds"), make("p", `The phrases could not be tried. ${failure.message}`, { className: "notice warn" }).outerHTML);
  }
});

for (const field of [seeds, definition]) {
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(look, 300);
  });
}

byId("seeds").addEventListener("click", ({ target }) => {
  const phrase = target.closest("[data-phrase]")?.dataset.phrase;
  if (!phrase) return;
  seeds.value = `${seeds.value.trim()}\n${phrase}\n`.trimStart();
  seeds.focus();
  look();
});

look();
