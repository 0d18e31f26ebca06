// Names come from clients, so everything is written as text and never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const write = (id, text) => { byId(id).textContent = text; };
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const figure = (value, unit) => (value === null ? "unknown" : `${digits.format(value)} ${unit}`);
const energy = (joules) => (joules >= 36e5 ? figure(joules / 36e5, "kWh") : joules >= 1e4 ? figure(joules / 1e3, "kJ") : figure(joules, "J"));

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function plot(points, now) {
  const [left, right, top, bottom, span] = [60, byId("chart").clientWidth - 2, 10, 205, 300e3];
  const most = Math.max(1, ...points.map((p) => p.power_w ?? 0));
  const decade = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((n) => n * decade).find((n) => 4 * n >= most);
  const y = (watts) => bottom - (bottom - top) * watts / (4 * step);
  const parts = [];
  for (let i = 0; i <= 4; i++) {
    parts.push(shape("line", { x1: left, x2: right, y1: y(i * step), y2: y(i * step) }));
    parts.push(shape("text", { x: left - 6, y: y(i * step) + 4, "text-anchor": "end" }, figure(i * step, "W")));
  }
  for (let minutes = 0; minutes <= 5; minutes++) {
    const x = right - (right - left) * minutes / 5;
    const label = right < 500 ? `−${minutes} min` : `${minutes} min ago`;
    parts.push(shape("text", { x, y: bottom + 18, "text-anchor": minutes ? "middle" : "end" }, minutes ? label : "now"));
  }
  const steps = points.map((p, i) => {
    const x = Math.max(left, right - (right - left) * (now - Date.parse(p.at)) / span);
    return p.power_w === null ? "" : `${i > 0 && points[i - 1].power_w !== null ? "L" : "M"}${x.toFixed(1)} ${y(p.power_w).toFixed(1)}`;
  });
  byId("chart").replaceChildren(...parts, shape("path", { d: steps.join("") }));
}

// fill gives a table's body rows of names and then figures.
function fill(id, rows) {
  const headings = [...byId(id).closest("table").tHead.rows[0].cells].map((cell) => cell.textContent.trim());
  byId(id).replaceChildren(...rows.map(({ names, figures }) => {
    const row = document.createElement("tr");
    for (const text of [...names, ...figures]) {
      const cell = row.insertCell();
      cell.textContent = text;
      cell.dataset.heading = headings[cell.cellIndex];
      cell.classList.toggle("name", cell.cellIndex < names.length);
    }
    return row;
  }));
}

function showTables(s) {
  const count = (n) => n.toLocaleString("en");
  const share = (joules) => figure(100 * joules / s.total_j, "%");
  const figuresOf = (c) => {
    const counts = [count(c.requests), s.command === "proxy" ? count(c.failed) : "", count(c.output_tokens)];
    if (c.total_j === 0) return [...counts, c.requests > c.failed || c.incomplete ? "unknown" : "", ""];
    const least = c.incomplete ? "≥ " : "";
    return [...counts, least + energy(c.total_j), least + share(c.total_j)];
  };
  fill("tenants", s.tenants.map((c) => ({ names: [c.tenant], figures: figuresOf(c) })));
  fill("top", s.top.map((c) => ({ names: [c.tenant, c.model], figures: figuresOf(c) })));
  const rest = [["Idle", "no request in flight", s.idle_j], ["Unused", "cards that serve no model here", s.unused_j], ["Shared", "cannot be told apart", s.shared_j]];
  fill("rest", rest.filter((row) => row[2] > 0).map(([name, what, joules]) => ({ names: [name, what], figures: ["", "", "", energy(joules), share(joules)] })));
}

function troubleOf(s) {
  return [
    s.unanswered && `The upstream is down: ${s.unanswered}.`,
    s.unmetered && `Energy is not known: ${s.unmetered}.`,
    s.stale && `These figures are ${figure(s.age_s, "s")} old.`,
    s.untold && `Some requests have no energy, as ${s.untold}.`,
    s.unrecorded && `Results are not being written: ${s.unrecorded}.`,
  ].filter(Boolean).join("\n");
}

function show(s) {
  const shares = s.basis === "measured" ? "modelled" : s.basis;
  const isProxy = s.command === "proxy";
  document.title = `wattmark ${s.command}`;
  byId("flight").hidden = !isProxy;
  byId("by-tenant").hidden = !isProxy;
  write("subject", (isProxy ? "Traffic to " : "Watching ") + s.upstream + (s.devices.length ? `, on ${[...new Set(s.devices)].join(" and ")}` : ""));
  write("watts", figure(s.power_w, "W"));
  write("idle", `idle: ${figure(s.idle_w.value, "W")}`);
  write("per-token", figure(s.j_per_output_token, "J"));
  write("per-token-note", s.j_per_output_token === null ? "no metered reply in the last 5 minutes" : `last 5 minutes, ${shares}`);
  write("total", s.total_j === null ? "unknown" : energy(s.total_j));
  write("basis", s.basis ? s.basis + (s.unmetered_s > 0 ? `; ${figure(s.unmetered_s, "s")} are missing` : "") : "nothing has been metered");
  write("in-flight", s.in_flight);
  for (const note of document.querySelectorAll(".basis")) note.textContent = shares ? ` (${shares})` : "";
  plot(s.power, Date.parse(s.power.at(-1)?.at) + 1000 * s.age_s);
  showTables(s);
}

async function refresh() {
  let s = null;
  try {
    // Not a relative URL, which is refused where the page's own holds the token.
    const reply = await fetch(new URL("status", location.origin + location.pathname), { signal: AbortSignal.timeout(5000) });
    if (reply.ok) s = await reply.json();
  } catch {
    // The banner says so.
  }
  setTimeout(refresh, 1000);
  if (s) show(s);
  const trouble = s ? troubleOf(s) : "wattmark does not answer, so these figures are old.";
  write("trouble", trouble);
  byId("trouble").hidden = !trouble;
  document.body.classList.toggle("stale", !s || s.stale);
}

refresh();
