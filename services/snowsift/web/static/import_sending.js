// Sends the files of a plan, each in a request of its own, and adds up what became of their documents.

import { byId, call, count, make, pause, say } from "./calls.js";
import { refresh } from "./live.js";

const AT_ONCE = 3;
const MOST_LISTED = 100;
const REPORT_MILLISECONDS = 5000;
const ALWAYS_COUNTED = ["added", "unchanged", "replaced", "refused"];
const ABSENT = "absent";
const address = (path) => `${byId("upload").dataset.corpus}/-/${path}`;

// These imports have files left to send. The first is under way, unless `stopped` gives a cause.
const imports = [];
let stopped = "";
let working = false;
let result = emptyResult();
let reporting = Promise.resolve();

export const asFile = (value) => new Blob([JSON.stringify(value)]);

export function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

export function send(plan) {
  if (!imports.length && !result.running.length) result = emptyResult();
  imports.push({ ...plan, sent: 0, total: plan.files.reduce((sum, file) => sum + file.documents, 0) });
  work();
}

function emptyResult() {
  return { counts: {}, running: [], remarks: [], failures: [], refusals: [] };
}

function add({ counts = {}, refusals = [], ...lists }, origin) {
  for (const [word, number] of Object.entries(counts)) result.counts[word] = (result.counts[word] ?? 0) + number;
  for (const [name, items] of Object.entries(lists)) result[name] = result[name].concat(items);
  result.refusals = result.refusals.concat(refusals.map((refusal) => ({ ...refusal, ...origin })));
}

// The server lists an import until it hears that all was sent, so one that is cut off in any way is not forgotten.
function report({ key, source, sent, total, options }, state) {
  const body = { key, source, sent, total, options, state };
  return key && call(address("import-progress"), body, { keepalive: true });
}

function reportInTurn(plan, state) {
  return (reporting = reporting.catch(() => {}).then(() => report(plan, state)));
}

async function sendFile(plan, entry) {
  const body = form({ file: entry.file, planned: asFile(entry.planned), options: JSON.stringify(plan.options) });
  try {
    add((await call(address("documents"), body)).json, { entry: entry.whole ?? entry, options: plan.options });
  } catch (failure) {
    // A browser reports a file that has changed or gone as it reports a server that cannot be reached.
    const isReadable = await entry.file.slice(0, 1).arrayBuffer().then(() => true, () => false);
    if (isReadable && !failure.final) {
      plan.files.unshift(entry);
      stopped = failure.cause ?? failure.message;
      return;
    }
    const cause = isReadable ? failure.message : "It has changed or gone since it was chosen.";
    add({ counts: { refused: entry.documents }, failures: [`${entry.planned.path} was not added. ${cause}`] });
  }
  plan.sent += entry.documents;
}

async function sendPlan(plan) {
  await reportInTurn(plan, "sending");
  const timer = setInterval(() => reportInTurn(plan, "sending").catch(() => {}), REPORT_MILLISECONDS);
  const sender = async () => {
    while (!stopped && plan.files.length) {
      await sendFile(plan, plan.files.shift());
      show();
    }
  };
  refresh();
  // Of two files with one id, the first must be the one that gets it.
  await Promise.all(Array.from({ length: plan.in_order ? 1 : AT_ONCE }, sender));
  clearInterval(timer);
  await reportInTurn(plan, stopped ? "cut off" : "sent");
  if (!stopped) imports.shift();
}

async function follow() {
  const asked = result.running.slice(0, 100);
  const { json } = await call(address("import-outcomes"), asked);
  result.running = result.running.slice(asked.length);
  add(json);
  if (json.running.length === asked.length) await pause(500);
}

async function work() {
  if (working) return show();
  [working, stopped] = [true, ""];
  try {
    while (!stopped && (imports.length || result.running.length)) {
      show();
      await (imports.length ? sendPlan(imports[0]) : follow());
    }
  } catch (failure) {
    stopped ||= failure.cause ?? failure.message;
  }
  working = false;
  show();
  refresh();
}

// Sends again the files of these refusals, with the user's decision on those documents alone.
function resolve(chosen, way) {
  const decided = new Set(chosen);
  result.refusals = result.refusals.filter((refusal) => !decided.has(refusal));
  result.counts.refused -= chosen.length;
  const byPlace = (some, name) => Object.fromEntries(some.map((refusal) => [refusal.place, refusal[name]]));
  for (const entry of new Set(chosen.map((refusal) => refusal.entry))) {
    const own = chosen.filter((refusal) => refusal.entry === entry);
    const others = byPlace(result.refusals.filter((refusal) => refusal.entry === entry), "cause");
    const planned = { ...entry.planned, resolution: { way, etags: byPlace(own, "etag"), others } };
    const files = [{ ...entry, planned, documents: own.length, whole: entry }];
    imports.push({ options: own[0].options, files, sent: 0, total: own.length });
  }
  byId("sending").focus();
  work();
}

function button(text, action, ariaLabel = text) {
  return make("button", text, { type: "button", onclick: action, ariaLabel });
}

function row(...children) {
  const made = make("p", "", { className: "row" });
  made.append(...children);
  return made;
}

function refusalItem(refusal) {
  const item = make("li", refusal.message);
  const choice = (text, way) => button(text, () => resolve([refusal], way), `${text}: ${refusal.entry.planned.path}${refusal.place}`);
  if (refusal.etag === ABSENT) item.append(row(choice("Add it again", "replace")));
  else if (refusal.etag) item.append(row(choice("Keep both", "keep_both"), choice("Replace", "replace")));
  return item;
}

// Draws a list only when it has changed, so that its buttons keep the focus.
function list(id, items, draw) {
  const [element, shown] = [byId(id), items.slice(0, MOST_LISTED)];
  if (element.total === items.length && element.items.every((item, at) => item === shown[at])) return false;
  [element.total, element.items] = [items.length, shown];
  const more = items.length > shown.length ? [make("li", `There are ${(items.length - shown.length).toLocaleString("en")} more.`)] : [];
  element.replaceChildren(...shown.map(draw), ...more);
  return true;
}

function summary() {
  const { counts, running } = result;
  const left = imports.reduce((sum, { sent, total }) => sum + total - sent, 0);
  const all = { ...counts, "still being read": running.length, "not sent": left };
  const words = [...ALWAYS_COUNTED, ...Object.keys(all).filter((word) => all[word] && !ALWAYS_COUNTED.includes(word))];
  const text = words.map((word) => `${(all[word] ?? 0).toLocaleString("en")} ${word}`).join(", ");
  if (stopped && left) return `The import was cut off: ${text}. ${stopped}`;
  if (stopped) return `Every file is sent: ${text}. ${stopped}`;
  if (imports.length) return `Sending. Keep this page open: ${count(left, "document")} to go.`;
  return running.length ? `Every file is sent. Reading ${count(running.length, "document")}.` : `${text}.`;
}

function show() {
  const isWhole = !stopped && !result.counts.refused && !result.counts.unreadable && !result.failures.length;
  byId("sending").className = stopped || !working ? `notice ${isWhole ? "good" : "warn"}` : "";
  say(byId("sending"), summary());
  byId("resume").hidden = !stopped;
  list("told", result.remarks, (text) => make("li", text));
  const failed = [...result.refusals, ...result.failures];
  if (!list("not-sent", failed, (item) => (item.message ? refusalItem(item) : make("li", item)))) return;
  const taken = result.refusals.filter(({ etag }) => etag && etag !== ABSENT);
  const all = count(taken.length, "document");
  const replaceAll = () => confirm(`Replace ${all} in the corpus with these?`) && resolve(taken, "replace");
  const choices = [button(`Keep both for all ${taken.length}`, () => resolve(taken, "keep_both")), button(`Replace all ${taken.length}`, replaceAll)];
  byId("for-all").replaceChildren(...(taken.length > 1 ? [row(...choices)] : []));
}

byId("resume").addEventListener("click", work);
addEventListener("beforeunload", (event) => imports.length && event.preventDefault());
addEventListener("pagehide", () => imports.forEach((plan) => report(plan, "cut off")));
