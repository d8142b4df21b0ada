/* The flame graph: its zoom, its keys, and what it says of a node. */
/* global byId, element, Tree, FlameCanvas */
/* exported Flame */

const mix = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);

const LOOKS = {
  own: "your code",
  package: "packages",
  library: "standard library",
  native: "native code",
  wait: "waiting",
};

class Flame {
  constructor(explorer) {
    const { frames, functions } = explorer.profile;
    const looks = new Set(functions.map(({ look }) => look));
    const legend = Object.entries(LOOKS).filter(([look]) => looks.has(look));

    this.explorer = explorer;
    this.picture = new FlameCanvas(byId("flame-view"), (...what) => this.lookOf(...what));
    this.zoomed = this.selected = 0;
    this.marked = new Set(); // of functions
    if (frames.some(({ isTask }) => isTask)) {
      legend.push(["task", "suspended task"]);
    }
    byId("flame-legend").append(
      ...legend.map(([className, text]) => element("span", { className }, text)));
    this.listen();
  }

  listen() {
    const { canvas, view } = this.picture;

    byId("flame-reset").addEventListener("click", () => this.zoom(0));
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.describe(this.picture.nodeAt(event)));
    canvas.addEventListener("pointerleave", () => this.describe(this.selected));
    canvas.addEventListener("click", (event) => this.zoom(this.picture.nodeAt(event)));
    canvas.addEventListener("focus", () => this.picture.paint());
    canvas.addEventListener("blur", () => this.picture.paint());
    new ResizeObserver(() => this.draw()).observe(view);
  }

  // The zoom stays, as far as the new tree has anything there.
  rebuild({ isInverted, isFolded, widths }) {
    const { profile, weights } = this.explorer;
    const topDown = Tree.topDown(profile, weights, isFolded);
    const tree = isInverted ? topDown.bottomUp() : topDown;
    const [base, head] = tree.sides;

    tree.setWidths({ base: [base], head: [head] }[widths] || tree.sides);
    this.zoomed =
      this.tree && isInverted === this.isInverted ? tree.follow(this.tree, this.zoomed) : 0;
    this.selected = this.zoomed;
    this.isInverted = isInverted;
    this.tree = tree;
    this.mark(this.marked);
  }

  mark(functions) {
    this.marked = functions;
    this.found = this.tree.nodesOf(functions);
    this.draw();
  }

  // Marks a function, and brings its widest box into view.
  reveal(fn) {
    this.zoomed = this.selected = 0;
    this.mark(new Set([fn]));
    if (this.found.length) {
      this.moveTo(this.found[0]);
    }
  }

  findNext() {
    if (this.found.length) {
      this.select(this.found[(this.found.indexOf(this.selected) + 1) % this.found.length]);
    }
  }

  zoom(node) {
    if (node >= 0) {
      this.zoomed = node;
      this.select(node);
    }
  }

  select(node) {
    this.moveTo(node);
    this.explorer.onSelect(node ? this.tree.frames[node].fn : null);
  }

  // Zooms if the node is out of the picture, or too narrow to see.
  moveTo(node) {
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
    const siblings = node ? this.tree.calleesOf(this.tree.callers[node]) : [];

    return siblings[siblings.indexOf(node) + step] || row[row.indexOf(node) + step] || node;
  }

  press(event) {
    const node = this.selected;
    const action = {
      ArrowUp: () => this.select(this.tree.callers[node]),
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
    const { fn, isTask } = this.tree.frames[node];
    const found = this.marked.has(fn);
    let colour = colours[found ? "found" : fn.look];

    if (this.explorer.profile.isDiff && !found) {
      const [base, head] = this.tree.sides.map(({ total }) => total[node]);
      const change = Math.abs(head - base) / (Math.max(base, head) || 1);

      colour = mix(colours.same, head > base ? colours.more : colours.less, Math.sqrt(change));
    }
    return {
      label: fn.name === "<module>" ? `<module> ${this.explorer.places.shorten(fn.file)}` : fn.name,
      colour,
      isTask,
      faded: this.tree.depths[node] < this.tree.depths[this.zoomed],
      selected: node === this.selected && (node > 0 || this.picture.canvas.matches(":focus")),
    };
  }

  describe(pointed) {
    const node = pointed < 0 ? this.selected : pointed;
    const { name, file, line } = this.tree.frames[node].fn;
    const parts = node && !this.isInverted ? ["total", "self"] : ["total"];
    const figures = (part) =>
      this.explorer.figures(this.tree.sides.map((side) => side[part][node]));

    byId("flame-name").textContent = name;
    byId("flame-place").textContent = file ? this.explorer.places.spell(file, line) : "";
    byId("flame-figures").textContent =
      parts.map((part) => `${part} ${figures(part)}`).join(" \u00b7 ");
  }
}
