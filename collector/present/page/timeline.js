/* The timeline: a row for each thread, in which each pixel's column shows how that time was spent.
 * Times are microseconds, and a span's amount is spread evenly over it. */
/* global byId, element, percent, penFor, stateColour, addCallees, runningSums */
/* exported Timeline */

const LANE_HEIGHT = 18;
const AXIS_HEIGHT = 18;
const LEAST_DRAG = 3; // pixels
const KEY_STEPS = 20; // the first span that a key chooses is this part of the view
const PEAK_STEPS = 100;

// A name that several threads have is told apart by the thread's id.
function labelThreads({ names, tids }, texts) {
  return tids.map((tid, i) => {
    const isShared = names.indexOf(names[i]) !== names.lastIndexOf(names[i]);
    const name = texts[names[i]];

    return tid ? (name && !isShared ? name : `${name || "thread"} ${tid}`) : "other threads";
  });
}

class Timeline {
  constructor(data, page, onChange) {
    this.data = { ...data, froms: runningSums(data.steps) };
    this.profile = page.profile;
    this.counting = page.counting;
    this.states = [...page.states, { word: "idle", text: "idle" }];
    this.shownStates =
      data.states.map((state, i) => (data.areIdle[i] ? page.states.length : state));
    this.labels = labelThreads(data, page.cells.texts);
    this.onChange = onChange;
    this.canvas = byId("timeline").querySelector("canvas");
    this.view = [0, data.length];
    this.span = null; // [from, to]
    this.thread = -1;
    this.marks = null; // by node: the spans that stand out
    byId("timeline").hidden = false;
    this.drawLegend();
    this.listen();
  }

  drawLegend() {
    const used = new Set(this.shownStates);

    for (const { word, text } of this.states.filter((_, state) => used.has(state))) {
      const item = element("span", {}, text);

      item.style.setProperty("--swatch", stateColour(word));
      byId("timeline-legend").append(item);
    }
  }

  listen() {
    const { canvas } = this;
    const view = byId("timeline-view");

    byId("timeline-zoom").addEventListener("click", () => this.zoom());
    byId("timeline-reset").addEventListener("click", () => this.reset());
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("pointerdown", (event) => {
      this.pressed = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.endDrag());
    canvas.addEventListener("pointerleave", () => this.describe());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    new ResizeObserver(() => view.clientWidth !== this.width && this.draw()).observe(view);
  }

  get isNarrowed() {
    return Boolean(this.span) || this.thread >= 0;
  }

  choose(span, thread = this.thread) {
    this.span = span;
    this.thread = thread;
    this.onChange();
  }

  zoom() {
    this.view = this.span || this.view;
    this.draw();
  }

  reset() {
    this.view = [0, this.data.length];
    this.choose(null, -1);
  }

  timeAt(x) {
    const [from, to] = this.view;

    return from + Math.min(Math.max((x - this.left) / this.room, 0), 1) * (to - from);
  }

  xOf(time) {
    const [from, to] = this.view;

    return this.left + Math.min(Math.max((time - from) / (to - from), 0), 1) * this.room;
  }

  threadAt({ offsetY }) {
    return Math.min(Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT), this.labels.length - 1);
  }

  move(event) {
    if (Math.abs(event.offsetX - this.pressed) >= LEAST_DRAG) {
      this.dragged = [this.pressed, event.offsetX].map((x) => this.timeAt(x)).sort((a, b) => a - b);
      this.paint();
    } else {
      this.describe(event);
    }
  }

  // A drag chooses a span, and a click on a name its thread. Any other click lets the span go.
  release(event) {
    const span = this.dragged;
    const thread = this.threadAt(event);

    this.endDrag();
    if (span && span[0] < span[1]) {
      this.choose(span);
    } else if (event.offsetX < this.left) {
      this.choose(this.span, thread === this.thread ? -1 : thread);
    } else {
      this.choose(null);
    }
  }

  endDrag() {
    this.pressed = this.dragged = undefined;
    this.paint();
  }

  // Moves the span by so many of its lengths, and scales it about its middle.
  adjust(steps, scale) {
    const [start, end] = this.view;
    const [from, to] = this.span || [start, start + (end - start) / KEY_STEPS];
    const length = Math.min(Math.max((to - from) * scale, 1), end - start);
    const middle = (from + to) / 2 + (this.span ? steps * length : 0);
    const first = Math.min(Math.max(middle - length / 2, start), end - length);

    this.choose([first, first + length]);
  }

  press(event) {
    const action = {
      ArrowLeft: () => this.adjust(-1, 1),
      ArrowRight: () => this.adjust(1, 1),
      "+": () => this.adjust(0, 2),
      "-": () => this.adjust(0, 0.5),
      ArrowUp: () => this.choose(this.span, Math.max(this.thread - 1, -1)),
      ArrowDown: () => this.choose(this.span, Math.min(this.thread + 1, this.labels.length - 1)),
      Enter: () => this.zoom(),
      Escape: () => this.reset(),
    }[event.key];

    if (action && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      action();
    }
  }

  // Divides a range of time into steps, and calls add(step, nanoseconds) for a span's part of each.
  spread(i, [from, to], steps, add) {
    const { froms, lengths, amounts } = this.data;
    const start = ((froms[i] - from) / (to - from)) * steps;
    const end = start + (lengths[i] / (to - from)) * steps;

    for (let step = Math.max(Math.floor(start), 0); step < Math.min(end, steps); step++) {
      add(step, (amounts[i] * (Math.min(end, step + 1) - Math.max(start, step))) / (end - start));
    }
  }

  // Whether a span is a part of a measure. Only those of time have any.
  isOf(measure, i) {
    const state = this.data.states[i];
    const hasWait = (name) => name === "wait.ns" || (name === "delays" && !this.data.areIdle[i]);

    return (measure.parts || [measure]).some(({ name }) =>
      name === "time" ? state < this.counting : state > this.counting && hasWait(name));
  }

  static serves(measure) {
    return (measure.parts || [measure])
      .every(({ name }) => ["time", "delays", "wait.ns"].includes(name));
  }

  // As Profile.weigh(), for the chosen span and thread.
  weigh(measure) {
    const { nodes, threads, length } = this.data;
    const self = new Float64Array(this.profile.frames.length);

    nodes.forEach((node, i) => {
      if ((this.thread < 0 || threads[i] === this.thread) && this.isOf(measure, i)) {
        this.spread(i, this.span || [0, length], 1, (_, ns) => (self[node] += ns));
      }
    });
    return [addCallees(this.profile.callers, self)];
  }

  // The time around the marked spans' peak in which they stay above a quarter of it; or null.
  peakOf(measure) {
    const { nodes, length } = this.data;
    const sums = new Float64Array(PEAK_STEPS);

    nodes.forEach((node, i) => {
      if (this.marks[node] && this.isOf(measure, i)) {
        this.spread(i, [0, length], PEAK_STEPS, (step, ns) => (sums[step] += ns));
      }
    });

    const peak = Math.max(...sums);
    const isHigh = (step) => sums[step] > peak / 4;
    let from = sums.indexOf(peak);
    let to = from + 1;
    while (isHigh(from - 1) || isHigh(from - 2)) {
      from--;
    }
    while (isHigh(to) || isHigh(to + 1)) {
      to++;
    }
    return peak ? [from, to].map((step) => (step * length) / PEAK_STEPS) : null;
  }

  // A lane has, for each state and again for its marked spans, the nanoseconds in each pixel.
  draw() {
    const { nodes, threads } = this.data;
    const width = byId("timeline-view").clientWidth;

    this.width = width;
    this.left = Math.min(Math.round(width / 4), 210);
    this.room = Math.max(width - this.left - 8, 1);
    this.lanes = this.labels.map(() => []);
    nodes.forEach((node, i) => {
      const lane = this.lanes[threads[i]];
      const isFaded = this.marks && !this.marks[node];
      const layer = this.shownStates[i] + (isFaded ? this.states.length : 0);
      const pixels = (lane[layer] = lane[layer] || new Float32Array(this.room));

      this.spread(i, this.view, this.room, (x, ns) => (pixels[x] += ns));
    });

    const pen = penFor(this.canvas, width, AXIS_HEIGHT + LANE_HEIGHT * this.lanes.length);
    this.paintAxis(pen);
    this.lanes.forEach((lane, thread) => this.paintLane(pen, lane, thread));
    this.picture = width && pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    this.paint();
  }

  timeText(time) {
    const digits = Math.ceil(Math.log10(1e8 / (this.view[1] - this.view[0])));

    return `${(time / 1e6).toFixed(Math.min(Math.max(digits, 0), 6))} s`;
  }

  paintAxis(pen) {
    const [from, to] = this.view;
    const least = ((to - from) * 70) / this.room;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one >= least);

    pen.fillStyle = pen.read("faint");
    for (let time = Math.ceil(from / step) * step; time < to - least / 2; time += step) {
      pen.fillRect(Math.round(this.xOf(time)), 4, 1, AXIS_HEIGHT - 5);
      pen.fillText(`${Number((time / 1e6).toFixed(6))} s`, this.xOf(time) + 4, AXIS_HEIGHT / 2);
    }
  }

  // Samples can add up to more than a pixel's time, and then share its height.
  paintLane(pen, lane, thread) {
    const bottom = AXIS_HEIGHT + LANE_HEIGHT * (thread + 1) - 2;
    const letters = Math.floor((this.left - 14) / pen.measureText("m").width);
    const label = this.labels[thread];
    const sums = new Float32Array(this.room);
    const tops = new Float32Array(this.room).fill(bottom);
    const pixelNs = (1000 * (this.view[1] - this.view[0])) / this.room;
    const isFaded = this.thread >= 0 && thread !== this.thread;

    lane.forEach((pixels) => pixels.forEach((ns, x) => (sums[x] += ns)));
    lane.forEach((pixels, layer) => {
      const { word } = this.states[layer % this.states.length];

      pen.fillStyle = pen.read(`state-${word}`) || pen.read("state-other");
      pen.globalAlpha = isFaded || layer >= this.states.length ? 0.25 : 1;
      pixels.forEach((ns, x) => {
        const height = ((LANE_HEIGHT - 2) * ns) / Math.max(sums[x], pixelNs);

        if (ns) {
          pen.fillRect(this.left + x, (tops[x] -= height), 1, height);
        }
      });
    });
    pen.globalAlpha = 1;
    pen.fillStyle = pen.read(isFaded ? "faint" : "ink");
    pen.fillText(label.length > letters ? `\u2026${label.slice(1 - letters)}` : label, 10,
      bottom - LANE_HEIGHT / 2 + 2);
  }

  // The span, over the picture that draw() has kept.
  paint() {
    const pen = this.canvas.getContext("2d");
    const span = this.dragged || this.span;
    const height = this.canvas.clientHeight;

    if (this.picture) {
      pen.putImageData(this.picture, 0, 0);
    }
    if (span) {
      const [from, to] = span.map((time) => Math.round(this.xOf(time)));

      pen.fillStyle = `rgb(${pen.read("accent")} / .14)`;
      pen.fillRect(from, 0, to - from, height);
      pen.fillStyle = `rgb(${pen.read("accent")})`;
      [from - 1, to].forEach((x) => pen.fillRect(x, 0, 1.5, height));
    }
    byId("timeline-zoom").disabled = !this.span || this.span === this.view;
    byId("timeline-reset").disabled =
      !this.isNarrowed && this.view[1] - this.view[0] === this.data.length;
    this.describe();
  }

  // What is chosen, as in "0.50 s to 0.75 s of MainThread".
  get choice() {
    const span = this.dragged || this.span;
    const time = span ? span.map((one) => this.timeText(one)).join(" to ") : "the whole run";

    return time + (this.thread < 0 ? "" : ` of ${this.labels[this.thread]}`);
  }

  describe(pointer) {
    const thread = pointer ? this.threadAt(pointer) : -1;
    const x = pointer ? Math.floor(pointer.offsetX - this.left) : -1;
    const byState = new Map();
    let text = this.isNarrowed || this.dragged
      ? `Narrowed to ${this.choice}`
      : "Drag across the timeline to narrow the graph to that time";

    if (thread >= 0 && x >= 0 && x < this.room) {
      this.lanes[thread].forEach((pixels, layer) => {
        const state = this.states[layer % this.states.length];

        byState.set(state, (byState.get(state) || 0) + pixels[x]);
      });

      const parts = Array.from(byState).filter(([, ns]) => ns).sort((a, b) => b[1] - a[1]);
      const sum = parts.reduce((all, [, ns]) => all + ns, 0);
      text = `${this.labels[thread]} at ${this.timeText(this.timeAt(pointer.offsetX))}: ` +
        (parts.map(([state, ns]) => `${percent(ns / sum)} ${state.text}`).join(", ") || "not seen");
    }
    byId("timeline-status").textContent = text;
  }
}
