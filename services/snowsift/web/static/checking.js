// Asks about one cell at a time. A key counts only once the cell is in view, and is saved before the next is shown.

import { byId, call, pause, runner, say } from "./calls.js";
import { showPassage } from "./passage.js";

const [screen, shown, typed] = ["checking", "cell", "typed"].map(byId);
const { cells, column, ...named } = JSON.parse(screen.dataset.wanted);
const run = runner(screen, byId("problem"));
// The steps that Z takes back: corrections, which have an id, and skips. They outlast a reload, and hold no value.
const STEPS = `snowsift.steps.${document.body.dataset.reviewer}.${screen.dataset.table}.${cells}`;
const steps = JSON.parse(sessionStorage.getItem(STEPS)) ?? [];
const skipped = new Set();
let offset = 0;
let marked;

const card = () => shown.querySelector("article");
const address = (part) => `/${screen.dataset.table}/check/-/${part}`;
const stepOf = ({ dataset }) => ({ cell: dataset.id, subject: JSON.parse(dataset.subject), column: dataset.column });
const titleOf = ({ subject, column }) => `${column} of ${subject.document ?? subject.case}`;
const remember = () => sessionStorage.setItem(STEPS, JSON.stringify(steps.slice(-200)));

function mark(element) {
  if (element !== marked) showPassage((marked = element));
}

function show(html) {
  const hadFocus = shown.contains(document.activeElement) || document.activeElement.closest(".keys");
  shown.innerHTML = html;
  typed.value = "";
  byId("typing").hidden = true;
  // Enter must accept the next cell, and not press the last button again.
  if (hadFocus) byId("main").focus({ preventScroll: true });
  for (const button of screen.querySelectorAll(".keys [data-key]:not(.undo)")) button.ariaDisabled = !card();
  byId("accept").ariaDisabled = !card()?.dataset.values;
  if (screen.getBoundingClientRect().top < 0) screen.scrollIntoView();
  mark(shown.querySelector("[data-passage]"));
}

async function ask(first = {}, done = []) {
  try {
    show((await call(address("cell"), { cells, column, offset, passed: [...skipped, ...done], ...first })).text);
  } catch (failure) {
    show("");
    throw new Error(`${failure.cause} Reload this page to go on.`);
  }
  if (shown.querySelector("[data-filling]")) await pause(1000).then(() => ask(first, done));
}

async function give(values) {
  if (!card() || !values) return;
  const [step, { column, replaces }] = [stepOf(card()), card().dataset];
  try {
    const { json } = await call(address("correction"), { ...step.subject, column, replaces, values });
    steps.push({ ...step, id: json.id });
    remember();
    say(byId("last"), `Saved: ${json.values.join("; ") || "none"} for ${titleOf(step)}.`);
    if (json.unknown.length) say(byId("problem"), `Saved, but no row has ${json.unknown.join("; ")}. If that is a slip, press Z.`);
  } catch (failure) {
    const message = `${titleOf(step)} ${failure.final ? "is not" : "may not be"} saved. ${failure.message}`;
    if (![404, 409].includes(failure.status)) throw new Error(message);
    say(byId("problem"), message);
    // Someone else is at the same place in the list.
    if (failure.status === 409) offset = 1 + Math.floor(Math.random() * 8);
  }
  await ask({}, [step.cell]);
}

async function skip() {
  if (!card()) return;
  const step = stepOf(card());
  skipped.add(step.cell);
  steps.push(step);
  say(byId("last"), `Skipped ${titleOf(step)}.`);
  await ask();
}

async function undo() {
  const step = steps.at(-1);
  if (!step) throw new Error("There is nothing to undo.");
  const refused = step.id && (await call(address("undo"), { correction: step.id }).then(() => null, (failure) => failure));
  if (!refused || refused.final) steps.pop();
  remember();
  if (refused) throw new Error(`${titleOf(step)} is not taken back. ${refused.message}`);
  skipped.delete(step.cell);
  say(byId("last"), `Took back ${titleOf(step)}.`);
  await ask({ ...step.subject, first_column: step.column });
}

function type() {
  if (!card()) return;
  byId("typing").hidden = false;
  say(byId("format"), card().dataset.format);
  typed.value ||= valuesOf(card())?.join("; ") ?? "";
  typed.select();
}

function toggleText() {
  const whole = shown.querySelector("[data-whole]");
  mark(marked === whole ? shown.querySelector("[data-passage]") : whole);
}

const valuesOf = (element) => element?.dataset.values && JSON.parse(element.dataset.values);
const ACTIONS = { enter: () => give(valuesOf(card())), x: () => give([]), e: type, s: skip, z: undo, o: toggleText };
const actionOf = (key) =>
  /^[1-9]$/.test(key) ? () => give(valuesOf(shown.querySelector(`[data-key="${key}"]`))) : Object.hasOwn(ACTIONS, key) && ACTIONS[key];

document.addEventListener("keydown", (event) => {
  const [key, { target }] = [event.key?.toLowerCase(), event];
  // A key that is held down would accept cells that nobody has read.
  if (event.repeat && key === "enter") return event.preventDefault();
  if (key === "escape" && target.closest("#typing")) {
    byId("typing").hidden = true;
    byId("main").focus({ preventScroll: true });
  }
  const isTaken = target.closest(key === "enter" ? "a, button, summary, input, select" : "input, select");
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey || event.repeat || !actionOf(key)) return;
  event.preventDefault();
  run(actionOf(key));
});

screen.addEventListener("click", ({ target, detail }) => {
  const key = target.closest("[data-key]")?.dataset.key;
  if (key && detail < 2) run(actionOf(key));
  else if (target.closest("[data-passage]")) mark(target.closest("[data-passage]"));
});

shown.addEventListener("focusin", ({ target }) => target.closest(".value[data-passage]") && mark(target.closest(".value")));

byId("typing").addEventListener("submit", (event) => {
  event.preventDefault();
  if (card()) run(() => give("several" in card().dataset ? typed.value.split(";") : [typed.value]));
});

run(() => ask(named));
