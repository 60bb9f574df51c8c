// @ts-check
// Comforts only: live figures or their age, a bulk run that continues by itself, and "/" to search.

const refreshEvery = 2000;
const staleAfter = 6000;
// After a press the page stands still for this long, so that a second press on a slow link meets the same form.
const stillAfterPress = 15000;

/** @param {string} id */
const byId = (id) => document.getElementById(id);
const main = () => /** @type {HTMLElement} */ (byId("main"));

/**
 * @param {string} url
 * @param {RequestInit} [request]
 * @returns {Promise<{page: Document, status: number} | null>} null if the console did not answer, even if a proxy did
 */
async function load(url, request) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(30000), ...request });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("health") ? { page, status: response.status } : null;
  } catch {
    return null;
  }
}

/** @param {HTMLFormElement} form */
function post(form) {
  const body = new URLSearchParams({ quick: "" });
  new FormData(form).forEach((value, name) => body.append(name, String(value)));
  form.ariaBusy = "true";
  return load(form.action, { method: "POST", body }).finally(() => { form.ariaBusy = "false"; });
}

/**
 * Replaces a region with that of a newer page, and keeps the keyboard's focus and any sideways scrolling where they were.
 * @param {string} id
 * @param {Document} page
 */
function swap(id, page) {
  const region = byId(id), fresh = page.getElementById(id);
  if (!region || !fresh || fresh.isEqualNode(region)) return;
  if (region.querySelector("tbody:hover")) keepRowOrder(region, fresh);
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = region.querySelector(".scroll")?.scrollLeft ?? 0;
  region.replaceWith(fresh);
  fresh.querySelector(".scroll")?.scrollTo(scrolled, 0);
  /** @param {Element} control */
  const identity = (control) => control.id || control.getAttribute("href");
  for (const control of fresh.querySelectorAll("a, button")) {
    if (focused && control instanceof HTMLElement && identity(control) && identity(control) === identity(focused)) {
      control.focus({ preventScroll: true });
    }
  }
}

/**
 * Keeps another host's button from moving under the pointer just before a click.
 * @param {Element} region
 * @param {Element} fresh
 */
function keepRowOrder(region, fresh) {
  const rows = new Map([...fresh.querySelectorAll("tr[id]")].map((row) => [row.id, row]));
  fresh.querySelector("tbody")?.prepend(...[...region.querySelectorAll("tr[id]")].flatMap((row) => rows.get(row.id) ?? []));
}

/** @param {Document} page one that is not the answer that was hoped for, such as an error or the sign-in */
const showInstead = (page) => main().replaceWith(page.getElementById("main") ?? "");

// Live figures

let drawnAt = Date.now();
let pressedAt = 0;
let trouble = ""; // why the last refresh brought no figures

const wantsLive = () => byId("live")?.ariaPressed === "true";

/** @param {Document} page */
function draw(page) {
  for (const region of document.querySelectorAll("[data-live], #as-of")) swap(region.id, page);
  drawnAt = Date.now();
}

function isInUse() {
  const selection = getSelection();
  const isCopying = [...document.querySelectorAll("[data-live]")].some((region) => !selection?.isCollapsed && selection?.containsNode(region, true));
  return isCopying || document.querySelector(":popover-open") !== null || Date.now() - pressedAt < stillAfterPress;
}

async function refresh() {
  const began = Date.now(), { refresh: own, banners } = main().dataset;
  const address = (wantsLive() || byId("error") ? own : "") || banners;
  if (address && !document.hidden) {
    const answer = await load(address);
    if (answer) swap("health", answer.page);
    if (!answer) trouble = "Redial is not answering.";
    else if (answer.page.getElementById("token") && address !== "/sign-in") trouble = "Your session has ended. Reload to sign in again.";
    else trouble = answer.page.querySelector("#error h1")?.textContent?.concat(".") ?? "";
    const isOver = answer?.status !== 503 && !document.querySelector("main:has([data-after-action]) #health .bad");
    if (answer && address === own && byId("error") && isOver) return location.replace(own);
    if (answer && address === own && !trouble && !isInUse()) draw(answer.page);
    showAge();
    await followLostRun();
  }
  // A page that is costly to draw asks less often.
  setTimeout(refresh, trouble ? refreshEvery : Math.min(Math.max(refreshEvery, 5 * (Date.now() - began)), 10000));
}

function showAge() {
  const seconds = Math.round((Date.now() - drawnAt) / 1000);
  const age = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  const isStale = wantsLive() && (trouble !== "" || Date.now() - drawnAt > staleAfter);
  document.body.classList.toggle("is-live", wantsLive() && !isStale);
  document.body.classList.toggle("is-stale", isStale);
  byId("age")?.replaceChildren(seconds < 5 ? "" : `, ${age} ago`);
  const banner = /** @type {HTMLElement} */ (byId("stale"));
  const text = `${trouble} What is shown is not live. This page keeps trying.`;
  banner.hidden = trouble === "" || (byId("error") !== null && trouble.startsWith("A store"));
  if (banner.textContent !== text) banner.textContent = text;
}

// Forms

let isRunning = false;

/**
 * Takes a bulk run's steps until it needs the operator. The engine makes a repeated step harmless.
 * @param {HTMLFormElement} form
 */
async function run(form) {
  if (isRunning) return;
  isRunning = true;
  byId("lost")?.setAttribute("hidden", "");
  history.replaceState(null, "", form.action); // a reload then shows this run, and begins no other
  let answer = await post(form);
  while (answer?.page.querySelector("#run[data-continue]")) {
    showRun(answer.page);
    answer = await post(/** @type {HTMLFormElement} */ (byId("run")));
  }
  isRunning = false;
  if (answer) showRun(answer.page);
  else byId("lost")?.removeAttribute("hidden");
}

/** Keeps reading the tally of a run whose answer was lost, because its last step may still be under way. */
async function followLostRun() {
  const isLost = () => byId("lost")?.hidden === false;
  const tally = isLost() ? await load(location.href) : null;
  if (!isLost() || !tally?.page.getElementById("tally")) return;
  showRun(tally.page);
  byId("lost")?.removeAttribute("hidden");
}

/** @param {Document} page */
function showRun(page) {
  drawnAt = Date.now();
  if (!page.getElementById("run")) return showInstead(page);
  byId("sample")?.remove();
  main().append(page.getElementById("sample") ?? "");
  swap("health", page);
  swap("run", page);
  if (document.activeElement === document.body) byId("leave")?.focus();
}

/**
 * Posts a host's form without leaving the page, so that the focus and the scrolling stay.
 * @param {HTMLFormElement} form
 */
async function postInPlace(form) {
  const answer = await post(form), failure = answer?.page.getElementById("detail")?.textContent;
  if (answer?.page.getElementById("token")) return showInstead(answer.page);
  const notice = answer?.page.querySelector("#notice p") ?? Object.assign(document.createElement("p"), {
    className: "banner bad", textContent: `It is not known whether that was done (${failure ?? "no answer came"}). Its row shows that once the list is live.`,
  });
  notice.prepend(`${new FormData(form).get("host")}: `);
  byId("notice")?.replaceChildren(notice);
  byId("notice")?.classList.add("in-place");
  if (answer?.status === 200) draw(answer.page);
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const send = form.id === "run" ? run : form.hasAttribute("data-in-place") ? postInPlace : null;
  if (send) {
    event.preventDefault();
    send(form);
  } else {
    pressedAt = Date.now();
  }
});

// The second half of a double click would land on whatever the first has put under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) event.preventDefault();
});

/** @param {boolean} isEdited whether the search boxes differ from the list, which the bulk actions are about */
function markEdited(isEdited) {
  byId("bulk")?.toggleAttribute("hidden", isEdited);
  byId("edited")?.toggleAttribute("hidden", !isEdited);
}

const filters = /** @type {HTMLFormElement | null} */ (byId("filters"));
filters?.addEventListener("input", () => markEdited(true));
addEventListener("pageshow", (event) => {
  pressedAt = 0;
  if (!event.persisted) return;
  filters?.reset(); // Back has brought the page out of the browser's memory, with what was typed last
  markEdited(false);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input, select");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("find")?.focus();
  }
});

// The start

const toggle = byId("live");
toggle?.removeAttribute("hidden");
toggle?.addEventListener("click", () => {
  toggle.ariaPressed = String(!wantsLive());
  showAge();
});
showAge();
setInterval(showAge, 1000);
setTimeout(refresh, refreshEvery);
/** @type {HTMLFormElement | null} */ (document.querySelector("#run[data-continue]"))?.requestSubmit();

// A notice is about one action, so a reload or a shared link should not repeat it.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
