// Shows each time in the browser's own zone. The server writes UTC, which stays as the element's title.

const FORMAT = new Intl.DateTimeFormat(undefined, {
  ...{ year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" },
  ...{ hourCycle: "h23", timeZoneName: "short", calendar: "gregory", numberingSystem: "latn" },
});

function convert() {
  for (const time of document.querySelectorAll("time[datetime]:not([title])")) {
    const own = Object.fromEntries(FORMAT.formatToParts(new Date(time.dateTime)).map(({ type, value }) => [type, value]));
    time.title = time.textContent;
    time.textContent = `${own.year}-${own.month}-${own.day} ${own.hour}:${own.minute} ${own.timeZoneName}`;
  }
}

export function showLocalTimes() {
  new MutationObserver(convert).observe(document.body, { childList: true, subtree: true });
  convert();
}
