// @ts-check
// Comforts only: times in the reader's zone, and a pending callback that keeps itself up to date.

const language = document.documentElement.lang;
// The reader's own spelling of the page's language, such as en-GB, has the order of day and month that they are used to.
const locale = navigator.languages.find((own) => own.startsWith("en") && language === "en") ?? language;
const absolute = new Intl.DateTimeFormat(locale, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "short",
});
const relative = new Intl.RelativeTimeFormat(locale, { numeric: "auto" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** @param {Date} due one that has passed is about to happen */
function howSoon(due) {
  const seconds = Math.max((due.getTime() - Date.now()) / 1000, 0);
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? units[units.length - 1];
  return relative.format(Math.round(seconds / size), unit);
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const text = absolute.format(at) + (time.closest("[data-due]") ? ` (${howSoon(at)})` : "");
    if (time.textContent !== text) time.textContent = text;
  }
}

const refreshEvery = 2000;
/** Each live part as the server last drew it, before its times were changed. */
const drawn = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

/** @param {Document} page */
function redraw(page) {
  for (const fresh of page.querySelectorAll("[data-live]")) {
    if (drawn.get(fresh.id) === fresh.outerHTML) continue;
    drawn.set(fresh.id, fresh.outerHTML);
    const focused = document.activeElement?.id ?? "";
    document.getElementById(fresh.id)?.replaceWith(fresh);
    document.getElementById(focused)?.focus({ preventScroll: true });
    if (fresh.id === "attempts") document.getElementById("notice")?.replaceChildren(); // what it announced has happened
  }
  showTimes();
}

async function followPending() {
  if (!document.hidden && getSelection()?.isCollapsed !== false) {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(15000) }).catch(() => null);
    if (response?.status === 401) return location.reload();
    if (response?.ok) redraw(new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html"));
  }
  if (document.querySelector("[data-pending]")) setTimeout(followPending, refreshEvery);
}

// The second half of a double click would only be told that the first has changed the callback.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) event.preventDefault();
});

showTimes();
setInterval(showTimes, 1000);
if (document.querySelector("[data-pending]")) setTimeout(followPending, refreshEvery / 4);

// A notice is about one action, and the cookie has the language, so a reload should repeat neither.
const address = new URL(location.href);
if (address.searchParams.has("done") || address.searchParams.has("lang")) {
  address.searchParams.delete("done");
  address.searchParams.delete("lang");
  history.replaceState(null, "", address);
}
