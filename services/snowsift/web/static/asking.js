// Asks a review's or an audit's questions one at a time. The next is already in hand, so a key never waits for the server.

import { byId, call, make, oneAtATime, parse, pause, say, swap } from "./calls.js";
import { offerExclusion, takeBack } from "./boilerplate.js";
import { outbox, pending, put, subjectOf } from "./outbox.js";
import { fetchPassage, showPassage } from "./passage.js";

const settings = byId("asking").dataset;
const [question, note, search, wordings, boilerplate] = ["question", "note", "search", "wordings", "boilerplate"].map(byId);
const queue = [];
const answered = [];
// These subjects were answered while a call for questions was under way, so that call may bring them again.
let meanwhile = new Set();
// This is set when the server had no more questions. That holds only until it has every answer.
let exhausted = false;
let recalling = false;

const subject = (card) => subjectOf(card.dataset);
const wordsOf = (card) => card.querySelector("mark").textContent.slice(0, 80);
const cardsIn = (reply) => reply.json.cards.map((html) => parse(html).firstElementChild);

function remove(list, unwanted) {
  const removed = list.filter(unwanted);
  list.splice(0, list.length, ...list.filter((item) => !removed.includes(item)));
  return removed;
}

function show(otherwise = make("p", "Picking the next sentences…", { className: "quiet" })) {
  const [card] = queue;
  for (const button of document.querySelectorAll("[data-key]")) {
    if ("ygnucb".includes(button.dataset.key)) button.ariaDisabled = !card;
  }
  if (card?.isConnected) return;
  question.replaceChildren(card ?? otherwise);
  [note.value, byId("noting").hidden] = [card?.note ?? "", !card?.note];
  showPassage(card);
  queue.slice(1, 3).forEach(fetchPassage);
}

function showDefinition({ definition, version }) {
  const shown = byId("definition");
  if (shown.dataset.definition !== String(version)) say(byId("done"), "The definition has changed. Read it again.");
  shown.dataset.definition = version;
  say(shown, definition);
}

// The questions in hand were picked under the old settings. The one in view stays, since a key may be on its way.
function followSettings(etag) {
  if (!etag || etag === settings.settings) return;
  settings.settings = etag;
  queue.splice(1);
  exhausted = false;
  refill();
}

const refill = oneAtATime(async () => {
  while (queue.length <= settings.ahead) {
    const held = [...new Set([...queue.map(subject), ...pending().map(subjectOf)])];
    if ((exhausted && held.length) || held.length > 200) return;
    meanwhile = new Set();
    try {
      const reply = await call(`${settings.base}/-/questions`, { held });
      const known = new Set([...meanwhile, ...queue.map(subject)]);
      queue.push(...cardsIn(reply).filter((card) => !known.has(subject(card))));
      if (reply.json.definition) showDefinition(reply.json);
      exhausted = !reply.json.cards.length;
      if (exhausted && !held.length && !meanwhile.size) return show(parse(reply.json.ending));
      show();
      if (!exhausted && queue.length) return;
    } catch (failure) {
      const advice = failure.final ? "Then reload this page." : "This page keeps trying.";
      if (!queue.length) show(make("p", `${failure.cause} ${advice}`, { className: "notice warn" }));
      if (failure.final) return;
      await pause(1000);
    }
  }
});

const showProgress = oneAtATime(async () => {
  try {
    swap(byId("progress"), (await call(`${settings.base}/-/progress`)).text);
    followSettings(byId("progress").querySelector("[data-settings]")?.dataset.settings);
  } catch {
    // The figures stay as they were. The outbox and the question already tell of the failure.
  }
  await pause(250);
});

function answer(verdict, negated = false) {
  const [card] = queue;
  if (!card || recalling || (negated && !card.dataset.term)) return;
  card.note = note.value;
  put(card.dataset, verdict, { note: card.note, negated });
  say(byId("last"), `${verdict[0].toUpperCase()}${verdict.slice(1)}: ${wordsOf(card)}`);
}

async function undo() {
  if (recalling) return;
  const last = answered.pop() ?? (await recall());
  if (!last) return;
  if (last.exclusion) return undoExclusion(last);
  put(last.card?.dataset ?? last, "undo", { undoes: last.id });
  // Undoing a change leaves the sentence answered, so it is not asked again.
  if (last.before) {
    const where = last.card ? `: ${wordsOf(last.card)}` : " in the search.";
    return say(byId("last"), `Your change is undone. The answer is ${last.before} again${where}`);
  }
  if (last.card) queue.unshift(last.card);
  say(byId("last"), `Your answer ${last.card ? "" : "in the search "}is taken back.`);
  show();
}

// `exclusion` is its id, unless someone else had made it.
function passOver(card, exclusion) {
  remove(queue, (waiting) => waiting === card);
  meanwhile.add(subject(card));
  if (exclusion) answered.push({ card, exclusion });
  say(byId("last"), `Excluded: ${wordsOf(card)}`);
  exhausted = false;
  show();
  refill();
}

async function undoExclusion(last) {
  recalling = true;
  try {
    await takeBack(last.exclusion);
    remove(queue, (waiting) => subject(waiting) === subject(last.card));
    queue.unshift(last.card);
    say(byId("last"), "The exclusion is taken back.");
    show();
  } catch (failure) {
    answered.push(last);
    say(byId("last"), failure.message);
  } finally {
    recalling = false;
  }
}

async function suggest() {
  if (!wordings) return;
  swap(byId("suggested"), make("p", "Looking for wordings…", { className: "quiet" }).outerHTML);
  wordings.showModal();
  try {
    swap(byId("suggested"), (await call(`${settings.base}/-/wordings`)).text);
  } catch (failure) {
    swap(byId("suggested"), make("p", failure.message, { className: "notice warn" }).outerHTML);
  }
}

// After a reload, only the server knows the last answer, and only once it has them all.
async function recall() {
  recalling = true;
  try {
    for (let tries = 0; pending().length; tries++) {
      if (tries === 30) throw new Error("Undo has to wait until your earlier answers are sent.");
      await pause(100);
    }
    const [card] = cardsIn(await call(`${settings.base}/-/last`));
    return { card, before: card.dataset.restores };
  } catch (failure) {
    say(byId("last"), failure.message);
  } finally {
    recalling = false;
  }
}

// Also hears of an answer given in the search or in another tab, on a sentence that may be in hand.
outbox.addEventListener("put", ({ detail }) => {
  const id = subjectOf(detail);
  const [card] = remove(queue, (waiting) => subject(waiting) === id);
  meanwhile.add(id);
  if (detail.verdict === "undo") remove(answered, (entry) => entry.id === detail.undoes);
  else if (card || (search && detail.origin === "search" && !detail.settles)) answered.push({ ...detail, card });
  // The server would take back this later answer in place of those.
  else remove(answered, (entry) => subjectOf(entry) === id);
  show();
  if (detail.verdict !== "undo") refill();
});

outbox.addEventListener("sent", () => {
  if (pending().length) return;
  showProgress();
  if (!queue.length) refill();
});

outbox.addEventListener("refused", ({ detail }) => remove(answered, ({ id }) => id === detail.id));

const ACTIONS = {
  y: () => answer("yes"),
  g: () => answer("yes", true),
  n: () => answer("no"),
  u: () => answer("unsure"),
  z: undo,
  w: suggest,
  b: () => {
    const [card] = queue;
    if (boilerplate && card?.dataset.sentence) offerExclusion(card.dataset.sentence, (made) => passOver(card, made));
  },
  c: () => {
    byId("noting").hidden = !queue.length;
    note.focus();
  },
  "/": () => {
    search?.showModal();
    search?.querySelector("input").select();
  },
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // A key that is held down would answer sentences that nobody has read.
  if (event.repeat && target.closest("[data-key]") && key === "Enter") event.preventDefault();
  if (target === note && ["Enter", "Escape"].includes(key) && !event.isComposing) byId("main").focus({ preventScroll: true });
  if (target.closest("input, textarea, select") || document.querySelector("dialog[open]")) return;
  const action = ACTIONS[key?.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) action();
});

for (const button of document.querySelectorAll("[data-key]")) {
  // The second half of a double click would also answer a sentence that nobody has read.
  button.addEventListener("click", (event) => event.detail > 1 || ACTIONS[button.dataset.key]());
}

// The field could otherwise keep the focus after it is hidden, and swallow the next key.
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => dialog.contains(document.activeElement) && document.activeElement.blur());
}

byId("progress").addEventListener("click", ({ target }) => target.closest("[data-opens=wordings]") && suggest());

refill();
showProgress();
