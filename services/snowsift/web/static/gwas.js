// Extracts as soon as an article is chosen, and looks after the form on which an entry is corrected.

import { byId, call, make, pause, say, swap } from "./calls.js";

const DISCARD = "Your corrections to this article are not saved. Discard them, and extract again?";
const TYPING_MILLISECONDS = 250;
const chooser = byId("article");
let extracted;
let extractedWith;
let changed = false;

const unsaved = () => document.querySelector("[data-entry][data-corrected]");
const markCorrected = (element) => element.closest("[data-entry]")?.toggleAttribute("data-corrected", true);
const extract = () => chooser.elements.article.files.length && chooser.requestSubmit();

// The chooser goes back to the article and the model that the corrections belong to.
function restoreChooser() {
  const chosen = new DataTransfer();
  chosen.items.add(extracted);
  chooser.elements.article.files = chosen.files;
  chooser.elements.model.value = extractedWith;
}

// The tab remembers the chosen model until there is a newer one.
function rememberModel(list) {
  const key = `snowsift.model.${list.options[0].value}`;
  const options = [...list.options];
  const chosen = options.find((each) => each.defaultSelected) ?? options.find((each) => each.value === sessionStorage.getItem(key));
  if (chosen) chosen.selected = true;
  addEventListener("pagehide", () => sessionStorage.setItem(key, list.value));
}

if (chooser) rememberModel(chooser.elements.model);
chooser?.addEventListener("change", extract);
chooser?.addEventListener("replied", () => changed && extract());
chooser?.addEventListener("submit", (event) => {
  if (unsaved() && !confirm(DISCARD)) {
    event.preventDefault();
    event.stopPropagation();
    return restoreChooser();
  }
  changed = chooser.hasAttribute("aria-busy");
  if (changed) return;
  [extracted] = chooser.elements.article.files;
  extractedWith = chooser.elements.model.value;
  swap(byId("extraction"), make("p", "Reading the article…", { className: "empty" }).outerHTML);
});

// A busy form is being saved, or its entry removed.
addEventListener("beforeunload", (event) => {
  if (unsaved() && !document.querySelector("form[aria-busy]")) event.preventDefault();
});

// The server keeps no article until it is accepted, so the one that was extracted from goes along again.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.closest("#extraction")) formData.append("article", extracted);
});

const fieldsOf = (row) => Object.fromEntries([...row.querySelectorAll("input")].map((input) => [input.name, input]));

// `offered` tells the server which name the term belongs to. For any other name it finds the term itself.
function showTerm(row, name, term, uri) {
  const fields = fieldsOf(row);
  [fields.offered.value, fields.term.value, fields.uri.value] = [name, term, uri];
  const lost = !uri && !row.chosen && fields.uri.defaultValue;
  const shown = term || uri || (lost ? "none is known for this name. Open this to set one" : "none");
  say(row.querySelector("summary"), `Ontology term: ${shown}`);
}

// A term that the curator chose stays, whatever the trait is then called.
function chooseTerm(row, term, uri) {
  row.chosen = true;
  showTerm(row, fieldsOf(row).trait.value, term, uri);
}

async function findTerm(row) {
  const { trait, term, uri } = fieldsOf(row);
  const name = trait.value;
  const first = { offered: trait.defaultValue, term: term.defaultValue, uri: uri.defaultValue };
  const isCurrent = () => trait.value === name && !row.chosen;
  showTerm(row, first.offered, first.term, first.uri);
  if (name === first.offered) return;
  say(row.querySelector("summary"), "Ontology term: …");
  await pause(TYPING_MILLISECONDS);
  if (!isCurrent()) return;
  const reply = await call(`${row.dataset.trait}?${new URLSearchParams({ trait: name, ...first })}`).catch(() => null);
  if (!isCurrent()) return;
  if (reply?.json) showTerm(row, name, reply.json.term, reply.json.uri);
  else say(row.querySelector("summary"), "Ontology term: it is looked up when you save");
}

document.addEventListener("input", ({ target }) => {
  markCorrected(target);
  // A row that someone corrects is meant to be kept.
  const kept = target.closest("[data-rows] li")?.querySelector("[type=checkbox]");
  if (kept && kept !== target) kept.checked = true;
  const row = target.closest("[data-trait]");
  if (!row) return;
  const { trait, term, uri } = fieldsOf(row);
  if (target === trait && !row.chosen) findTerm(row);
  else chooseTerm(row, term.value, uri.value);
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-keep-term]")) return;
  const row = target.closest("[data-trait]");
  const { term, uri } = fieldsOf(row);
  markCorrected(target);
  chooseTerm(row, term.defaultValue, uri.defaultValue);
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-add]")) return;
  const section = target.closest("[data-rows]");
  const list = section.querySelector("ul");
  const row = section.querySelector("template").content.firstElementChild.cloneNode(true);
  row.querySelector("[type=checkbox]").value = list.children.length;
  list.append(row);
  row.querySelector("input:not([type]), select").focus();
});
