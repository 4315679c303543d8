// The side column: what is firing and why, what changed, flagged claims and signals.

import { html } from "./dom.js";
import { drivers, inputAges, link, section } from "./parts.js";
import { age, figure, stamp } from "./words.js";

const IN_A_LIST = 5;
const SERIOUS = ["failed", "unjudged", "unmatched"];

// One card to a rule: its most urgent alert in full, and its other keys by name.
function firing({ count, alerts: [alert, ...others] }, now) {
  const seconds = (Date.parse(now) - Date.parse(alert.since)) / 1000;
  const unnamed = count - 1 - others.length;
  return html("article", { class: `alert ${alert.severity}` },
    html("div", { class: "meta" },
      html("span", { class: "severity" }, alert.severity),
      html("span", {}, alert.route === "risk" ? alert.rule : `${alert.rule} · ${alert.route}`),
      html("span", { class: "right", title: `Figures are those of ${stamp(alert.since)} UTC` },
        seconds < 1 ? "just fired" : `as fired ${age(seconds)} ago`)),
    html("a", { class: "summary", href: link(alert) }, alert.summary),
    alert.interval && html("p", { class: "dim" }, `Interval ${alert.interval.map((end) => figure(end, alert.unit)).join(" to ")}`),
    drivers(alert.drivers.slice(0, 3), alert.unit),
    alert.notes.map((note) => html("p", { class: "dim" }, note)),
    alert.runbook && html("p", { class: "runbook" }, alert.runbook),
    inputAges(alert.input_ages, alert.model_version),
    count > 1 && html("p", { class: "others" }, "Also",
      others.map((other) => html("a", { href: link(other), title: other.summary }, other.key)),
      unnamed > 0 && `and ${unnamed} more`));
}

function list(heading, items, line) {
  return items.length > 0 && section(heading, null, html("ul", { class: "card log" }, items.slice(0, IN_A_LIST).map(line)));
}

const change = (alert) =>
  html("li", { class: alert.state === "firing" ? alert.severity : "resolved" },
    html("time", {}, `${stamp(alert.time)} · ${alert.state}`), alert.summary);

const notice = ({ time, key, body }) =>
  html("li", {},
    html("time", {}, stamp(time)),
    String(body.summary ?? key),
    Array.isArray(body.reasons) && html("p", { class: "dim", title: body.reasons.join("\n") }, body.reasons.join(" · ")));

const diagnostic = ({ kind, subject, cause, fix }) =>
  html("li", { class: SERIOUS.includes(kind) && "warning" },
    html("time", {}, subject), `${cause[0].toUpperCase()}${cause.slice(1)}.`, html("p", { class: "dim fix" }, fix));

export function sideColumn(desk) {
  const total = desk.firing.reduce((sum, { count }) => sum + count, 0);
  return html("aside", {},
    section("Firing", `${total} ${total === 1 ? "alert" : "alerts"}`,
      desk.firing.map((rule) => firing(rule, desk.time)),
      total === 0 && html("p", { class: "card dim" }, "No alert is firing.")),
    desk.diagnostics.length > 0 && section("Not covered", "left out, assumed or not judged",
      html("ul", { class: "card log" }, desk.diagnostics.map(diagnostic))),
    list("Claims to review", desk.review, notice),
    list("Changed signals", desk.signals, notice),
    list("Recent changes", desk.changes, change));
}
