/* The profile: the choice of a measure, and the timeline, graph and panel, which all show it. */
/* global byId, element, button, percent, amountText, wordsOf, Flame, Timeline, Panel */
/* exported Explorer */

const isPressed = (id) => byId(id).getAttribute("aria-pressed") === "true";

class Explorer {
  constructor(data, page) {
    const { profile, places } = page;

    this.profile = profile;
    this.places = places;
    this.changedFiles = page.changedFiles;
    this.findings = profile.findings.map((link, i) => ({ ...page.findings[i], ...link }));
    this.chosen = {}; // {fn, line, finding}
    byId("explorer").hidden = false;
    byId("explorer").classList.toggle("diff", profile.isDiff);
    byId("explorer").classList.toggle("flat", !profile.hasStacks);
    this.offerMeasures();
    this.panel = new Panel(this);
    this.flame = new Flame(this);
    this.timeline = data.timeline && new Timeline(data.timeline, page, () => this.narrow());
    this.listen();

    const [first] = this.findings;
    this.setMeasure(profile.measureNamed(data.firstMeasure) || this.measureOf(first));
  }

  // The main ones have a button each, and all are in the menu.
  offerMeasures() {
    const named = (name) => this.profile.measureNamed(name);
    const cpu = named("time");
    const waits = named("delays") || named("wait.ns");
    const isIdle = waits === named("wait.ns") && this.profile.hasDelays; // all of them
    const wall = cpu && waits && !isIdle &&
      { name: "wall time", unit: cpu.unit, estimated: true, parts: [cpu, waits] };
    const memory = named("memory.allocated_bytes") || named("alloc.bytes");
    const main = [["CPU", cpu], ["Waits", waits], ["Wall time", wall], ["Memory", memory],
      ["Live memory", named("memory.live_bytes")]].filter(([, measure]) => measure);

    this.bases = { cpu, wall: wall || (cpu ? null : waits) };
    this.measures = [...this.profile.measures, ...(wall ? [wall] : [])];
    for (const [label, measure] of main) {
      measure.label = label;
      measure.button = button(label, () => this.setMeasure(measure));
      byId("measures").append(measure.button);
    }
    for (const { name, estimated } of this.measures) {
      byId("flame-counter").append(element("option", {}, name, estimated ? " (estimated)" : ""));
    }
  }

  // That of which the finding has its share, or else that of its evidence.
  measureOf(finding = { evidence: [] }) {
    return (finding.share && this.bases[finding.basis]) ||
      finding.evidence.find((one) => this.measures.includes(one)) || this.measures[0];
  }

  listen() {
    const counter = byId("flame-counter");
    const search = byId("flame-search");

    counter.addEventListener("change", () => this.setMeasure(this.measures[counter.selectedIndex]));
    byId("flame-widths").addEventListener("change", () => this.update());
    for (const id of ["flame-inverted", "flame-folded"]) {
      byId(id).addEventListener("click", () => {
        byId(id).setAttribute("aria-pressed", !isPressed(id));
        this.update();
      });
    }
    search.addEventListener("input", () => this.close());
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && this.flame.found.length) {
        this.flame.findNext();
        this.flame.picture.canvas.focus();
      }
    });
  }

  get isNarrowed() {
    return Boolean(this.timeline) && this.timeline.isNarrowed;
  }

  setMeasure(measure) {
    this.measure = measure;
    if (this.isNarrowed && !Timeline.serves(measure)) {
      this.timeline.reset();
    } else {
      this.update();
    }
  }

  narrow() {
    if (this.isNarrowed && !Timeline.serves(this.measure)) {
      this.measure = this.bases.wall || this.measures.find(Timeline.serves) || this.measure;
    }
    this.update();
  }

  update() {
    const { measure, profile } = this;

    this.weights = this.isNarrowed ? this.timeline.weigh(measure) : profile.weigh(measure);
    this.totals = this.weights.map(({ total }) => total[0]);
    byId("flame-counter").selectedIndex = this.measures.indexOf(measure);
    this.measures.filter((one) => one.button)
      .forEach((one) => one.button.setAttribute("aria-pressed", one === measure));
    byId("flame-note").textContent = this.remarks().join(" ");
    this.flame.rebuild({
      isInverted: isPressed("flame-inverted"),
      isFolded: isPressed("flame-folded"),
      widths: profile.isDiff && byId("flame-widths").value,
    });
    this.drawChosen();
  }

  remarks() {
    const { measure, profile } = this;
    const remarks = measure.estimated ? ["These figures are estimated from samples."] : [];

    if ((measure.parts || [measure]).some(({ name }) => name === "delays")) {
      remarks.push("Idle waits are left out; the counter wait.ns has them.");
    }
    if (this.isNarrowed) {
      remarks.push(`Shares are of ${this.timeline.choice}.`);
    }
    if (this.isNarrowed && measure.name !== "time" && profile.measureNamed("task.wait_ns")) {
      remarks.push("The timeline has threads only, so the awaits of tasks are left out.");
    }
    this.weights.forEach(({ self: [rest], total: [whole] }, i) => {
      const where = profile.isDiff ? ` in ${["base", "head"][i]}` : "";

      if (rest > 0) {
        remarks.push(`Not drawn${where}, for lack of a stack: ${amountText(rest, measure)} ` +
          `(${percent(rest / whole)} of the total).`);
      }
    });
    return profile.per ? [...remarks, `Amounts are per ${profile.per}.`] : remarks;
  }

  share(share) {
    return percent(share || 0).replace(/^(?=\d)/, this.measure.estimated ? "~" : "");
  }

  // A share and an amount; or in a diff, the change and both amounts.
  briefFigures(amounts) {
    const [before, after] = amounts.map((amount) => amountText(amount, this.measure));
    const [base, head] = amounts;

    if (!this.profile.isDiff) {
      return [this.share(base / this.totals[0]), before];
    }
    if (base === head) {
      return ["unchanged", before];
    }

    const change = (head > base ? "+" : "-") + this.share(Math.abs(head - base) / base);
    return [base ? change : "new", `${before} \u2192 ${after}`];
  }

  figures(amounts) {
    const [relative, absolute] = this.briefFigures(amounts);

    return `${absolute} (${relative})`;
  }

  get matches() {
    const words = wordsOf(byId("flame-search").value);

    return words.length ? this.profile.search(words) : null;
  }

  // Returns what is to have the focus.
  drawChosen() {
    const { fn, line, finding } = this.chosen;
    const { matches, timeline } = this;
    const isChosen = (frame) => (fn ? frame.fn === fn : matches.has(frame.fn));

    if (timeline) {
      timeline.marks = fn || matches ? this.profile.under(isChosen) : null;
      timeline.draw();
    }
    if (fn) {
      return this.panel.showFunction(fn, line, this.findings[finding]);
    }
    return matches ? this.panel.showMatches(matches) : this.panel.showBusiest();
  }

  // The graph calls it.
  onSelect(fn) {
    this.chosen = fn ? { fn } : {};
    if (!this.flame.marked.has(fn)) {
      this.flame.mark(this.matches || new Set());
    }
    this.drawChosen();
  }

  close() {
    this.chosen = {};
    this.flame.mark(this.matches || new Set());
    this.drawChosen();
  }

  // Both return what is to have the focus, or nothing if there is no such number.
  showFunction(number, line, finding) {
    const fn = this.profile.functions[number];

    if (!fn) {
      return null;
    }
    this.chosen = { fn, line, finding };
    this.flame.reveal(fn);
    return this.drawChosen();
  }

  showFinding(number) {
    const finding = this.findings[number];

    if (!finding || !finding.frame) {
      return null;
    }
    this.measure = this.measureOf(finding);
    if (this.timeline) {
      this.timeline.reset();
    } else {
      this.update();
    }
    return this.showFunction(finding.frame.fn.number, finding.frame.line, number);
  }

  hasPeak() {
    return Boolean(this.timeline) && Boolean(this.timeline.peakOf(this.bases.wall || this.measure));
  }

  showPeak() {
    const { timeline } = this;

    timeline.view = [0, timeline.data.length];
    timeline.choose(timeline.peakOf(this.measure) || timeline.peakOf(this.bases.wall), -1);
    this.flame.reveal(this.chosen.fn);
    timeline.canvas.focus({ preventScroll: true });
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  // For the browser's history.
  get state() {
    const { fn, line, finding } = this.chosen;

    return { measure: this.measures.indexOf(this.measure), fn: fn && fn.number, line, finding };
  }

  set state({ measure, fn, line, finding }) {
    this.chosen = {};
    this.setMeasure(this.measures[measure] || this.measure);
    if (!this.showFunction(fn, line, finding)) {
      this.close();
    }
  }
}
