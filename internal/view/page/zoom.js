
// This part unpacks a run's readings, and draws a stretch of them. A series has times in
// seconds, and values that each hold until the next. NaN begins a gap.

// unpack reverses pack in readings.go.
function unpack({ packed, decimals, step }) {
  const bytes = atob(packed);
  let next = 0;
  const varint = () => {
    let sum = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = bytes.charCodeAt(next++);
      sum += weight * (byte & 127);
      if (!(byte & 128)) return sum;
    }
  };
  const signed = zigzag => zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
  const series = { times: [], values: [], decimals, step };
  let at = 0, interval = 0, value = 0;
  while (next < bytes.length) {
    interval += signed(varint());
    at += interval;
    const code = varint();
    if (code > 0) value += signed(code - 1);
    series.times.push(at / 1000);
    series.values.push(code > 0 ? value / 10 ** decimals : NaN);
  }
  return series;
}

// sumOf has a value whenever one of its parts changes, and a gap while any has.
function sumOf(parts) {
  if (parts.length === 1) return parts[0];
  if (parts.length > 2) return sumOf([sumOf(parts.slice(0, parts.length / 2)), sumOf(parts.slice(parts.length / 2))]);
  const [a, b] = parts;
  const sum = { times: [], values: [], decimals: Math.min(a.decimals, b.decimals), step: 0 };
  for (let i = 0, j = 0; i < a.times.length || j < b.times.length;) {
    const at = Math.min(a.times[i] ?? Infinity, b.times[j] ?? Infinity);
    if (a.times[i] === at) i++;
    if (b.times[j] === at) j++;
    sum.times.push(at);
    sum.values.push(a.values[i - 1] + b.values[j - 1]);
  }
  return sum;
}

// placeOf finds the last sample that is not after a time, or gives -1.
function placeOf({ times }, at) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= at) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// extremes gives the lowest and highest value between two times. Low is above high if there is none.
function extremes(series, from, to) {
  let low = Infinity, high = -Infinity;
  for (let i = Math.max(placeOf(series, from), 0); series.times[i] <= to; i++) {
    if (series.values[i] < low) low = series.values[i];
    if (series.values[i] > high) high = series.values[i];
  }
  return { low, high };
}

// clockText writes seconds as they are, or as h:mm:ss.
function clockText(seconds, decimals, asClock) {
  const rounded = Math.abs(seconds).toFixed(decimals);
  const sign = seconds < 0 && Number(rounded) > 0 ? "−" : "";
  if (!asClock) return sign + rounded;
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded - 60 * minutes).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return `${sign}${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

function roundStep(least) {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 2, 5, 10].find(multiple => multiple * unit >= least);
}

function clockStep(least) {
  if (least <= 10) return roundStep(least);
  return [15, 30, 60, 120, 300, 600, 900, 1800].find(step => step >= least) ?? 3600 * roundStep(Math.max(least / 3600, 1));
}

function decimalsOf(step) { return Math.max(0, -Math.floor(Math.log10(step) + 1e-9)); }

// These are package chart's colours, by their places in its palette.
const palette = { 0: "#1f66b0", 1: "#c96a00", 2: "#0b8563", 8: "#1c2128", 9: "#5f6975", 10: "#e3e6ea" };
const ink = 8, muted = 9, grid = 10;

function addShape(parent, name, color, attributes, text = "") {
  const shape = document.createElementNS(parent.namespaceURI, name);
  const all = { class: "c" + color, color: palette[color], fill: "currentColor", ...attributes };
  for (const [key, value] of Object.entries(all)) shape.setAttribute(key, value);
  shape.textContent = text;
  parent.append(shape);
  return shape;
}

function addLine(svg, color, d, attributes) {
  return addShape(svg, "path", color, { fill: "none", stroke: "currentColor", d, ...attributes });
}

// pathOf draws each value until the next. Of those within one pixel it draws the lowest and highest.
function pathOf(series, { from, to }, x, y) {
  let d = "", column = NaN, low = 0, high = 0, last = NaN;
  const closeColumn = () => { if (low < high) d += `V${y(low)}V${y(high)}V${y(last)}`; };
  for (let i = Math.max(placeOf(series, from), 0); series.times[i] <= to; i++) {
    const value = series.values[i], at = x(Math.max(series.times[i], from));
    if (Math.floor(at) === column && !isNaN(value)) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    } else {
      closeColumn();
      if (!isNaN(last)) d += `H${at}`;
      if (!isNaN(value)) d += isNaN(last) ? `M${at} ${y(value)}` : `V${y(value)}`;
      column = isNaN(value) ? NaN : Math.floor(at);
      low = high = value;
    }
    last = value;
  }
  closeColumn();
  return isNaN(last) ? d : `${d}H${x(to)}`;
}

function drawPanel(svg, panel, regions, view, x, { left, right, top, bottom }) {
  const { series } = panel;
  const highest = Math.max(extremes(series, view.from, view.to).high, 1);
  const step = Math.max(roundStep(highest / Math.max(2, (bottom - top) / 36)), 10 ** -series.decimals);
  const ceiling = Math.ceil(1.02 * highest / step) * step;
  const y = value => +(bottom - (bottom - top) * value / ceiling).toFixed(1);
  for (const region of regions) {
    addShape(svg, "path", region.color, { "fill-opacity": .08, d: `M${x(region.from)} ${top}H${x(region.to)}V${bottom}H${x(region.from)}Z` });
  }
  for (let value = 0; value < ceiling + step / 2; value += step) {
    addLine(svg, value ? grid : muted, `M${left} ${y(value)}H${right}`);
    addShape(svg, "text", muted, { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(decimalsOf(step)));
  }
  addShape(svg, "text", ink, { "text-anchor": "middle", transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, panel.label);

  const first = placeOf(series, view.from) + 1, last = placeOf(series, view.to);
  const toldApart = last - first <= (right - left) / 6;
  // Between the extremes that thinning kept, the line is only a guide.
  const dashes = toldApart && series.step && !panel.means ? "1 3" : "none";
  addLine(svg, panel.color, pathOf(series, view, x, y), { "stroke-width": 1.4, "stroke-linejoin": "round", "stroke-linecap": "round", "stroke-dasharray": dashes });
  if (!toldApart || panel.unit !== "W" || panel.means) return;
  for (let i = first; i <= last; i++) {
    if (!isNaN(series.values[i])) addShape(svg, "circle", panel.color, { cx: x(series.times[i]), cy: y(series.values[i]), r: 2.5 });
  }
}

function thinningOf({ series, means }) {
  if (!series.step) return "";
  return `thinned to the ${means ? "mean" : "extremes"} of each ${Number(series.step.toPrecision(2))} s`;
}

// drawZoomed draws a stretch of a timeline, in the frame of the chart that shows it whole.
function drawZoomed(whole, timeline, view) {
  const svg = whole.cloneNode(false);
  svg.classList.add("zoomed");
  svg.append(...[...whole.querySelectorAll(".ground, .source")].map(part => part.cloneNode(true)));
  const left = Number(svg.dataset.left), right = Number(svg.dataset.right);
  const bottom = svg.viewBox.baseVal.height - 68;
  const within = at => Math.min(Math.max(at, view.from), view.to);
  const x = at => +(left + (right - left) * (within(at) - view.from) / (view.to - view.from)).toFixed(1);

  addShape(svg, "text", ink, { y: 15, "font-size": 14, "font-weight": 600 }, timeline.title);
  let top = 15;
  for (const line of timeline.subtitle.match(new RegExp(`\\S.{0,${Math.floor(right / 6.5)}}(?=\\s|$)`, "g")) ?? []) {
    addShape(svg, "text", muted, { y: top += 16 }, line);
  }
  const regions = timeline.regions.filter(region => region.to > view.from && region.from < view.to);
  if (timeline.regions.length) top += 18;
  for (const region of regions.filter(({ name, from, to }) => x(to) - x(from) > 6 * name.length)) {
    addShape(svg, "text", region.color, { x: (x(region.from) + x(region.to)) / 2, y: top, "font-size": 11, "text-anchor": "middle" }, region.name);
  }
  const weights = timeline.panels.map(panel => panel.unit === "W" ? 3 : 2);
  const severalOfPower = timeline.panels.filter(panel => panel.unit === "W").length > 1;
  const share = (bottom - top) / weights.reduce((a, b) => a + b);
  timeline.panels.forEach((panel, i) => {
    const title = [severalOfPower && panel.unit === "W" ? panel.name : "", thinningOf(panel)].filter(Boolean).join("; ");
    addShape(svg, "text", ink, { x: left, y: top + 17, "font-size": 11 }, title);
    drawPanel(svg, panel, regions, view, x, { left, right, top: top + (title ? 24 : 14), bottom: top + share * weights[i] });
    top += share * weights[i];
  });

  const step = clockStep((view.to - view.from) / Math.floor((right - left) / 75));
  for (let n = Math.ceil(view.from / step); n * step <= view.to; n++) {
    const text = clockText(n * step, decimalsOf(step), timeline.asClock);
    addLine(svg, muted, `M${x(n * step)} ${bottom}v4`);
    addShape(svg, "text", muted, { x: Math.min(x(n * step), right + 14 - 3.3 * text.length), y: bottom + 16, "text-anchor": "middle" }, text);
  }
  addShape(svg, "text", ink, { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, `${timeline.origin} (${timeline.asClock ? "h:mm:ss" : "s"})`);
  return svg;
}
