"use strict";
const VIDEOS_A_PAGE = 50, THUMBNAILS_AT_FIRST = 12, THUMBNAILS_MORE = 96, MOST_BARS = 200, MOST_MARKS = 600;
const byId = (id) => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Names come from users' files, so they only ever become text nodes and properties, never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function position(seconds) {
  const whole = Math.floor(seconds), two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(whole / 60) % 60;
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}
const length = (seconds) => seconds < 120 ? `${seconds.toFixed(1)} s`
  : seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;

const videos = JSON.parse(byId("data").textContent).map((video, order) => {
  const events = video.events.map(([start, end, from, to, score, clock, thumbnail, clip], at) =>
    ({ order, number: at + 1, start, end, from, to, score, clock, thumbnail, clip }));
  const active = sum(events, (event) => event.to - event.from);
  return { ...video, order, events, active, peak: events.reduce((best, event) => Math.max(best, event.score), 0) };
});
const ORDERS = {
  active: (a, b) => b.active - a.active || (a.status === "ok") - (b.status === "ok"),
  peak: (a, b) => b.peak - a.peak,
  count: (a, b) => b.events.length - a.events.length,
  began: (a, b) => !a.began - !b.began || (a.began > b.began) - (a.began < b.began),
  name: ((collator) => (a, b) => collator.compare(a.name, b.name))(new Intl.Collator("en", { numeric: true })),
};
const FILTERS = {
  all: () => true,
  active: (video) => video.events.length > 0,
  empty: (video) => video.events.length === 0 && video.status !== "failed",
  problems: (video) => video.status !== "ok",
};
let listed = [], page = 0, playing = null;

function list() {
  const words = byId("search").value.trim().toLowerCase();
  listed = videos.filter(FILTERS[byId("show").value]).sort(ORDERS[byId("sort").value]).flatMap((video) => {
    if (video.name.toLowerCase().includes(words)) return [{ video, events: video.events }];
    const events = video.events.filter((event) => event.clock?.includes(words));
    return events.length || (!video.events.length && video.began?.includes(words)) ? [{ video, events }] : [];
  });
  turnTo(0);
}

function turnTo(wanted) {
  const pages = Math.max(1, Math.ceil(listed.length / VIDEOS_A_PAGE));
  page = Math.min(Math.max(wanted || 0, 0), pages - 1);
  const first = page * VIDEOS_A_PAGE, shown = listed.slice(first, first + VIDEOS_A_PAGE);
  byId("videos").replaceChildren(...shown.map(card));
  byId("range").textContent = shown.length
    ? `${first + 1}–${first + shown.length} of ${listed.length.toLocaleString("en")}` : "No video matches";
  Object.assign(byId("page"), { value: page + 1, max: pages });
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  scrollTo(0, 0);
}

function card({ video, events }) {
  const problem = video.message && make("p", { className: "problem" }, `${video.status}: ${video.message}`);
  const title = make("h2", {}, video.name);
  if (video.status === "failed") return make("article", {}, make("figure"), make("div", {}, title, problem));
  const [start, end] = video.span, any = video.events.length > 0;
  const facts = [
    any ? counted(video.events.length, "event") : "No events",
    any ? `active for ${length(video.active)} of ${length(end - start)}` : length(end - start),
    any && `peak score ${video.peak.toFixed(2)}`,
    video.files.length > 1 && counted(video.files.length, "file"),
    video.began,
  ];
  const heat = `${video.folder}/${byId("videos").dataset.heat}`;
  const picture = make("img", { loading: "lazy", src: heat, alt: "Where things moved", title: "Where things moved" });
  return make("article", {},
    make("figure", {}, make("a", { href: heat, target: "_blank" }, picture)),
    make("div", {},
      title, make("p", { className: "note" }, facts.filter(Boolean).join(" · ")), problem,
      any && timeline(video),
      any && make("div", { className: "axis" }, make("span", {}, position(start)), make("span", {}, position(end))),
      addThumbnails(make("div", { className: "events" }), events, THUMBNAILS_AT_FIRST)));
}

const label = (event) => `${event.clock ?? position(event.from)} · ${length(event.to - event.from)}`;

function timeline(video) {
  const [start, end] = video.span, share = (seconds) => (seconds - start) / (end - start);
  const marks = [];
  for (const event of video.events) {
    const last = marks.at(-1);
    // Events that would share a few pixels share a mark.
    if (last && share(event.from) - share(last.event.from) < 1 / MOST_MARKS) last.to = event.to;
    else marks.push({ event, to: event.to });
  }
  return make("div", { className: "timeline" }, ...marks.map(({ event, to }) => make("button", {
    title: label(event),
    tabIndex: -1,
    style: `left: ${100 * share(event.from)}%; width: ${100 * (share(to) - share(event.from))}%`,
    onclick: () => play(event),
  })));
}

function addThumbnails(strip, events, count) {
  strip.append(...events.slice(0, count).map((event) => make("button", { className: "event", onclick: () => play(event) },
    event.thumbnail && make("img", { loading: "lazy", src: `${videos[event.order].folder}/${event.thumbnail}`, alt: "" }),
    label(event))));
  if (events.length > count) {
    const more = make("button", { className: "more" }, `${(events.length - count).toLocaleString("en")} more`);
    more.onclick = () => { more.remove(); addThumbnails(strip, events.slice(count), THUMBNAILS_MORE); };
    strip.append(more);
  }
  return strip;
}

const player = byId("player"), screen = player.querySelector("video");

function play(event) {
  const video = videos[event.order];
  const [offset, original] = video.files.findLast(([offset]) => offset <= event.from);
  const span = [event.start, event.end].map((time) => Math.max(0, time - offset).toFixed(2));
  const address = event.clip ? `${video.folder}/${event.clip}` : original && `${original}#t=${span}`;
  playing = event;
  byId("playing").textContent = `${video.name}, event ${event.number}: ${label(event)}`;
  if (!player.open) player.showModal();
  if (!address) return showStill();
  [screen.hidden, byId("still").hidden] = [false, true];
  byId("hint").textContent = event.clip ? "" : "Playing from the original file.";
  screen.src = address;
  screen.play().catch(() => {});  // a refusal leaves the controls, and an error shows the still
}

function showStill() {
  screen.pause();
  [screen.hidden, byId("still").hidden] = [true, !playing.thumbnail];
  if (playing.thumbnail) byId("still").src = `${videos[playing.order].folder}/${playing.thumbnail}`;
  byId("hint").textContent = playing.clip
    ? "This browser cannot play the clip. With --boxes, clips are written as H.264."
    : "This file cannot be played here. Run the command again with --clips.";
}

function step(by) {
  const events = listed.flatMap((each) => each.events), next = events[events.indexOf(playing) + by];
  if (next) play(next);
}

// Times are the cameras' own, so they are read and written as if they were UTC.
function drawCalendar() {
  const clocks = videos.flatMap((video) => video.events.map((event) => event.clock)).filter(Boolean).sort();
  const instant = (clock) => new Date(`${clock.replace(" ", "T")}Z`);
  const units = [
    ["minute", 16, (date) => date.setUTCMinutes(date.getUTCMinutes() + 1)],
    ["hour", 13, (date) => date.setUTCHours(date.getUTCHours() + 1)],
    ["day", 10, (date) => date.setUTCDate(date.getUTCDate() + 1)],
    ["month", 7, (date) => date.setUTCMonth(date.getUTCMonth() + 1, 1)],
    ["year", 4, (date) => date.setUTCFullYear(date.getUTCFullYear() + 1)],
  ];
  for (const [unit, letters, advance] of clocks.length > 1 ? units : []) {
    const bins = new Map(), last = clocks.at(-1).slice(0, letters);
    for (const date = instant(clocks[0]); !bins.has(last) && bins.size < MOST_BARS; advance(date)) {
      bins.set(date.toISOString().replace("T", " ").slice(0, letters), 0);
    }
    if (!bins.has(last)) continue;
    for (const clock of clocks) bins.set(clock.slice(0, letters), bins.get(clock.slice(0, letters)) + 1);
    const most = Math.max(...bins.values()), name = (bin) => unit === "hour" ? `${bin}:00` : bin;
    byId("bars").append(...[...bins].map(([bin, count]) => make("button", {
      title: `${name(bin)}: ${counted(count, "event")}`,
      tabIndex: -1,
      style: `height: ${count && Math.max(4, 100 * count / most)}%`,
      onclick: () => { byId("search").value = bin; list(); },
    })));
    byId("first").textContent = name(clocks[0].slice(0, letters));
    byId("last").textContent = name(last);
    byId("unit").textContent = `Events per ${unit}, up to ${most.toLocaleString("en")}. Click a bar to see them.`;
    byId("calendar").hidden = bins.size < 2;
    return;
  }
}

const failed = videos.filter((video) => video.status === "failed").length;
const partial = videos.filter((video) => video.status === "partial").length;
byId("summary").append(
  `${counted(sum(videos, (video) => video.events.length), "event")} in ` +
  `${videos.filter(FILTERS.active).length.toLocaleString("en")} of ${counted(videos.length, "video")}; active for ` +
  `${length(sum(videos, (video) => video.active))} of ${length(sum(videos, (video) => video.span ? video.span[1] - video.span[0] : 0))}. `,
  make("span", { className: "problem" }, failed && `${failed} failed. `, partial && `${partial} read only in part.`));
byId("search").oninput = byId("show").onchange = byId("sort").onchange = list;
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
byId("page").onchange = () => turnTo(byId("page").valueAsNumber - 1);
byId("earlier").onclick = () => step(-1);
byId("later").onclick = () => step(1);
byId("close").onclick = () => player.close();
player.onclose = () => screen.pause();
player.onkeydown = ({ key, target }) => { if (target !== screen && /^Arrow(Left|Right)$/.test(key)) step(key === "ArrowLeft" ? -1 : 1); };
screen.onerror = showStill;
drawCalendar();
list();
