"use strict";
// People's text reaches the page only through textContent and value, so it is never markup.

const PAGE_SIZE = 50;
const FILE_NAME = "reviewed.jsonl";
const USER = "%24USER"; // in a clip's address, in place of the login name

const byId = (id) => document.getElementById(id);
const notify = (text) => { byId("notice").textContent = text; };

// A clip's review is four keys of its record: `caption`, `original` (the model's caption, once
// a person has corrected or accepted it), `rejected`, and `reviewed_at`, by which the latest counts.
const reviewOf = ({ caption, original, rejected, reviewed_at }) => ({ caption, original, rejected, reviewed_at });
const isReviewed = (record) => record.original !== undefined || Boolean(record.rejected);

function stateOf(record) {
  if (record.rejected) return "rejected";
  if (record.original !== undefined) return record.original === record.caption ? "accepted" : "corrected";
  return record.doubtful ? "doubtful" : "";
}

const FILTERS = {
  all: () => true,
  doubtful: (record) => record.doubtful,
  duplicate: (record) => record.details?.duplicate_of,
  unreviewed: (record) => !isReviewed(record),
};

const inFileOrder = JSON.parse(byId("clips").textContent);
byId("clips").remove();
for (const clip of inFileOrder) clip.record = { ...JSON.parse(clip.rest), ...clip.review };
const doubtfulFirst = [...inFileOrder].sort(({ record: a }, { record: b }) =>
  Boolean(b.doubtful) - Boolean(a.doubtful) || (a.confidence ?? 2) - (b.confidence ?? 2));

let shown = [];
let current = 0; // a place in `shown`
let rows = new Map(); // the element of each clip on this page of the list
let hasUnkeptEdits = false;
let login = null;

// Keeping edits. Each has its own item, so two tabs do not undo each other's work.

const keyOf = ({ record }) => JSON.stringify([location.pathname, record.id, record.source?.digest]);

function restore(clip) {
  const kept = JSON.parse(localStorage.getItem(keyOf(clip)));
  if (kept?.at > (clip.record.reviewed_at ?? 0)) apply(clip.record, kept);
}

function apply(record, { caption, rejected, at }) {
  const model = record.original ?? record.caption;
  record.caption = caption ?? model;
  record.original = caption === undefined ? undefined : model;
  record.rejected = rejected || undefined;
  record.reviewed_at = at;
}

/** `caption` is a person's words, or undefined to go back to the model's. */
function review(clip, caption, rejected) {
  // It is later than the review that it replaces, even if that came from a clock that is ahead.
  const edit = { caption, rejected, at: Math.max(Date.now(), (Number(clip.record.reviewed_at) || 0) + 1) };
  apply(clip.record, edit);
  try {
    localStorage.setItem(keyOf(clip), JSON.stringify(edit));
    notify("");
  } catch {
    hasUnkeptEdits = true;
    notify("This browser cannot keep your edits. Save the results before you leave.");
  }
  showReview(clip);
  showTally();
}

function save() {
  const lines = inFileOrder.map(({ rest, record }) =>
    `${rest.slice(0, -1)}, ${JSON.stringify(reviewOf(record)).slice(1)}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  link.download = FILE_NAME;
  link.click();
  hasUnkeptEdits = false;
  notify(`Downloaded ${FILE_NAME}. Put it in this page's folder, where it finds the videos.`);
}

// Showing clips. Only one page of the list is ever in the document.

function filter() {
  const kind = byId("filter").value;
  const passes = FILTERS[kind] ?? ((record) => stateOf(record) === kind);
  const words = byId("search").value.toLowerCase().split(/\s+/);
  shown = doubtfulFirst.filter(({ record }) => {
    const text = `${record.id} ${record.caption} ${cameraOf(record) ?? ""}`.toLowerCase();
    return passes(record) && words.every((word) => text.includes(word));
  });
  current = 0;
  showPage();
  scrollTo(0, 0);
}

function showPage() {
  const first = current - (current % PAGE_SIZE);
  rows = new Map(shown.slice(first, first + PAGE_SIZE).map((clip) => [clip, newRow(clip)]));
  byId("list").replaceChildren(...rows.values());
  for (const clip of rows.keys()) showReview(clip);
  rows.get(shown[current])?.classList.add("current");
  byId("range").textContent = shown.length
    ? `${(first + 1).toLocaleString()}–${(first + rows.size).toLocaleString()} of ${shown.length.toLocaleString()}`
    : "No clip matches.";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= shown.length;
}

const cameraOf = (record) => record.camera ?? record.details?.camera;

function newRow(clip) {
  const { record } = clip;
  const row = byId("row").content.firstElementChild.cloneNode(true);
  const part = (selector) => row.querySelector(selector);
  part("h2").textContent = record.id;
  part(".facts").textContent = [
    record.confidence?.toFixed && `confidence ${record.confidence.toFixed(2)}`,
    record.duration?.toFixed && `${record.duration.toFixed(1)} s`,
    cameraOf(record) && `camera: ${cameraOf(record)}`,
    record.details?.duplicate_of && `nearly the same as ${record.details.duplicate_of}`,
  ].filter(Boolean).join(" · ");
  if (clip.frames) part("img").src = clip.frames;
  else part(".fault").textContent = "There are no frames to show.";
  part("img").hidden = part("[data-action=play]").hidden = !clip.frames;

  const box = part("textarea");
  box.oninput = () => {
    const text = box.value.replace(/\s+/g, " ").trim();
    if (text) review(clip, text, record.rejected);
  };
  box.onblur = () => { box.value = record.caption; };
  row.addEventListener("focusin", () => choose(shown.indexOf(clip)));
  row.onclick = ({ target }) => {
    const action = target.matches("img") ? "play" : target.dataset.action;
    if (action) {
      row.focus({ preventScroll: true }); // or Space would press that button again
      ACTIONS[action](clip);
    }
  };
  return row;
}

function showReview(clip) {
  const { record } = clip;
  const row = rows.get(clip);
  if (!row) return;
  const box = row.querySelector("textarea");
  if (box !== document.activeElement) box.value = record.caption;
  row.dataset.state = row.querySelector(".state").textContent = stateOf(record);
  row.querySelector(".original").textContent = record.original === record.caption ? "" : record.original ?? "";
  row.querySelector("[data-action=undo]").disabled = !isReviewed(record);
}

function showTally() {
  const count = (state) => inFileOrder.filter(({ record }) => stateOf(record) === state).length;
  const states = ["doubtful", "accepted", "corrected", "rejected"];
  const counts = states.map((state) => `${count(state).toLocaleString()} ${state}`);
  const clips = inFileOrder.length === 1 ? "clip" : "clips";
  byId("tally").textContent = `${inFileOrder.length.toLocaleString()} ${clips}: ${counts.join(", ")}`;
}

function choose(place) {
  if (place === current) return;
  stop();
  rows.get(shown[current]).classList.remove("current");
  current = place;
  if (!rows.has(shown[current])) showPage();
  rows.get(shown[current]).classList.add("current");
}

function moveTo(place) {
  if (!shown.length) return;
  choose(Math.max(0, Math.min(place, shown.length - 1)));
  const row = rows.get(shown[current]);
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

// What a person can do.

function stop() {
  const video = document.querySelector("video");
  if (!video) return;
  video.parentElement.querySelector("img").hidden = false;
  video.remove();
}

function addressOf({ video }) {
  if (!video.split("/").includes(USER)) return video;
  login ||= prompt(
    "The way to this clip has your login name in it, which the page does not store. What is it?",
    decodeURI(location.pathname).match(/\/(?:home|Users)\/([^/]+)/)?.[1] ?? "",
  );
  return video.replaceAll(USER, encodeURIComponent(login ?? ""));
}

function play(clip) {
  const media = rows.get(clip).querySelector(".media");
  if (media.querySelector("video") || !clip.video) return stop();
  const video = Object.assign(document.createElement("video"), {
    src: addressOf(clip), controls: true, autoplay: true, loop: true,
  });
  const fail = () => {
    if (video.isConnected) stop();
    login = null; // it may have been mistyped
    media.querySelector(".fault").textContent =
      "This browser cannot play the clip, or the clip is no longer where it was.";
  };
  video.onerror = fail;
  // A browser that knows only the sound's codec plays that, and reports no error.
  video.onloadedmetadata = () => (video.videoWidth ? video.scrollIntoView({ block: "nearest" }) : fail());
  media.querySelector("img").hidden = true;
  media.prepend(video);
}

const ownCaption = ({ record }) => (record.original === undefined ? undefined : record.caption);

const ACTIONS = {
  play,
  accept(clip) {
    review(clip, clip.record.caption, false);
    moveTo(current + 1);
  },
  reject(clip) {
    review(clip, ownCaption(clip), true);
    moveTo(current + 1);
  },
  // A rejection is undone first, so that taking it back does not cost a correction.
  undo: (clip) => review(clip, clip.record.rejected ? ownCaption(clip) : undefined, false),
  edit(clip) {
    const box = rows.get(clip).querySelector("textarea");
    box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  },
  down: () => moveTo(current + 1),
  up: () => moveTo(current - 1),
  search: () => byId("search").focus(),
};
const KEYS = {
  arrowdown: "down", j: "down", arrowup: "up", k: "up",
  " ": "play", enter: "edit", a: "accept", x: "reject", u: "undo", "/": "search",
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const { target } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if ((event.ctrlKey || event.metaKey) && key === "s") save();
  else if (hasModifier || event.isComposing) return;
  else if (target.matches("textarea, input, select")) {
    if (key === "enter" && target.matches("textarea")) ACTIONS.accept(shown[current]);
    else if (key === "escape" || (key === "enter" && target.matches("input"))) moveTo(current);
    else return;
  } else if (target.matches("button, video") && (key === "enter" || key === " ")) return;
  else if (KEYS[key] && shown.length) ACTIONS[KEYS[key]](shown[current]);
  else return;
  event.preventDefault();
});

function followOtherTab({ key, newValue }) {
  const clip = newValue && inFileOrder.find((other) => keyOf(other) === key);
  if (!clip) return;
  apply(clip.record, JSON.parse(newValue));
  showReview(clip);
  showTally();
}
addEventListener("beforeunload", (event) => { if (hasUnkeptEdits) event.preventDefault(); });

const firstOfPage = () => current - (current % PAGE_SIZE);
byId("previous").onclick = () => moveTo(firstOfPage() - PAGE_SIZE);
byId("next").onclick = () => moveTo(firstOfPage() + PAGE_SIZE);

function start() {
  addEventListener("storage", followOtherTab);
  try {
    inFileOrder.forEach(restore);
  } catch {
    notify("This browser cannot keep your edits. Save the results before you leave.");
  }
  byId("search").oninput = byId("filter").onchange = filter;
  byId("save").onclick = save;
  filter();
  showTally();
}

// If a page uses localStorage, or listens to it, before Chromium's main process has registered the
// page, it silently gets an empty store that keeps nothing. Any answer from that process, even a
// refusal, shows that it is ready.
Promise.resolve().then(() => indexedDB.databases()).then(start, start);
