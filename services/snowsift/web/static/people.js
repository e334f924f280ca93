// A new link is shown ready to copy, and its holder appears in the list.

import { byId, say } from "./calls.js";
import { refresh } from "./live.js";

function showLink() {
  const link = byId("link");
  if (!link) return;
  link.focus();
  link.select();
  byId("copy").onclick = async ({ target }) => {
    link.select();
    await navigator.clipboard.writeText(link.value);
    say(target, "Copied");
  };
  refresh();
}

// The event does not bubble, so it is caught on its way down.
document.addEventListener("replied", ({ target }) => target.dataset.into && showLink(), true);
