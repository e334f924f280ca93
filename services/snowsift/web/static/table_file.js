// Offers the chosen file's headings as its key, and its name as the table's.

import { byId, call, make, say } from "./calls.js";

const [file, key] = ["table-file", "table-key"].map(byId);

file.addEventListener("change", async () => {
  const [[chosen], name, problem] = [file.files, file.form.elements.name, file.form.querySelector("[data-problem]")];
  key.length = 1;
  say(problem, "");
  if (!chosen) return;
  if (name) name.value ||= (chosen.name.replace(/\.\w+$/, "").match(/[a-z0-9]+/gi) ?? []).join("-").slice(0, 63);
  const body = new FormData();
  body.append("file", chosen);
  try {
    const { json } = await call(file.dataset.headings, body);
    if (file.files[0] === chosen) key.append(...json.map((value) => make("option", value.slice(0, 80), { value })));
  } catch (failure) {
    if (file.files[0] === chosen) say(problem, failure.message);
  }
});
