// Keeps a page up to date. Markup comes only from the hub, and whatever else arrives becomes text nodes.

import { find, startMap } from "./map.js";
import { inlined } from "./picture.js";

const TAIL_ROWS = 200;
const NARROWEST_DRAG_PX = 8;

/** The parts marked `data-live` as the hub last sent them, before any script changed them. */
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
/** @type {AbortController | undefined} */
let underWay;
let [timer, isPressed] = [0, false];

function startMapIn(/** @type {Element} */ part) {
  const map = part.querySelector("#map");
  if (map) startMap(map.closest("[data-tiles]")?.getAttribute("data-tiles") ?? undefined);
}

/** Says whether it could: what someone is looking into, or working with, stays as it is. */
function swap(/** @type {Element} */ fresh) {
  const old = document.getElementById(fresh.id);
  if (!old || served.get(fresh.id) === fresh.outerHTML) return true;
  const selection = getSelection();
  const isSelected = selection?.type === "Range" && old.contains(selection.anchorNode);
  if (isPressed || isSelected || old.querySelector(".zoomed, input:focus")) return false;
  const scrolled = [...old.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  const focused = [...old.querySelectorAll("a, button, .scroll")].indexOf(document.activeElement ?? old);
  served.set(fresh.id, fresh.outerHTML);
  old.replaceWith(fresh);
  for (const [at, box] of [...fresh.querySelectorAll(".scroll")].entries()) {
    box.scrollTo(scrolled[at]?.[0] ?? 0, scrolled[at]?.[1] ?? 0);
  }
  const successor = fresh.querySelectorAll("a, button, .scroll")[focused];
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  startMapIn(fresh);
  return true;
}

/** Says whether the page is now all that the hub sent. */
async function swapAll(/** @type {Response} */ answer) {
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  return [...page.querySelectorAll("[data-live]")].map(swap).every(Boolean);
}

/** The hub answers 304 while this is still its `ETag`. */
let version = "";

async function refresh() {
  clearTimeout(timer);
  underWay?.abort();
  const [own, began] = [new AbortController(), performance.now()];
  underWay = own;
  try {
    const signal = AbortSignal.any([own.signal, AbortSignal.timeout(60_000)]);
    const answer = await fetch(location.href, { signal, headers: version ? { "If-None-Match": version } : {} });
    // The session has ended, or the device is erased.
    if (answer.redirected || answer.status === 404) return location.reload();
    if (answer.ok) version = ((await swapAll(answer)) && answer.headers.get("ETag")) || "";
    find("#stale", HTMLElement).hidden = answer.ok || answer.status === 304;
  } catch {
    if (own.signal.aborted) return;
    find("#stale", HTMLElement).hidden = false;
  }
  refreshLater(performance.now() - began);
}

/** An open page keeps the hub busy for a tenth of the time at most, and a hidden one not at all. */
function refreshLater(/** @type {number} */ tookMs) {
  const seconds = Number(document.querySelector("[data-every]")?.getAttribute("data-every"));
  if (seconds && !document.hidden) timer = setTimeout(refresh, Math.max(1000 * seconds, Math.min(9 * tookMs, 120_000)));
}

/** A drag across a chart shows that stretch of time. */
function dragRange(/** @type {PointerEvent} */ start) {
  const chart = start.target instanceof Element ? start.target.closest(".chart svg") : null;
  const charts = chart?.closest(".charts");
  if (!(chart instanceof SVGSVGElement && charts instanceof HTMLElement) || start.button !== 0) return;
  const { left, width } = chart.getBoundingClientRect();
  const shares = (/** @type {PointerEvent} */ end) =>
    [start, end].map(({ clientX }) => Math.min(Math.max((clientX - left) / width, 0), 1)).sort((a, b) => a - b);
  const shade = chart.appendChild(document.createElementNS(chart.namespaceURI, "rect"));
  shade.setAttribute("height", "100%");
  chart.setPointerCapture(start.pointerId);
  chart.onpointermove = (move) => {
    const [from = 0, to = 0] = shares(move);
    shade.setAttribute("x", `${100 * from}%`);
    shade.setAttribute("width", `${100 * (to - from)}%`);
  };
  chart.onlostpointercapture = () => shade.remove();
  chart.onpointerup = (end) => {
    const [first, last] = [Number(charts.dataset.from), Number(charts.dataset.to)];
    const [from = "", to = ""] = shares(end).map((share) => new Date(first + share * (last - first)).toISOString());
    const id = new URLSearchParams(location.search).get("id") ?? "";
    if (Math.abs(end.clientX - start.clientX) < NARROWEST_DRAG_PX || from === to) return;
    location.search = `${new URLSearchParams({ id, from, to })}`;
  };
}

/**
 * @param {string} tag
 * @param {...(string | Node)} content
 */
function element(tag, ...content) {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

/** @param {{time: string, topic: string, matched: boolean, properties: object, data: unknown}} notification */
function describe({ time, topic, matched, properties, data }) {
  const pairs = Object.entries(properties).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const head = [element("time", time.slice(0, 19).replace("T", " ")), element("b", element("bdi", topic))];
  if (!matched) head.push(element("em", "no longer true"));
  const summary = element("summary", ...head, element("code", pairs.join(" ")));
  return element("details", summary, element("pre", JSON.stringify({ properties, data }, null, 2)));
}

function startTail(/** @type {HTMLElement} */ list) {
  const source = new EventSource(list.dataset.events ?? "");
  /** @type {MessageEvent[]} */
  let waiting = [];
  let seen = -1n;
  function show() {
    for (const event of waiting.slice(-TAIL_ROWS)) {
      const data = JSON.parse(event.data);
      list.prepend(element("li", event.type === "missed" ? `At least ${data.at_least} were dropped.` : describe(data)));
    }
    waiting = [];
    while (list.children.length > TAIL_ROWS) list.lastChild?.remove();
  }
  function take(/** @type {MessageEvent} */ event) {
    // Each connection begins with all that is stored.
    if (BigInt(event.lastEventId) <= seen) return;
    seen = BigInt(event.lastEventId);
    if (waiting.push(event) === 1) setTimeout(show, 100);
  }
  source.addEventListener("message", take);
  source.addEventListener("missed", take);
  source.onopen = source.onerror = () => {
    const state = find("#tail-state", HTMLElement);
    state.textContent = ["connecting", "live", "ended"][source.readyState] ?? "";
    state.className = `badge ${source.readyState === source.OPEN ? "good" : "bad"}`;
  };
}

/** A file goes to the input's `data-post` as it is. Without that, it becomes the image of the item around it. */
async function upload(/** @type {HTMLInputElement} */ input, /** @type {File} */ file) {
  const { post, limit } = input.dataset;
  if (post) {
    if (file.size > Number(limit)) throw new Error("it is too large");
    const answer = await fetch(post, { method: "POST", body: file });
    if (answer.redirected) return location.reload();
    await swapAll(answer);
  } else {
    const data = input.closest(".entry")?.querySelector("textarea");
    if (data) data.value = await inlined(file);
    find("#again", HTMLElement).click();
  }
}

addEventListener("change", async ({ target }) => {
  if (target instanceof HTMLSelectElement) {
    if (target.form?.matches("[data-at-once]")) target.form.submit();
    if (target.matches("[data-new] [name=place]")) find("[name=nearest]", HTMLInputElement).checked = !!target.value;
  }
  if (!(target instanceof HTMLInputElement && target.files?.[0])) return;
  target.disabled = true;
  await upload(target, target.files[0]).catch((error) => alert(`The file was not taken: ${error.message}`));
  [target.value, target.disabled] = ["", false];
});
addEventListener("pointerdown", (event) => {
  isPressed = true;
  dragRange(event);
});
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    isPressed = false;
  });
}
addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.querySelector("[data-every]")) refresh();
});
document.querySelector("[role=search]")?.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  const fields = [...(target.form?.querySelectorAll("input") ?? [])].map(({ name, value }) => [name, value]);
  history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
  clearTimeout(timer);
  timer = setTimeout(refresh, 150);
});
document.querySelector("#print")?.addEventListener("click", () => print());
if (document.querySelector("#tail")) startTail(find("#tail", HTMLElement));
startMapIn(document.body);
refreshLater(performance.now());
