// Takes dropped or chosen files, and shows the ids and cases that they would get before any is sent.

import { byId, call, oneAtATime, say, swap } from "./calls.js";
import { asFile, form, send } from "./import_sending.js";

const LITTER = /(^|\/)(\.[^/]*|~\$[^/]*|thumbs\.db|desktop\.ini|__macosx)(\/|$)/i;
const area = byId("upload");
const BUNDLE = new RegExp(area.dataset.bundles, "i");
const MESSAGE = new RegExp(area.dataset.messages, "i");
const problem = area.querySelector("[data-problem]");
const fields = [...area.querySelectorAll("[data-options] [name]")];
let chosen = [];
let ready = null;
// Counts changes to the files and the options, so that a plan for earlier ones is never sent.
let version = 0;
// A browser cannot choose a file again by itself, so a resumed import asks for its table of details.
let wantedTable = "";

function options() {
  const given = fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value.trim()]);
  const set = Object.fromEntries(given.filter(([, value]) => value));
  if (set.case_depth) set.folder_is_case = true;
  return { ...set, manifest: byId("manifest").files[0]?.name ?? "" };
}

function restore(kept) {
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = field.name in kept;
    else field.value = kept[field.name] ?? "";
    if (field.name in kept) field.closest("details").open = true;
  }
  wantedTable = kept.manifest ?? "";
  if (wantedTable) byId("manifest").closest("details").open = true;
}

// Returns whether only its content gives a file's ids and cases. A message can have any name, and be in UTF-16.
function isBundle(entry) {
  const start = () => entry.file.slice(0, 256).text().catch(() => "");
  return (entry.isBundle ??= BUNDLE.test(entry.path) || start().then((text) => MESSAGE.test(text.replaceAll("\0", ""))));
}

const plan = oneAtATime(async () => {
  const [asked, given, [table]] = [version, options(), byId("manifest").files];
  const files = chosen.filter(({ file }) => !(file.name === table?.name && file.size === table.size));
  if (!files.length) return swap(byId("preview"), "");
  try {
    if (wantedTable && !table) {
      throw new Error(`The import that was cut off had the table of details ${wantedTable}. Choose it again above, or dismiss that import below.`);
    }
    const isSent = await Promise.all(files.map(isBundle));
    const bundles = files.filter((_, at) => isSent[at]);
    const listed = files.map(({ path, file }, at) => (isSent[at] ? { path, size: file.size } : { path }));
    const body = form({
      choice: asFile({ files: listed }),
      bundles: new Blob(bundles.map(({ file }) => file)),
      options: JSON.stringify(given),
      ...(table && { table }),
    });
    const { json } = await call(`${area.dataset.corpus}/-/import-plan`, body);
    if (asked !== version) return;
    ready = { ...json, options: given, files: json.files.map((planned) => ({ ...planned, file: files[planned.index].file })) };
    swap(byId("preview"), json.html);
  } catch (failure) {
    if (asked !== version) return;
    swap(byId("preview"), "");
    say(problem, `Nothing was added. ${failure.message}`);
  }
});

function changed() {
  [ready, version] = [null, version + 1];
  say(problem, "");
  swap(byId("preview"), chosen.length ? '<progress aria-label="Looking at the files"></progress>' : "");
  plan();
}

function choose(files) {
  chosen = files.filter(({ path }) => !LITTER.test(path));
  changed();
  if (files.length && !chosen.length) say(problem, "There is no file in that. Choose other files, or another folder.");
}

async function* within(entry) {
  const read = (method) => new Promise((resolve, reject) => method(resolve, reject));
  if (entry.isFile) {
    yield { file: await read(entry.file.bind(entry)), path: entry.fullPath.slice(1) };
  } else {
    // A reader gives a folder's entries a hundred at a time.
    const reader = entry.createReader();
    for (let some; (some = await read(reader.readEntries.bind(reader))).length; ) {
      for (const child of some) yield* within(child);
    }
  }
}

async function dropped(entries) {
  const files = [];
  for (const entry of entries) for await (const child of within(entry)) files.push(child);
  if (!files.length) throw new Error("There is no file in that.");
  return files;
}

for (const input of area.querySelectorAll("[data-files]")) {
  input.addEventListener("change", () => {
    choose([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));
    input.value = "";
  });
}

for (const field of [...fields, byId("manifest")]) field.addEventListener(field.type === "file" ? "change" : "input", changed);

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-send]") && ready) send(ready);
  if (target.closest("[data-send], [data-cancel]")) {
    choose([]);
    byId("sending").focus();
  }
  if (target.closest("[data-kept]")) {
    restore(JSON.parse(target.closest("[data-kept]").dataset.kept));
    changed();
    area.scrollIntoView();
  }
});

// Files can be dropped anywhere on the page, since a near miss would otherwise open the file in its place.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  area.classList.add("over");
});
document.addEventListener("dragleave", () => area.classList.remove("over"));
document.addEventListener("drop", (event) => {
  area.classList.remove("over");
  if (event.target === byId("manifest")) return;
  event.preventDefault();
  if (area.hidden) return;
  dropped([...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean))
    .then(choose)
    .catch((failure) => say(problem, `Nothing was added. ${failure.message}`));
});

if (area.dataset.resumed) restore(JSON.parse(area.dataset.resumed));
