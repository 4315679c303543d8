// Asks the API once a second and draws what it says. When it cannot, the page says so loudly.

import { sideColumn } from "./alerts.js";
import { html, patch } from "./dom.js";
import { badge, chosen, link } from "./parts.js";
import { isFeatured, isShock, mainColumn } from "./scores.js";
import { age } from "./words.js";

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;
// Built without the login that a wall's address may hold, which fetch would refuse.
const API = new URL("api/v1/desks", location.origin + location.pathname).href;

let known = null;
let lastHeard = Date.now();
let latestRefresh = 0;

async function ask(path) {
  const answer = await fetch(API + path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status === 404) return null;
  if (!answer.ok) throw new Error(`The server answered ${answer.status}.`);
  return answer.json();
}

async function load() {
  const { desks, problem } = await ask("");
  const choice = chosen();
  const name = choice.desk ?? desks[0];
  const desk = name && (await ask(`/${encodeURIComponent(name)}`));
  if (!desk) return { desks, problem: problem ?? `This worker is not running ${name ? `the desk ${name}` : "a desk"}.` };

  const detail = (monitor, key = monitor.rows[0].key, metric = "") =>
    ask(`/${desk.desk}/monitors/${monitor.name}/detail?${new URLSearchParams({ key, metric })}`);
  const featured = desk.monitors.filter(isFeatured);
  const details = await Promise.all(featured.map((monitor) => detail(monitor)));
  const picked = desk.monitors.find((monitor) => monitor.name === choice.monitor);
  const usual = details[featured.findIndex(({ type }) => type === "systemic_stress")] ??
    details.find((one) => one?.network.length) ?? details[0];
  const fallback = desk.monitors.find(({ pace }) => pace) ?? desk.monitors[0];
  // Whoever was paged for a shock wants to see it first.
  const [page] = desk.firing[0]?.paged ? desk.firing[0].alerts : [];
  const shaken = desk.monitors.find((monitor) => isShock(monitor) && monitor.name === page?.monitor);
  const moves = desk.monitors.find(({ type }) => type === "shock");
  const selection = (picked && (await detail(picked, choice.key, choice.metric))) ||
    (shaken && (await detail(shaken, page.key))) || usual || (moves && (await detail(moves))) || (fallback && (await detail(fallback)));
  const forecasts = Object.fromEntries(featured.map(({ name }, index) => [name, details[index]]));
  return { desks, desk, forecasts, selection, problem: desk.problem };
}

function feed({ stream, age_seconds, statuses }) {
  const status = statuses.stale ? "stale" : statuses.live ? "live" : "closed";
  const stale = statuses.stale > 0 && ` · ${statuses.stale} stale`;
  return html("span", { class: `feed ${status}` }, html("b", {}, stream), age(age_seconds), stale);
}

function draw(lost) {
  const { desks = [], desk, forecasts, selection, problem } = known ?? {};
  const silence = age((Date.now() - lastHeard) / 1000);
  const warning = lost
    ? `Connection lost. Nothing has been heard for ${silence}, and the figures below are not current.`
    : problem && `Not current: ${problem}`;
  document.title = `${warning ? "Not current · " : desk?.firing[0]?.paged ? `${desk.firing[0].rule} · ` : ""}Foreshock`;
  patch(document.getElementById("page"), [
    html("div", { class: "top" },
      html("header", {},
        html("h1", {}, html("img", { src: "page/icon.svg", alt: "" }), "Foreshock"),
        html("nav", {}, desks.map((name) => html("a", { href: link({ desk: name }), class: name === desk?.desk && "current" }, name))),
        html("div", { class: `feeds ${warning ? "doubtful" : ""}`, title: "The age of each stream's newest event" }, desk?.feeds.map(feed)),
        html("time", {}, desk?.time && `${desk.time.slice(0, 19).replace("T", " ")} UTC`),
        lost ? badge("stale", "disconnected") : badge("live", "connected")),
      warning && html("p", { class: "banner", role: "alert" }, warning)),
    desk?.note && html("p", { class: "note" }, desk.note),
    desk && html("div", { class: `columns ${warning ? "doubtful" : ""}` }, mainColumn(desk, forecasts, selection), sideColumn(desk)),
  ]);
}

async function refresh() {
  const mine = ++latestRefresh;
  try {
    const loaded = await load();
    if (mine !== latestRefresh) return;
    [known, lastHeard] = [loaded, Date.now()];
    draw(false);
  } catch (error) {
    console.error(error);
    // A page that cannot draw must not go on showing its last figures as current either.
    document.querySelector(".columns")?.classList.add("doubtful");
    draw(true);
  }
}

async function refreshForever() {
  await refresh().finally(() => setTimeout(refreshForever, REFRESH_MS));
}

function revealChoice() {
  if (chosen().monitor) document.getElementById("reasons")?.scrollIntoView({ behavior: "smooth", block: "nearest" });
}

addEventListener("hashchange", () => refresh().then(revealChoice));
refreshForever().then(revealChoice);
