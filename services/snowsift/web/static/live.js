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
      // A row that was answered here keeps its place and its Undo, even once it has left the list.
      const now = !part.querySelector("[data-given]") && fresh.getElementById(part.id);
      if (now) swap(part, now.innerHTML);
    }
    trouble("");
    watch();
  } catch (failure) {
    trouble(failure.cause);
    watch(!failure.final);
  }
});

function trouble(message) {
  say(byId("stale"), message && `This page is not up to date. ${message}`);
}

watch();
