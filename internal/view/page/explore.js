
// This part lets a pointer, a finger and the keyboard read and zoom each timeline.

const shortestView = 0.2; // seconds
const zoomFactor = 4;

function addElement(parent, name, properties) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

function once(make) {
  let made;
  return () => made ??= make();
}

// A View is the stretch that is shown, by all of an article's timelines that cover the same time.
class View {
  timelines = [];

  constructor(whole) {
    this.whole = whole;
    this.from = whole.from;
    this.to = whole.to;
  }

  get span() { return this.to - this.from; }
  get zoomed() { return this.span < this.whole.to - this.whole.from - 1e-6; }

  show(from, span) {
    span = Math.min(Math.max(span, shortestView), this.whole.to - this.whole.from);
    this.from = Math.min(Math.max(from, this.whole.from), this.whole.to - span);
    this.to = this.from + span;
    for (const timeline of this.timelines) timeline.draw();
  }

  // zoom keeps the time given where it is on the screen.
  zoom(factor, at) {
    const span = Math.max(this.span / factor, shortestView);
    this.show(at - (at - this.from) * span / this.span, span);
  }
}

class Timeline {
  at = null; // the time pointed at
  pressed = new Map(); // where each pointer went down, or for a finger where it last was

  constructor(figure, described, view, seriesAt) {
    Object.assign(this, described);
    this.asClock = this.to - this.from > 600;
    this.view = view;
    this.panelsWithSeries = once(() => described.panels.map(panel => ({ ...panel, series: sumOf(panel.series.map(seriesAt)) })));
    this.plot = Object.assign(figure.querySelector(".plot"), { tabIndex: 0, role: "application" });
    this.plot.ariaLabel = this.title + ". The arrow keys read it, plus and minus zoom, and Escape shows it whole.";
    this.cursor = addElement(this.plot, "div", { className: "cursor", hidden: true });
    this.selection = addElement(this.plot, "div", { className: "selection", hidden: true });
    this.readout = addElement(this.plot, "output", { className: "readout", hidden: true });
    this.buttons = [];
    if (figure.classList.contains("of1")) this.addButtons();
    for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel", "pointerleave", "wheel", "keydown", "dblclick", "blur"]) {
      this.plot.addEventListener(type, event => this[type](event), { passive: false });
    }
  }

  addButtons() {
    const bar = Object.assign(document.createElement("div"), { className: "zoom" });
    this.plot.after(bar);
    for (const [textContent, ariaLabel, action] of [
      ["+", "Zoom in", () => this.zoom(zoomFactor)],
      ["−", "Zoom out", () => this.zoom(1 / zoomFactor)],
      ["←", "Earlier", () => this.view.show(this.view.from - this.view.span / 2, this.view.span)],
      ["→", "Later", () => this.view.show(this.view.from + this.view.span / 2, this.view.span)],
      ["Whole", "Show it whole", () => this.dblclick()],
    ]) {
      this.buttons.push(addElement(bar, "button", { textContent, ariaLabel, onclick: action, disabled: this.buttons.length > 0 }));
    }
    const byFinger = matchMedia("(pointer: coarse)").matches;
    addElement(bar, "span", { className: "note", textContent: byFinger ? "Touch to read; pinch to zoom." : "Point to read; drag across to zoom." });
  }

  draw() {
    this.plot.querySelector(".zoomed")?.remove();
    if (this.view.zoomed) this.plot.prepend(drawZoomed(this.shown(), { ...this, panels: this.panelsWithSeries() }, this.view));
    for (const button of this.buttons.slice(1)) button.disabled = !this.view.zoomed;
    this.point(this.readout.hidden ? null : this.at);
  }

  // shown is the chart on the screen: the zoomed one, or the one for this width.
  shown() {
    const charts = [...this.plot.querySelectorAll("svg")];
    return charts.find(svg => svg.getClientRects().length) ?? charts[0];
  }

  // axis gives the ends of the time axis on the screen.
  axis() {
    const svg = this.shown(), { a, e } = svg.getScreenCTM();
    return { left: a * svg.dataset.left + e, right: a * svg.dataset.right + e };
  }

  timeAt(clientX) {
    const { left, right } = this.axis();
    return this.view.from + this.view.span * Math.min(Math.max((clientX - left) / (right - left), 0), 1);
  }

  // offsetOf places a time within the plot.
  offsetOf(at) {
    const { left, right } = this.axis();
    return left + (right - left) * (at - this.view.from) / this.view.span - this.plot.getBoundingClientRect().left;
  }

  secondsPerPixel() {
    const { left, right } = this.axis();
    return this.view.span / (right - left);
  }

  // nearest is the time of the first panel's nearest reading in view, or in a gap the time itself.
  nearest(at) {
    const { series, unit } = this.panelsWithSeries()[0];
    const before = placeOf(series, at);
    if (unit !== "W" || isNaN(series.values[before])) return at;
    const times = [before, before + 1].filter(i => !isNaN(series.values[i])).map(i => series.times[i]);
    const inView = times.filter(time => time >= this.view.from && time <= this.view.to);
    return inView.sort((a, b) => Math.abs(a - at) - Math.abs(b - at))[0] ?? at;
  }

  // reading words a panel's value at a time, and the extremes of what one pixel there hides.
  reading({ name, unit, series, means }, at) {
    const text = value => value.toFixed(series.decimals);
    let place = placeOf(series, at);
    if (isNaN(series.values[place]) && series.times[place - 1] === at) place--; // the last before a gap
    const value = series.values[place];
    if (isNaN(value)) return `${name}: no reading`;
    const dropped = series.step > 0 && !means && series.times[place] !== at; // what held at that time was thinned away
    const reach = Math.max(this.secondsPerPixel(), dropped ? series.step : 0);
    const { low, high } = extremes(series, at - reach, at + reach);
    if (dropped) return `${name}: ${text(low)} to ${text(high)} ${unit} nearby`;
    const crowded = placeOf(series, at + reach) - placeOf(series, at - reach) > 2;
    return `${name}: ${text(value)} ${unit}${means ? " (mean)" : ""}` + (crowded && low < high ? `; ${text(low)} to ${text(high)} nearby` : "");
  }

  point(at) {
    const hidden = at === null || at < this.view.from || at > this.view.to;
    this.cursor.hidden = this.readout.hidden = hidden;
    if (hidden) return;
    this.at = at;
    const time = clockText(at, 3, false) + " s" + (this.asClock ? ` (${clockText(at, 0, true)})` : "");
    this.readout.textContent = [time, ...this.panelsWithSeries().map(panel => this.reading(panel, at))].join("\n");
    const offset = this.offsetOf(at), width = this.readout.offsetWidth;
    this.cursor.style.left = offset + "px";
    this.readout.style.left = Math.max(0, Math.min(offset - width / 2, this.plot.clientWidth - width)) + "px";
  }

  // focus is the time last pointed at if that is in view, and else the middle.
  focus() {
    const { from, to } = this.view;
    return this.at !== null && this.at >= from && this.at <= to ? this.at : (from + to) / 2;
  }

  zoom(factor) { this.view.zoom(factor, this.focus()); }

  // move goes on by a reading, or by so many pixels if that is further. The view follows.
  move(pixels) {
    const { series } = this.panelsWithSeries()[0];
    const wanted = this.focus() + pixels * this.secondsPerPixel();
    const at = series.times[placeOf(series, wanted) + (pixels > 0 ? 1 : 0)] ?? wanted;
    if (at < this.view.from || at > this.view.to) this.view.show(at - this.view.span / 2, this.view.span);
    this.point(Math.min(Math.max(at, this.view.from), this.view.to));
  }

  pointerdown(event) {
    if (event.button !== 0) return;
    this.plot.setPointerCapture(event.pointerId);
    this.pressed.set(event.pointerId, event.clientX);
    this.point(this.nearest(this.timeAt(event.clientX)));
  }

  pointermove(event) {
    const before = this.pressed.get(event.pointerId);
    if (event.pointerType === "touch") {
      if (before === undefined) return;
      this.pressed.set(event.pointerId, event.clientX);
      const other = [...this.pressed].find(([id]) => id !== event.pointerId)?.[1];
      if (other !== undefined) return this.pinch(other, before, event.clientX);
    } else if (before !== undefined) {
      const [left, right] = [before, event.clientX].map(x => this.offsetOf(this.timeAt(x))).sort((a, b) => a - b);
      Object.assign(this.selection.style, { left: left + "px", width: right - left + "px" });
      this.selection.hidden = false;
    }
    this.point(this.nearest(this.timeAt(event.clientX)));
  }

  // pinch keeps the time under each finger there, while one of them moves.
  pinch(still, before, now) {
    const apart = x => Math.max(Math.abs(x - still), 10);
    this.view.zoom(apart(now) / apart(before), this.timeAt(still));
  }

  pointerup(event) {
    const start = this.pressed.get(event.pointerId);
    this.pointercancel(event);
    if (event.pointerType === "touch" || start === undefined || Math.abs(event.clientX - start) < 4) return;
    const [from, to] = [start, event.clientX].map(x => this.timeAt(x)).sort((a, b) => a - b);
    if (to > from) this.view.show(from, to - from);
  }

  pointercancel(event) {
    this.pressed.delete(event.pointerId);
    this.selection.hidden = true;
  }

  // A finger hides what it points at, so its readout stays when it is lifted.
  pointerleave(event) { if (event.pointerType !== "touch") this.point(null); }

  blur() { this.point(null); }

  dblclick() { this.view.show(this.from, Infinity); }

  // A trackpad's pinch comes as a wheel with Ctrl. A plain wheel is left to scroll the page.
  wheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.view.zoom(Math.exp(-event.deltaY / 100), this.timeAt(event.clientX));
  }

  keydown(event) {
    const pixels = event.shiftKey ? 50 : 1;
    const action = {
      "ArrowLeft": () => this.move(-pixels),
      "ArrowRight": () => this.move(pixels),
      "+": () => this.zoom(zoomFactor),
      "=": () => this.zoom(zoomFactor),
      "-": () => this.zoom(1 / zoomFactor),
      "Escape": () => this.dblclick(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

for (const article of document.querySelectorAll("article")) {
  const all = once(() => JSON.parse(article.querySelector("script").textContent).map(unpack));
  const views = new Map();
  for (const figure of article.querySelectorAll("[data-zoom]")) {
    const described = JSON.parse(figure.dataset.zoom);
    const key = described.from + " " + described.to;
    if (!views.has(key)) views.set(key, new View(described));
    const view = views.get(key);
    view.timelines.push(new Timeline(figure, described, view, place => all()[place]));
  }
  addEventListener("resize", () => views.forEach(view => view.show(view.from, view.span)));
}
