// Extracts as soon as an article is chosen, and adds rows to an entry.

import { byId, make, swap } from "./calls.js";

const chooser = byId("article");
let extracted;
let changed = false;

const extract = () => chooser.elements.article.files.length && chooser.requestSubmit();

chooser?.addEventListener("change", extract);
chooser?.addEventListener("replied", () => changed && extract());
chooser?.addEventListener("submit", () => {
  changed = chooser.hasAttribute("aria-busy");
  if (changed) return;
  [extracted] = chooser.elements.article.files;
  swap(byId("extraction"), make("p", "Reading the article…", { className: "empty" }).outerHTML);
});

// The server keeps no article until it is accepted, so the one that was extracted from goes along again.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.closest("#extraction")) formData.append("article", extracted);
});

// A row that someone corrects is meant to be kept.
document.addEventListener("input", ({ target }) => {
  const kept = target.closest("[data-rows] li")?.querySelector("[type=checkbox]");
  if (kept && kept !== target) kept.checked = true;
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
