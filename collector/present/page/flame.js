/* The flame graph: its controls, its state, and what it says of a node. */
/* global byId, element, commas, plural, wordsOf, Tree, FlameCanvas */
/* exported Flame */

const tenths = new Intl.NumberFormat("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

const mix = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);

// As the tables spell it. Only a rate has a fraction.
function amountText(amount, { unit, estimated }) {
  const plain = (x) => (x >= 1000 || Number.isInteger(x) ? commas(x) : Number(x.toPrecision(4)));
  const mark = estimated ? "~" : "";

  if (unit === "nanoseconds") {
    const ms = amount / 1e6;

    return `${mark}${ms < 1 ? Number(ms.toPrecision(3)) : tenths.format(ms)} ms`;
  }
  return `${mark}${plain(amount)}${unit === "count" ? "" : ` ${unit}`}`;
}

class Flame {
  constructor(data, places) {
    this.data = data;
    this.places = places;
    this.tree = new Tree(data);
    this.tree.functions.forEach(({ file }) => places.add(file));
    this.isDiff = data.measures[0].sides.length === 2;
    this.picture = new FlameCanvas(byId("flame-view"), (...what) => this.lookOf(...what));
    this.zoomed = this.selected = 0;
  }

  start() {
    const counted = ({ sides }) => sides.some(({ amounts }) => amounts.length);

    this.measures = this.data.measures.filter(counted);
    for (const { name, estimated } of this.measures) {
      byId("flame-counter").append(element("option", {}, name, estimated ? " (estimated)" : ""));
    }
    byId("flame").classList.toggle("diff", this.isDiff);
    this.listen();
    this.chooseMeasure();
    new ResizeObserver(() => this.draw()).observe(this.picture.view);
  }

  listen() {
    const { canvas } = this.picture;
    const search = byId("flame-search");

    byId("flame-counter").addEventListener("change", () => this.chooseMeasure());
    byId("flame-widths").addEventListener("change", () => this.chooseMeasure());
    byId("flame-reset").addEventListener("click", () => this.zoom(0));
    search.addEventListener("input", () => this.search());
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && this.found.nodes.length) {
        this.findNext();
        canvas.focus();
      }
    });
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.describe(this.picture.nodeAt(event)));
    canvas.addEventListener("pointerleave", () => this.describe(this.selected));
    canvas.addEventListener("click", (event) => this.zoom(this.picture.nodeAt(event)));
    canvas.addEventListener("focus", () => this.picture.paint());
    canvas.addEventListener("blur", () => this.picture.paint());
  }

  // The zoom stays, as far as the new counter has anything there.
  chooseMeasure() {
    this.measure = this.measures[byId("flame-counter").selectedIndex];
    this.sides = this.measure.sides.map((side) => this.tree.weigh(side));

    const [base, head] = this.sides.map(({ total }) => total);
    const widths = this.isDiff ? byId("flame-widths").value : "base";
    this.tree.setWidths({ base, head }[widths] || base.map((amount, node) => amount + head[node]));
    while (this.zoomed && !this.tree.widths[this.zoomed]) {
      this.zoomed = this.tree.callerOf(this.zoomed);
    }
    this.selected = this.zoomed;
    byId("flame-note").textContent = this.remarks().join(" ");
    this.search();
  }

  remarks() {
    const remarks = this.measure.estimated ? ["These figures are estimated from samples."] : [];

    this.measure.sides.forEach(({ total, divisor }, i) => {
      const rest = total / divisor - this.sides[i].total[0];
      const where = this.isDiff ? ` in ${["base", "head"][i]}` : "";

      if (rest > 0) {
        remarks.push(`Not drawn${where}, for lack of a stack: ${amountText(rest, this.measure)} ` +
          `(${percent((rest * divisor) / total)} of the total).`);
      }
    });
    return this.data.per ? [...remarks, `Amounts are per ${this.data.per}.`] : remarks;
  }

  search() {
    const words = wordsOf(byId("flame-search").value);
    const { widths } = this.tree;

    this.found = this.tree.search(words);

    const { nodes } = this.found;
    const share = nodes.reduce((sum, node) => sum + widths[node], 0) / widths[0];
    const text = `${this.share(share)} in ${plural(nodes.length, "stack")}`;
    const otherwise = words.length ? "No match" : "";
    byId("flame-found").textContent = nodes.length ? text : otherwise;
    this.draw();
  }

  findNext() {
    const { nodes } = this.found;

    if (nodes.length) {
      this.select(nodes[(nodes.indexOf(this.selected) + 1) % nodes.length]);
    }
  }

  zoom(node) {
    if (node >= 0) {
      this.zoomed = node;
      this.select(node);
    }
  }

  // Zooms if the node is out of the picture, or too narrow to see.
  select(node) {
    const depth = this.tree.depths[node];
    const row = this.tree.layOut(this.zoomed, this.picture.room)[depth] || [];

    if (!row.some((box) => box.node === node && box.width >= 2)) {
      this.zoomed = node;
    }
    this.selected = node;
    this.draw();
    this.picture.scrollTo(depth);
  }

  // Along the row; and where the picture has no more, among the callees of the node's caller.
  neighbour(step) {
    const node = this.selected;
    const row = (this.picture.rows[this.tree.depths[node]] || []).map((box) => box.node);
    const siblings = node ? this.tree.calleesOf(this.tree.callerOf(node)) : [];

    return siblings[siblings.indexOf(node) + step] || row[row.indexOf(node) + step] || node;
  }

  press(event) {
    const node = this.selected;
    const action = {
      ArrowUp: () => this.select(this.tree.callerOf(node)),
      ArrowDown: () => this.select(this.tree.calleesOf(node)[0] || node),
      ArrowLeft: () => this.select(this.neighbour(-1)),
      ArrowRight: () => this.select(this.neighbour(1)),
      Enter: () => this.zoom(node),
      Escape: () => this.zoom(0),
      n: () => this.findNext(),
    }[event.key];

    if (action && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      action();
    }
  }

  draw() {
    this.picture.setRows(this.tree.layOut(this.zoomed, this.picture.room));
    this.picture.paint();
    this.describe(this.selected);
    byId("flame-reset").disabled = !this.zoomed;
  }

  // In a diff, the colour is full for what is new or gone, and half for a change by a quarter.
  lookOf(node, colours) {
    const what = this.tree.functionOf(node);
    const found = this.found.functions.has(what);
    let colour = colours[found ? "found" : what.owner];

    if (this.isDiff && !found) {
      const [base, head] = this.sides.map(({ total }) => total[node]);
      const change = Math.abs(head - base) / (Math.max(base, head) || 1);

      colour = mix(colours.same, head > base ? colours.more : colours.less, Math.sqrt(change));
    }
    return {
      label: what.name === "<module>" ? `<module> ${this.places.shorten(what.file)}` : what.name,
      colour,
      faded: this.tree.depths[node] < this.tree.depths[this.zoomed],
      selected: node === this.selected && (node > 0 || this.picture.canvas.matches(":focus")),
    };
  }

  share(share) {
    return (this.measure.estimated ? "~" : "") + percent(share || 0);
  }

  figures(node, part) {
    const amounts = this.sides.map((side) => side[part][node]);
    const [before, after] = amounts.map((amount) => amountText(amount, this.measure));
    const [base, head] = amounts;

    if (!this.isDiff) {
      return `${part} ${before} (${this.share(base / this.sides[0].total[0])})`;
    }
    if (base === head) {
      return `${part} ${before} (unchanged)`;
    }

    const change = (head > base ? "+" : "-") + this.share(Math.abs(head - base) / base);
    return `${part} ${before} \u2192 ${after} (${base ? change : "new"})`;
  }

  describe(pointed) {
    const node = pointed < 0 ? this.selected : pointed;
    const { name, file, line } = this.tree.functionOf(node);
    const figures = (node ? ["total", "self"] : ["total"]).map((part) => this.figures(node, part));

    byId("flame-name").textContent = name;
    byId("flame-place").replaceChildren(file ? this.places.label(file, line) : "");
    byId("flame-figures").textContent = figures.join(" \u00b7 ");
  }
}
