// Asks about one case at a time. A key counts only once the case is in view, and its verdict is saved before the next.

import { byId, call, oneAtATime, runner, say, swap } from "./calls.js";
import { showPassage } from "./passage.js";

const [screen, shown, whole] = ["verifying", "case", "whole"].map(byId);
const { order, also, ...named } = JSON.parse(screen.dataset.wanted);
const given = [];
const run = runner(screen, byId("problem"));
let undoId;

const card = () => shown.querySelector("article");
const address = (concept, part) => `/${concept}/verify/-/${part}`;
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const placeOf = ({ dataset }) => ({ document_id: dataset.document, revision: dataset.revision, index: dataset.index });

const showCount = oneAtATime(async () => {
  const query = new URLSearchParams(also.map((id) => ["also", id]));
  const reply = await call(`${address(screen.dataset.concept, "count")}?${query}`).catch(() => null);
  swap(byId("count"), reply?.text ?? "");
});

function showMarked() {
  const marked = shown.querySelector(":checked");
  if (whole.hidden) showPassage(marked?.dataset.passage ? marked : shown.querySelector("[data-passage]"));
}

function show(html) {
  const hadFocus = [shown, whole].some((part) => part.contains(document.activeElement));
  shown.innerHTML = html;
  whole.hidden = true;
  whole.replaceChildren();
  if (hadFocus) byId("main").focus({ preventScroll: true });
  for (const button of document.querySelectorAll("[data-key]:not(.undo)")) button.ariaDisabled = !card();
  if (screen.getBoundingClientRect().top < 0) screen.scrollIntoView();
  showMarked();
}

async function ask(concept = screen.dataset.concept, wanted = { order, also }) {
  try {
    show((await call(address(concept, "question"), wanted)).text);
  } catch (failure) {
    show("");
    throw new Error(`${failure.cause} Reload this page to go on.`);
  }
  showCount();
}

async function give(verdict) {
  const asked = card();
  if (!asked) return;
  const { concept, etag } = asked.dataset;
  const meant = { yes: "[data-index]:checked", no: "[data-passage]" }[verdict];
  const passages = meant ? [...asked.querySelectorAll(meant)].map(placeOf) : [];
  const body = { case: asked.dataset.case, document: asked.dataset.document, verdict, passages, etag };
  // The same key again, after a reply was lost, is the same request.
  asked.id ||= newId();
  try {
    const sent = { ...body, opened: Boolean(asked.opened), request_id: `${asked.id}-${verdict}` };
    const { id, replaced } = (await call(address(concept, "verdict"), sent)).json;
    given.push({ concept, id });
    undoId = undefined;
    say(byId("last"), `Saved: ${verdict} on ${body.case || body.document}. ${replaced}`);
  } catch (failure) {
    if (![404, 409].includes(failure.status)) throw new Error(`Your verdict is not saved. ${failure.message}`);
    say(byId("problem"), "Your verdict was not saved, because the case, its verdict or the definition changed meanwhile.");
  }
  await ask();
}

async function undo() {
  const { concept = screen.dataset.concept, id } = given.at(-1) ?? {};
  undoId ??= newId();
  try {
    const { json } = await call(address(concept, "undo"), { verdict_id: id, request_id: undoId });
    given.pop();
    undoId = undefined;
    say(byId("last"), `Your verdict on ${json.case || json.document} is taken back.`);
    await ask(concept, json);
  } catch (failure) {
    if (failure.final) given.pop();
    throw failure;
  }
}

async function open(id, start = 0) {
  const asked = card();
  if (!asked) return;
  const query = new URLSearchParams({ case: asked.dataset.case, shown: id ?? asked.dataset.document, start });
  const inList = document.activeElement.id === "documents";
  whole.innerHTML = (await call(`${address(asked.dataset.concept, "case")}?${query}`)).text;
  // Someone who reads on may say yes for another sentence than the one that was marked for them.
  if (!asked.opened && !asked.marked) byId("none").checked = true;
  [whole.hidden, whole.scrollTop, asked.opened] = [false, 0, true];
  showPassage();
  (inList ? byId("documents") : whole).focus();
}

function toggle() {
  if (whole.hidden) return open();
  whole.hidden = true;
  byId("main").focus({ preventScroll: true });
  showMarked();
}

const ACTIONS = { y: () => give("yes"), n: () => give("no"), u: () => give("unsure"), z: undo, o: toggle };

document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  // A key that is held down would give verdicts on cases that nobody has read.
  if (event.repeat && event.target.closest("[data-key]") && key === "enter") event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (/^\d$/.test(key)) shown.querySelector(`[value="${key}"]`)?.click();
  else if (Object.hasOwn(ACTIONS, key)) run(ACTIONS[key]);
  else return;
  event.preventDefault();
});

screen.addEventListener("click", ({ target, detail }) => {
  const { key, shown: id, start } = target.closest("button")?.dataset ?? {};
  if (key && detail < 2) run(ACTIONS[key]);
  if (id) run(() => open(id, start));
});

screen.addEventListener("change", ({ target }) => {
  if (target.id === "documents") run(() => open(target.value));
  if (target.name === "passage") {
    card().marked = true;
    showMarked();
  }
  if (target.name === "sentence") {
    Object.assign(byId("own").dataset, target.dataset);
    say(byId("own").labels[0], target.labels[0].textContent);
    [byId("own").checked, byId("marked").hidden] = [true, false];
  }
});

run(() => ask(screen.dataset.concept, { order, also, ...named }));
