// Says what an exclusion would cover, makes it once the reviewer agrees, and takes one back.

import { byId, call, make, parse, say } from "./calls.js";

const address = `/${document.body.dataset.concept.split("/", 2).join("/")}/boilerplate`;
let offered;

// `done` gets the new exclusion's id, or nothing if the text was excluded already.
export async function offerExclusion(sentence, done, problem = "") {
  const [dialog, plan] = ["boilerplate", "plan"].map(byId);
  const request_id = (offered = crypto.randomUUID());
  plan.replaceChildren(make("p", "Counting its copies…", { className: "quiet" }));
  say(byId("not-excluded"), problem);
  if (!dialog.open) dialog.showModal();
  try {
    const reply = await call(`${address}/-/plan`, { sentence });
    if (offered !== request_id) return;
    plan.replaceChildren(parse(reply.text));
  } catch (failure) {
    if (offered !== request_id) return;
    plan.replaceChildren();
    return say(byId("not-excluded"), failure.message);
  }
  const button = plan.querySelector("button");
  button.focus();
  button.onclick = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = true;
    try {
      const { etag, excluded } = button.dataset;
      const reply = excluded === undefined ? await call(address, { sentence, etag, request_id }) : undefined;
      dialog.close();
      done(reply?.json.id);
    } catch (failure) {
      // Someone has answered or excluded the text meanwhile, so the reviewer must look again.
      if (failure.status === 409) return offerExclusion(sentence, done, "Something has changed. Look again.");
      say(byId("not-excluded"), failure.message);
      button.ariaDisabled = false;
    }
  };
}

export async function takeBack(exclusion) {
  try {
    await call(`${address}/${exclusion}/remove`, {});
  } catch (failure) {
    if (failure.status !== 404) throw failure;
  }
}
