// Runs on every screen. It submits forms so that a failure keeps their input, and records the answer buttons.

import { byId, call, say, swap } from "./calls.js";
import { refresh } from "./live.js";
import { outbox, pending, put, sentWhileLoading } from "./outbox.js";
import { showLocalTimes } from "./times.js";

const DONE = "snowsift.done";

async function submit(form, button) {
  const problem = form.querySelector("[data-problem]");
  const fields = new FormData(form, button);
  const { into, done } = form.dataset;
  form.setAttribute("aria-busy", "true");
  say(problem, "");
  try {
    const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
    const reply = await call(form.getAttribute("action"), body);
    if (into) {
      swap(byId(into), reply.text);
    } else {
      if (done) sessionStorage.setItem(DONE, done);
      return location.assign(reply.location);
    }
  } catch (failure) {
    say(problem, failure.message);
    if (into) swap(byId(into), "");
  }
  form.removeAttribute("aria-busy");
  form.dispatchEvent(new Event("replied"));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy") && (!form.dataset.confirm || confirm(form.dataset.confirm))) submit(form, event.submitter);
});

// The Back button can restore a page as it was left, with its form still busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());

function press(row, verdict) {
  for (const button of row.querySelectorAll("[aria-pressed]")) button.ariaPressed = button.dataset.verdict === verdict;
  row.querySelector("[data-verdict=undo]").hidden = !row.given.length;
  const [changed, before] = [row.querySelector("[data-changed]"), row.given.at(-1)?.before];
  if (changed) say(changed, before ? `Changed from ${before}.` : "");
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-verdict]");
  if (!button || button.ariaPressed === "true") return;
  const row = button.closest("[data-sentence], [data-term]");
  const { verdict } = button.dataset;
  row.given ??= [];
  row.toggleAttribute("data-given", true);
  if (verdict === "undo") {
    const { id, pressed } = row.given.at(-1);
    pressed.focus();
    put(row.dataset, "undo", { undoes: id });
  } else {
    const before = row.querySelector("[aria-pressed=true]")?.dataset.verdict;
    const unanswered = "unanswered" in row.dataset && !before;
    row.given.push({ id: put(row.dataset, verdict, { before, unanswered }), before, pressed: button });
    press(row, verdict);
  }
});

function takeBack(id) {
  for (const row of document.querySelectorAll("[data-sentence], [data-term]")) {
    if (row.given?.at(-1)?.id === id) press(row, row.given.pop().before);
  }
}

outbox.addEventListener("put", ({ detail }) => detail.undoes && takeBack(detail.undoes));
outbox.addEventListener("refused", ({ detail }) => takeBack(detail.id));

// The server drew this screen without the answers that were waiting. It is replaced whole, unless someone is using it.
const screen = byId("screen");
let [isUsed, isOutdated] = [false, sentWhileLoading];
if (screen) screen.shown = screen.innerHTML;

function catchUp() {
  if (!isOutdated || document.hidden || pending().length) return;
  isOutdated = false;
  screen?.toggleAttribute("data-live", !isUsed);
  refresh();
}

for (const kind of ["click", "input"]) {
  screen?.addEventListener(kind, () => {
    isUsed = true;
    screen.removeAttribute("data-live");
  });
}

outbox.addEventListener("sent", () => {
  isOutdated = true;
  catchUp();
});
document.addEventListener("visibilitychange", catchUp);
catchUp();
showLocalTimes();

say(byId("done"), sessionStorage.getItem(DONE) ?? "");
sessionStorage.removeItem(DONE);
