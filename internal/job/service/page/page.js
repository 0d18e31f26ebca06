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

function plot(points) {
  const [left, right, top, bottom, span] = [60, 890, 10, 205, 300e3];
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
    parts.push(shape("text", { x, y: bottom + 18, "text-anchor": minutes ? "middle" : "end" }, minutes ? `${minutes} min ago` : "now"));
  }
  const now = Date.parse(points.at(-1)?.at);
  const steps = points.map((p, i) => {
    const x = Math.max(left, right - (right - left) * (now - Date.parse(p.at)) / span);
    return p.power_w === null ? "" : `${i > 0 && points[i - 1].power_w !== null ? "L" : "M"}${x.toFixed(1)} ${y(p.power_w).toFixed(1)}`;
  });
  byId("chart").replaceChildren(...parts, shape("path", { d: steps.join("") }));
}

function show(s) {
  const shares = s.basis === "measured" ? "modelled" : s.basis;
  write("subject", `Traffic to ${s.upstream}` + (s.devices.length ? `, on ${[...new Set(s.devices)].join(" and ")}` : ""));
  write("watts", figure(s.power_w, "W"));
  write("idle", `idle: ${figure(s.idle_w.value, "W")}`);
  write("per-token", figure(s.j_per_output_token, "J"));
  write("per-token-note", s.j_per_output_token === null ? "no metered reply in the last 5 minutes" : `last 5 minutes, ${shares}`);
  write("total", s.total_j === null ? "unknown" : energy(s.total_j));
  write("basis", s.basis ? s.basis + (s.unmetered_s > 0 ? `; ${figure(s.unmetered_s, "s")} are missing` : "") : "nothing has been metered");
  write("in-flight", s.in_flight);
  write("top-title", "Top consumers" + (shares ? ` (${shares})` : ""));
  plot(s.power);
  byId("top").replaceChildren(...s.top.map((t) => {
    const row = document.createElement("tr");
    const known = s.total_j > 0 && t.total_j > 0;
    const cells = [t.tenant, t.model, t.requests.toLocaleString("en"), t.output_tokens.toLocaleString("en"),
      known ? energy(t.total_j) : "unknown", known ? figure(100 * t.total_j / s.total_j, "%") : ""];
    for (const text of cells) row.insertCell().textContent = text;
    return row;
  }));
  return [s.unmetered && `Energy is not known: ${s.unmetered}.`, s.unrecorded && `Results are not being written: ${s.unrecorded}.`].filter(Boolean).join("\n");
}

async function refresh() {
  let trouble = "The proxy does not answer, so these figures are old.";
  try {
    // Not a relative URL, which is refused where the page's own holds the token.
    const reply = await fetch(new URL("status", location.origin + location.pathname));
    if (reply.ok) trouble = show(await reply.json());
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  write("trouble", trouble);
  byId("trouble").hidden = !trouble;
  setTimeout(refresh, 1000);
}

refresh();
