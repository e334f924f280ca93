// Answers wait here, in order, until the server has them. Each keeps its request id, so a repeat adds nothing.
// They hold no text of a sentence. Each has a key of its own, so that two tabs cannot overwrite each other's.

import { byId, call, count, make, oneAtATime, pause, say } from "./calls.js";

const PREFIX = "snowsift.outbox.";
const LAST_SENT = "snowsift.sent";
const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 2500;
const { reviewer, concept } = document.body.dataset;
const NO_SUCH_CONCEPT = 412;
let trouble = "";
let refusals = 0;
// This maps the etag that a row was shown with to those that this page's own writes have given it since.
const etags = new Map();

export const outbox = new EventTarget();
// The page before this one goes on sending until this one arrives, which the server may have drawn by then.
export const sentWhileLoading = Number(sessionStorage.getItem(LAST_SENT)) >= Math.floor(performance.timeOrigin);

function stored() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.sort().flatMap((key) => {
    const entry = JSON.parse(localStorage.getItem(key));
    return entry ? [{ key, ...entry }] : [];
  });
}

const isOwn = (entry) => entry.reviewer.toLowerCase() === reviewer.toLowerCase();
const own = () => stored().filter(isOwn);
export const pending = () => own().filter((entry) => entry.concept === concept);
export const subjectOf = ({ sentence, term }) => sentence || term;

const shownDefinition = () => document.querySelector("[data-definition]")?.dataset.definition;

// `about` is the dataset of the element that shows a sentence or a term. An undo names the entry that it `undoes`.
export function put(about, verdict, more = {}) {
  const { sentence, term, document, revision, index, origin, etag } = about;
  const place = { sentence, term, document, revision, index, origin, etag, settles: "settles" in about };
  const entry = { id: crypto.randomUUID(), reviewer, concept, verdict, definition: shownDefinition(), ...place, ...more };
  // The order must hold even if the clock is set back.
  entry.order = Math.max(Date.now(), (stored().at(-1)?.order ?? 0) + 1);
  localStorage.setItem(`${PREFIX}${entry.order}.${entry.id}`, JSON.stringify(entry));
  outbox.dispatchEvent(new CustomEvent("put", { detail: entry }));
  report();
  send();
  return entry.id;
}

const send = oneAtATime(async () => {
  // The server lacks these concepts, as when it was started on another store. They hold up no other's answers.
  const absent = new Set();
  for (; own().length; report()) {
    const entry = own().find((waiting) => !absent.has(waiting.concept));
    if (!entry) {
      await pause(RETRY_MILLISECONDS);
      absent.clear();
      continue;
    }
    const slow = setTimeout(() => report("Snowsift is slow to reply."), PATIENCE_MILLISECONDS);
    try {
      const since = etags.get(entry.etag) ?? [];
      const body = { ...entry, etag: since.at(-1) ?? entry.etag };
      const reply = await call(`/${entry.concept}/-/answers`, body, { signal: AbortSignal.timeout(20000) });
      if (entry.etag) etags.set(entry.etag, entry.verdict === "undo" ? since.slice(0, -1) : [...since, reply.json.etag]);
    } catch (failure) {
      if (failure.status === NO_SUCH_CONCEPT) {
        absent.add(entry.concept);
        offerToDiscard(entry.concept, failure.message);
        continue;
      }
      if (!failure.final) {
        report(failure.cause);
        await pause(RETRY_MILLISECONDS);
        continue;
      }
      refuse(entry, failure.message);
    } finally {
      clearTimeout(slow);
    }
    localStorage.removeItem(entry.key);
    sessionStorage.setItem(LAST_SENT, Date.now());
    trouble = "";
    outbox.dispatchEvent(new Event("sent"));
  }
});

function refuse(entry, message) {
  // Its undo would otherwise take back an earlier answer on the same sentence.
  for (const waiting of own()) if (waiting.undoes === entry.id) localStorage.removeItem(waiting.key);
  const dismiss = () => {
    refusals = 0;
    byId("refused").replaceChildren();
  };
  const what = ++refusals > 1 ? `${refusals} answers were` : `An ${entry.verdict === "undo" ? "undo" : "answer"} was`;
  byId("refused").replaceChildren(`${what} not saved. ${message} `, make("button", "Dismiss", { onclick: dismiss }));
  outbox.dispatchEvent(new CustomEvent("refused", { detail: entry }));
}

function offerToDiscard(name, message) {
  const notice = byId("absent");
  if (notice.textContent) return;
  const discard = () => {
    for (const waiting of own()) if (waiting.concept === name) localStorage.removeItem(waiting.key);
    report();
  };
  notice.dataset.concept = name;
  notice.replaceChildren(`${message} `, make("button", "Discard them", { onclick: discard }));
}

function report(cause = trouble) {
  const waiting = own().length;
  const others = [...new Set(stored().flatMap((entry) => (isOwn(entry) ? [] : [entry.reviewer])))];
  trouble = waiting ? cause : "";
  if (!own().some((entry) => entry.concept === byId("absent").dataset.concept)) say(byId("absent"), "");
  if (waiting || byId("saving").textContent) say(byId("saving"), waiting ? "Saving…" : "All answers saved");
  const notes = [
    trouble && `${trouble} ${count(waiting, "answer")} kept in this browser, to be sent again automatically.`,
    others.length && `Unsent answers wait in this browser until this person signs in again: ${others.join(", ")}.`,
  ];
  say(byId("unsent"), notes.filter(Boolean).join(" "));
}

// Another tab may have sent them, or been closed before it could.
addEventListener("storage", ({ key, newValue }) => {
  const detail = key?.startsWith(PREFIX) && JSON.parse(newValue);
  if (detail && isOwn(detail) && detail.concept === concept) outbox.dispatchEvent(new CustomEvent("put", { detail }));
  report();
  send();
  outbox.dispatchEvent(new Event("sent"));
});
report();
send();
