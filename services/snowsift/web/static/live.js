// Parts marked data-live are fetched again: while one holds something marked data-busy, and on demand.

import { byId, call, oneAtATime, say, swap } from "./calls.js";

const parts = () => [...document.querySelectorAll("[data-live]")];
let timer;

function watch(failed = false) {
  clearTimeout(timer);
  if (failed || document.querySelector("[data-busy]")) timer = setTimeout(refresh, 700);
}

export const refresh = oneAtATime(async () => {
  if (!parts().length) return;
  try {
    const reply = await call(location.href);
    if (reply.location) return location.replace(reply.location);
    const fresh = new DOMParser().parseFromString(reply.text, "text/html");
    for (const part of parts()) {
      const now = fresh.getElementById(part.id);
      const list = part.querySelector("[data-given]")?.parentElement;
      if (now && list) mergeRows(list, now.querySelectorAll("[data-row]"));
      else if (now) swap(part, now.innerHTML);
    }
    trouble("");
    watch();
  } catch (failure) {
    trouble(failure.cause);
    watch(!failure.final);
  }
});

// A row that was answered here keeps its place, its buttons and its Undo, even once it has left the list.
function mergeRows(list, rows) {
  const left = new Map([...list.children].map((row) => [row.dataset.row, row]));
  let previous;
  for (const row of rows) {
    const shown = left.get(row.dataset.row);
    left.delete(row.dataset.row);
    if (shown?.given) {
      swap(shown.firstElementChild, row.firstElementChild.innerHTML);
      continue;
    }
    if (shown) {
      Object.assign(shown.dataset, row.dataset);
      swap(shown, row.innerHTML);
    } else if (previous) previous.after(row);
    else list.prepend(row);
    previous = shown ?? row;
  }
  for (const row of left.values()) if (!row.given) row.remove();
}

function trouble(message) {
  say(byId("stale"), message && `This page is not up to date. ${message}`);
}

watch();
