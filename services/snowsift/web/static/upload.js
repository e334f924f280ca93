// Sends dropped or chosen files, each in a request of its own, so that one that fails stops no other.

import { byId, call, count, make, say } from "./calls.js";
import { refresh } from "./live.js";

const AT_ONCE = 3;
const LITTER = /(^|\/)(\.[^/]*|~\$[^/]*|thumbs\.db|desktop\.ini|__macosx)(\/|$)/i;
const ARCHIVE = /\.zip$/i;
const area = byId("upload");
const problem = area.querySelector("[data-problem]");
let [sent, failed, total] = [0, 0, 0];

function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

function list(id, messages) {
  byId(id).append(...messages.map((message) => make("li", message)));
}

function report() {
  const going = sent + failed < total;
  say(byId("sending"), going ? `Sending ${sent + failed + 1} of ${total}. Keep this page open.` : `Sent ${count(sent, "file")}.`);
}

async function described(files, options) {
  const [table] = byId("manifest").files;
  if (!table) return new Map();
  const paths = JSON.stringify(files.map(({ path }) => path));
  const { json } = await call(`${area.dataset.corpus}/-/manifest`, form({ table, paths, options }));
  const unlisted = files.filter(({ path }) => !Object.hasOwn(json, path) && !ARCHIVE.test(path));
  if (unlisted.length) say(problem, `The table has no row for ${count(unlisted.length, "file")}, such as ${unlisted[0].path}. To give them details, add rows and then the files again.`);
  return new Map(Object.entries(json));
}

// Without its folder, a name says little: two patients can each have a letter.pdf.
async function upload(fields) {
  const post = (ask) => call(`${area.dataset.corpus}/-/documents`, form({ ...fields, ask }));
  try {
    return await post(!fields.path.includes("/"));
  } catch (failure) {
    if (failure.status !== 409) throw failure;
    if (confirm(`${failure.message} Replace what has the same name with what is in ${fields.path}?`)) return post(false);
    throw new Error(`${failure.message} Give this one another name, or add it with its folder.`);
  }
}

async function send(chosen) {
  const table = byId("manifest").files[0];
  const isTable = (file) => file.name === table?.name && file.size === table.size;
  const files = chosen.filter(({ path, file }) => !LITTER.test(path) && !isTable(file));
  if (sent + failed === total) {
    sent = failed = total = 0;
    for (const id of ["not-sent", "told"]) byId(id).replaceChildren();
  }
  say(problem, files.length ? "" : "There is no file in that. Choose other files, or another folder.");
  const [by_folder, held_out] = [byId("by-folder").checked, byId("held-out").checked];
  const typed = [...byId("options").querySelectorAll("input")].map(({ name, value }) => [name, value.trim()]);
  const options = JSON.stringify(Object.fromEntries(typed));
  const rows = await described(files, options);
  total += files.length;
  const work = async () => {
    for (let next; (next = files.shift()); report()) {
      const { file, path } = next;
      const details = JSON.stringify(rows.get(path) ?? {});
      // Only the server sees the members, so it looks them up.
      const members = table && ARCHIVE.test(path) ? { table } : {};
      try {
        const { json } = await upload({ file, path, details, options, by_folder, held_out, ...members });
        list("told", json.told);
        list("not-sent", json.refused);
        sent++;
      } catch (failure) {
        list("not-sent", [`${path} was not added. ${failure.message}`]);
        failed++;
      }
      if (!document.querySelector("[data-busy]") || !files.length) refresh();
    }
  };
  report();
  // One archive or table can take minutes to send, and its documents appear meanwhile.
  const watching = setInterval(() => document.querySelector("[data-busy]") || refresh(), 3000);
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => clearInterval(watching));
}

async function* within(entry) {
  const read = (method) => new Promise((resolve, reject) => method(resolve, reject));
  if (entry.isFile) {
    yield { file: await read(entry.file.bind(entry)), path: entry.fullPath.slice(1) };
  } else {
    // A reader gives a folder's entries a hundred at a time.
    const reader = entry.createReader();
    for (let some; (some = await read(reader.readEntries.bind(reader))).length; ) {
      for (const each of some) yield* within(each);
    }
  }
}

async function dropped(entries) {
  const files = [];
  for (const entry of entries) for await (const each of within(entry)) files.push(each);
  return files;
}

const stop = (failure) => say(problem, `Nothing was added. ${failure.message}`);

for (const input of area.querySelectorAll("[data-files]")) {
  input.addEventListener("change", () => {
    send([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }))).catch(stop);
    input.value = "";
  });
}

// Anywhere on the page, since a near miss would otherwise open the file in its place.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  area.classList.add("over");
});
document.addEventListener("dragleave", () => area.classList.remove("over"));
document.addEventListener("drop", (event) => {
  area.classList.remove("over");
  if (event.target === byId("manifest")) return;
  event.preventDefault();
  dropped([...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean)).then(send).catch(stop);
});
addEventListener("beforeunload", (event) => sent + failed < total && event.preventDefault());
