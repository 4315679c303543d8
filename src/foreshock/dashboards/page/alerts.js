// The side column: what has paged and why, what is only for information, what changed, flagged claims and signals.

import { html } from "./dom.js";
import { drivers, inputAges, link, section } from "./parts.js";
import { age, figure, stamp } from "./words.js";

const IN_A_LIST = 5;
const EARLIER_STAGES = 3;
const SERIOUS = ["failed", "unjudged", "unmatched"];

const isPage = ({ severity }) => severity !== "info";

const stage = ({ time, severity, summary }) =>
  html("li", { class: severity }, html("time", {}, `${stamp(time)} · ${severity}`), summary);

function keys(label, alerts, count) {
  return count > 0 && html("p", { class: "others" }, label,
    alerts.map((other) => html("a", { href: link(other), title: other.summary }, other.key)),
    count > alerts.length && `${alerts.length ? "and " : ""}${count - alerts.length} more`);
}

// One card to a rule: its most urgent page in full, that incident's earlier pages, and its other keys.
function card({ paged, alerts: [alert, ...others] }, desk) {
  const ago = (time) => age((Date.parse(desk.time) - Date.parse(time)) / 1000);
  const earlier = desk.pages.filter(({ incident, id }) => incident === alert.incident && id !== alert.id);
  return html("article", { class: `alert ${alert.severity}` },
    html("div", { class: "meta" },
      html("span", { class: "severity" }, alert.severity),
      html("span", {}, alert.route === "risk" ? alert.rule : `${alert.rule} · ${alert.route}`),
      html("span", { class: "right", title: `Figures are those of ${stamp(alert.time)} UTC` }, `paged ${ago(alert.time)} ago`)),
    html("a", { class: "summary", href: link(alert) }, alert.summary),
    alert.interval && html("p", { class: "dim" }, `Interval ${alert.interval.map((end) => figure(end, alert.unit)).join(" to ")}`),
    drivers(alert.drivers.slice(0, 3), alert.unit),
    alert.notes.map((note) => html("p", { class: "dim" }, note)),
    alert.runbook && html("p", { class: "runbook" }, alert.runbook),
    inputAges(alert.input_ages, alert.model_version),
    alert.stage > 1 && html("p", { class: "dim" }, `Stage ${alert.stage} of an incident that began ${ago(alert.since)} ago.`),
    earlier.length > 0 && html("ul", { class: "log dim" }, earlier.slice(0, EARLIER_STAGES).map(stage)),
    keys("Also paged", others.filter(isPage), paged - 1));
}

function unpaged({ rule, count, paged, alerts }) {
  const [first, ...others] = alerts.filter((alert) => !isPage(alert));
  return html("li", {},
    html("time", {}, `${rule} · ${count - paged}`),
    first && html("a", { href: link(first) }, first.summary),
    keys(first && "Also", others, count - paged - (first ? 1 : 0)));
}

// The latest page of each incident, since whoever it woke may find it already over.
const latestPages = ({ pages }) =>
  pages.filter(({ incident }, index) => pages.findIndex((other) => other.incident === incident) === index);

const page = (alert) =>
  html("li", { class: alert.severity },
    html("time", {}, [stamp(alert.time), alert.severity, alert.stage > 1 && `stage ${alert.stage}`].filter(Boolean).join(" · ")),
    html("a", { href: link(alert) }, alert.summary));

function list(heading, items, line) {
  return items.length > 0 && section(heading, null, html("ul", { class: "card log" }, items.slice(0, IN_A_LIST).map(line)));
}

const change = (alert) =>
  html("li", { class: alert.state === "firing" ? alert.severity : "resolved" },
    html("time", {}, `${stamp(alert.time)} · ${alert.state === "firing" ? alert.severity : alert.state}`), alert.summary);

const notice = ({ time, key, body }) =>
  html("li", {},
    html("time", {}, stamp(time)),
    String(body.summary ?? key),
    Array.isArray(body.reasons) && html("p", { class: "dim", title: body.reasons.join("\n") }, body.reasons.join(" · ")));

const diagnostic = ({ kind, subject, cause, fix }) =>
  html("li", { class: SERIOUS.includes(kind) && "warning" },
    html("time", {}, subject), `${cause[0].toUpperCase()}${cause.slice(1)}.`, html("p", { class: "dim fix" }, fix));

export function sideColumn(desk) {
  const sum = (field) => desk.firing.reduce((total, rule) => total + rule[field], 0);
  const [paged, info] = [sum("paged"), sum("count") - sum("paged")];
  const cards = desk.firing.filter((rule) => rule.paged);
  const onCards = new Set(cards.map(({ alerts }) => alerts[0].incident));
  return html("aside", {},
    section("Paged", `${paged} still firing`,
      cards.map((rule) => card(rule, desk)),
      paged === 0 && html("p", { class: "card dim" }, "Nothing that paged is firing."),
      list(paged ? "Other recent pages" : "Recent pages", latestPages(desk).filter(({ incident }) => !onCards.has(incident)), page)),
    info > 0 && section("Info", `${info} firing, paging no one`,
      html("ul", { class: "card log" }, desk.firing.filter((rule) => rule.count > rule.paged).map(unpaged))),
    desk.diagnostics.length > 0 && section("Not covered", "left out, assumed or not judged",
      html("ul", { class: "card log" }, desk.diagnostics.map(diagnostic))),
    list("Claims to review", desk.review, notice),
    list("Changed signals", desk.signals, notice),
    list("Recent changes", desk.changes, change));
}
