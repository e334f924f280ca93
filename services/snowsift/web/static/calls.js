// Calls the server, and puts the HTML that comes back into the page.

const UNREACHABLE = "Snowsift cannot be reached. Try again in a moment.";

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  // Returns the message without "try again", for where the page tries again by itself.
  get cause() {
    return [0, 503, 504].includes(this.status) ? "Snowsift cannot be reached." : this.message;
  }

  // Returns whether sending the same again can never succeed.
  get final() {
    return [400, 403, 404, 409, 413].includes(this.status);
  }
}

// Sends a GET, or a POST if there is a body. A form goes as it is, and anything else as JSON.
export async function call(url, body, options = {}) {
  const headers = { "X-Requested-With": "snowsift" };
  if (body && !(body instanceof FormData || body instanceof URLSearchParams)) {
    [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  }
  let response, text;
  try {
    response = await fetch(url, { method: body ? "POST" : "GET", body, headers, ...options });
    text = await response.text();
  } catch {
    throw new Failure(UNREACHABLE, 0);
  }
  const json = text && response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : null;
  // An error without our message came from something on the way, and says nothing of the request.
  if (!response.ok) throw json?.message ? new Failure(json.message, response.status) : new Failure(UNREACHABLE, 0);
  return { text, json, location: response.headers.get("Location") };
}

export const byId = (id) => document.getElementById(id);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Use this only for HTML from the server's templates. Any other text goes through textContent.
export function parse(html) {
  const holder = document.createElement("div");
  holder.innerHTML = html;
  return holder;
}

export function make(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// A screen reader speaks every write to a status, even of the same words.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Replaces the content, and keeps the keyboard's place in it.
export function swap(element, html) {
  if (element.shown === html) return;
  const focused = element.contains(document.activeElement) && document.activeElement.outerHTML;
  element.innerHTML = element.shown = html;
  if (focused) [...element.querySelectorAll("a, button")].find((control) => control.outerHTML === focused)?.focus();
}

// Returns a function that never runs twice at once. Calls that come meanwhile lead to one more run.
export function oneAtATime(action) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await action();
      }
    } finally {
      running = false;
    }
  };
}

// Returns a function that runs an action unless the screen is busy with another, and shows its failure.
export function runner(screen, problem) {
  return async (action) => {
    if (screen.ariaBusy) return;
    screen.ariaBusy = true;
    say(problem, "");
    try {
      await action();
    } catch (failure) {
      say(problem, failure.message);
    }
    screen.ariaBusy = null;
  };
}
