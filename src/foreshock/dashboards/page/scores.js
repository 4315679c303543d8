// The main column: shocks, the whole system, market forecasts, the reasons behind one score, and every other monitor.

import { chart } from "./chart.js";
import { html } from "./dom.js";
import { network } from "./network.js";
import { badge, drivers, inputAges, link, section } from "./parts.js";
import { figure, phrase, title } from "./words.js";

const COLUMNS = 7;
const GROUPS = [
  ["Slow vulnerability", "builds over years, and says nothing of this week", ({ pace }) => pace === "slow"],
  ["Portfolios", "positions against their limits", ({ scope }) => scope === "portfolio"],
  ["Instruments", "those with alerts first", ({ scope }) => scope === "instrument"],
  ["Claims", "by book", ({ scope, outputs }) => scope === "book" && outputs[0].unit !== "flag"],
  ["Rates, feeds and models", null, () => true],
];

// In the order in which they are shown. The first two get a chart, and the others a table.
const SYSTEM = ["systemic_stress", "recession", "yield_curve", "cross_section"];

const isSystem = ({ type, shadow }) => SYSTEM.includes(type) && !shadow;

const isForecast = ({ scope, pace, shadow }) => scope === "market" && pace === "fast" && !shadow;

export const isFeatured = (monitor) => isForecast(monitor) || (isSystem(monitor) && SYSTEM.indexOf(monitor.type) < 2);

export const isShock = ({ type, shadow }) => ["market_shock", "shock"].includes(type) && !shadow;

const bounds = (row, { interval, unit }) =>
  interval && row.values[interval[0]] != null && interval.map((name) => figure(row.values[name], unit)).join(" to ");

function forecast(monitor, detail, selected) {
  const [output] = monitor.outputs;
  // The detail may be a step later than the overview, and the chart is drawn from it.
  const row = detail ?? monitor.rows[0];
  const value = row.values[output.name];
  const level = output.levels[0] && `alert at ${figure(output.levels[0].level, output.unit)}`;
  return html("a", {
      class: `card forecast ${value == null ? "unknown" : (row.firing[output.name] ?? "")} ${selected ? "selected" : ""}`,
      href: link({ monitor: monitor.name, key: row.key }),
    },
    html("header", {},
      html("div", {},
        html("h3", {}, title(monitor.name), html("span", {}, row.key), badge(row.status)),
        html("p", { class: "dim" }, output.meaning)),
      html("div", { class: "headline" },
        html("strong", {}, value == null ? "unknown" : figure(value, output.unit)),
        html("span", {}, bounds(row, output) || level))),
    chart(detail?.history, output),
    html("p", { class: "small" }, [output.horizon && `Horizon ${output.horizon}`, output.interval && "shaded: its interval", level].filter(Boolean).join(" · ")));
}

function disagreement({ name, rows: [{ values }] }) {
  const odds = values.odds_ratio && ` ${title(name)} puts the odds at ${figure(values.odds_ratio, "number")} times the other model's, each over its usual level.`;
  return values.disagreement === 1 && html("p", { class: "disagreement" }, html("b", {}, "The models disagree."), odds);
}

function reasons(monitor, detail) {
  const output = monitor.outputs.find(({ name }) => name === detail.metric);
  const charted = isFeatured(monitor) && output === monitor.outputs[0];
  const drawn = detail.network.length > 0;
  return section(`Behind ${phrase(monitor.name)}`,
    `${detail.key} · ${phrase(output.name)} ${figure(detail.values[output.name], output.unit)} · ${detail.status}`,
    html("div", { class: "card reasons", id: "reasons" },
      !charted && html("div", { class: "wide" }, html("p", { class: "dim" }, output.meaning), chart(detail.history, output)),
      drawn && html("figure", {},
        network(detail.network),
        html("p", { class: "legend" }, html("i", { class: "observed" }), "evidence", html("i", { class: "inferred" }), "posterior")),
      html("div", { class: "facts" },
        html("h3", {}, "Drivers"),
        drivers(detail.drivers.slice(0, 8), output.unit) || html("p", { class: "dim" }, "None to show."),
        html("dl", {}, monitor.outputs.filter((other) => other !== output).map(({ name, meaning, unit }) =>
          html("a", { href: link({ ...detail, metric: name }), title: meaning },
            html("dt", {}, phrase(name)), html("dd", {}, figure(detail.values[name], unit))))),
        detail.notes.map((note) => html("p", { class: "dim" }, note)),
        inputAges(detail.input_ages, monitor.model_version))));
}

// As far as there is room: the headline, figures with a limit or an alert, and then the rest, with
// other estimates over the headline's horizon last.
function columnsOf({ outputs, rows }) {
  const ends = new Set(outputs.flatMap(({ interval }) => interval ?? []));
  const watched = ({ name, levels }) => levels.some(({ route }) => route === "risk") || rows.some(({ firing }) => firing[name]);
  const rank = (output) => (output === outputs[0] ? 0 : watched(output) ? 1 : output.horizon ? 3 : 2);
  return outputs.filter(({ name }) => !ends.has(name)).sort((one, other) => rank(one) - rank(other)).slice(0, COLUMNS);
}

function cell(monitor, row, output) {
  const value = row.values[output.name];
  const share = output.unit === "probability" && output === monitor.outputs[0] && value != null;
  return html("td", { class: row.firing[output.name] },
    html("a", { href: link({ monitor: monitor.name, key: row.key, metric: output.name }) },
      share && html("span", { class: "track" }, html("i", { style: { width: `${100 * value}%` } })),
      figure(value, output.unit)),
    html("small", {}, bounds(row, output)));
}

function table(monitor) {
  const columns = columnsOf(monitor);
  const keys = Object.values(monitor.statuses).reduce((sum, count) => sum + count);
  const { horizon } = monitor.outputs[0];
  const limit = ({ levels, unit }) => unit !== "flag" && levels[0] && `alert at ${figure(levels[0].level, unit)}`;
  return html("div", { class: `card table ${columns.length > 4 ? "broad" : ""}` },
    html("h3", {}, title(monitor.name),
      html("span", {}, [horizon && `horizon ${horizon}`, keys > monitor.rows.length && `${monitor.rows.length} of ${keys}`].filter(Boolean).join(" · ")),
      monitor.shadow && badge("closed", "shadow"),
      monitor.statuses.stale > 0 && badge("stale", `${monitor.statuses.stale} stale`)),
    html("table", {},
      html("tr", {}, html("th", {}), columns.map((output) =>
        html("th", { title: output.meaning }, phrase(output.name), html("small", {}, limit(output))))),
      monitor.rows.map((row) =>
        html("tr", {},
          html("th", {}, html("a", { href: link({ monitor: monitor.name, key: row.key }) }, row.key), row.status !== "live" && badge(row.status)),
          columns.map((output) => cell(monitor, row, output))))));
}

export function mainColumn(desk, forecasts, selection) {
  const markets = desk.monitors.filter(isForecast);
  const system = desk.monitors.filter(isSystem).sort((one, other) => SYSTEM.indexOf(one.type) - SYSTEM.indexOf(other.type));
  const groupOf = (monitor) => GROUPS.find(([, , holds]) => holds(monitor));
  const shocks = desk.monitors.filter(isShock).sort((one, other) => other.rows.length - one.rows.length);
  const selected = desk.monitors.find(({ name }) => name === selection?.monitor);
  const behind = selected && reasons(selected, selection);
  // A chart is of the worst key, so a monitor with several also gets a table.
  const cards = (monitors) => html("div", { class: "cards" },
    monitors.filter(isFeatured).map((monitor) => forecast(monitor, forecasts[monitor.name], monitor === selected)),
    monitors.filter((monitor) => !isFeatured(monitor) || monitor.rows.length > 1).map(table));
  const lead = (monitors, heading, aside, ...notes) =>
    monitors.length > 0 && [section(heading, aside, notes, cards(monitors)), monitors.includes(selected) && behind];
  const leads = [
    lead(system, "The whole system", "stress across markets, and the yield curve"),
    lead(shocks, "Shocks", "moves of the last trading day, in daily sigmas"),
  ];
  const isShaken = desk.firing.some(({ paged, alerts }) => paged && shocks.some(({ name }) => name === alerts[0].monitor));
  const others = desk.monitors.filter((monitor) => ![...system, ...shocks, ...markets].includes(monitor));
  return html("main", {},
    isShaken ? leads.reverse() : leads,
    lead(markets, "Fast market stress", "the weeks ahead", markets.map(disagreement)),
    others.includes(selected) && behind,
    GROUPS.map((group) => {
      const members = others.filter((monitor) => groupOf(monitor) === group);
      return members.length > 0 && section(group[0], group[1], html("div", { class: "cards" }, members.map(table)));
    }),
    desk.monitors.length === 0 && html("p", { class: "card dim" }, "Waiting for the first events."));
}
