/* The boxes of the flame graph: a profile's nodes, where the lines of a function are one. Nodes are
 * numbered as a profile's are. */
/* global addCallees */
/* exported Tree */

const NARROWEST = 0.5; // pixels; a narrower node is not drawn, and nor are its callees
const CALLERS_SHOWN = 64; // bottom-up, where stacks share few nodes

const isLibrary = ({ fn }) => ["library", "package", "native"].includes(fn.look);

class Tree {
  constructor(profile, sideCount) {
    this.profile = profile;
    this.frames = [profile.frames[0]];
    this.callers = [0];
    this.depths = [0];
    this.firstCallee = [0]; // 0 ends these lists
    this.nextCallee = [0];
    this.known = new Map();
    this.selves = Array.from({ length: sideCount }, () => [0]);
  }

  // Folded, a library's frame stands for all those of libraries that it leads to.
  static topDown(profile, weights, isFolded) {
    const tree = new Tree(profile, weights.length);
    const nodes = new Int32Array(profile.frames.length);
    const [base, head = base] = weights;

    profile.frames.forEach((frame, from) => {
      const caller = nodes[profile.callers[from]];

      if (base.total[from] || head.total[from]) {
        const joins = !from || (isFolded && isLibrary(frame) && isLibrary(tree.frames[caller]));

        nodes[from] = joins ? caller : tree.nodeFor(caller, frame);
        tree.take(nodes[from], weights, from);
      }
    });
    return tree.finish();
  }

  bottomUp() {
    const tree = new Tree(this.profile, this.sides.length);

    for (let from = 0; from < this.frames.length; from++) {
      if (this.sides.some(({ self }) => self[from])) {
        let node = 0;

        for (let up = from; up && tree.depths[node] < CALLERS_SHOWN; up = this.callers[up]) {
          node = tree.nodeFor(node, this.frames[up]);
        }
        tree.take(node, this.sides, from);
      }
    }
    return tree.finish();
  }

  nodeFor(caller, frame) {
    const key = 2 * (caller * this.profile.functions.length + frame.fn.number) + frame.isTask;
    let node = this.known.get(key);

    if (!node) {
      node = this.frames.push(frame) - 1;
      this.known.set(key, node);
      this.callers.push(caller);
      this.depths.push(this.depths[caller] + 1);
      this.nextCallee.push(this.firstCallee[caller]);
      this.firstCallee.push(0);
      this.firstCallee[caller] = node;
      this.selves.forEach((self) => self.push(0));
    }
    return node;
  }

  take(node, weights, from) {
    weights.forEach(({ self }, side) => (this.selves[side][node] += self[from]));
  }

  finish() {
    this.sides = this.selves.map((self) => addCallees(this.callers, self));
    this.known.clear();
    return this;
  }

  // `shown` is the sides that a box is as wide as. What has no stack takes no room.
  setWidths(shown) {
    const add = (name, node) => shown.reduce((sum, side) => sum + side[name][node], 0);

    this.widths = this.frames.map((_, node) => add("total", node) - (node ? 0 : add("self", 0)));
    this.sorted = new Map();
  }

  // The node that has as much as it can of the path to another tree's node.
  follow(other, last) {
    const path = [];
    let node = 0;

    for (let up = last; up; up = other.callers[up]) {
      path.push(other.frames[up].fn);
    }
    for (const fn of path.reverse()) {
      node = this.calleesOf(node).find((callee) => this.frames[callee].fn === fn) || node;
    }
    return node;
  }

  // Those that have a width, from the widest down.
  calleesOf(node) {
    if (!this.sorted.has(node)) {
      const callees = [];

      for (let next = this.firstCallee[node]; next; next = this.nextCallee[next]) {
        if (this.widths[next] > 0) {
          callees.push(next);
        }
      }
      this.sorted.set(node, callees.sort((a, b) => this.widths[b] - this.widths[a] || a - b));
    }
    return this.sorted.get(node);
  }

  // The boxes of each depth, from left to right, when `zoomed` and its callers fill `room`.
  layOut(zoomed, room) {
    const scale = room / this.widths[zoomed];
    const rows = new Array(this.depths[zoomed] + 1);

    for (let node = zoomed, depth = rows.length - 1; depth >= 0; depth--) {
      rows[depth] = [{ node, x: 0, width: room }];
      node = this.callers[node];
    }
    for (let row = rows[rows.length - 1]; ; rows.push(row)) {
      row = row.flatMap((box) => this.boxesUnder(box, scale));
      if (!row.length) {
        return rows;
      }
    }
  }

  boxesUnder({ node: caller, x }, scale) {
    const boxes = [];

    for (const node of this.calleesOf(caller)) {
      const width = this.widths[node] * scale;

      if (width < NARROWEST) {
        break;
      }
      boxes.push({ node, x, width });
      x += width;
    }
    return boxes;
  }

  // The nodes of a set of functions, from the widest down, but for those under another.
  nodesOf(functions) {
    const covered = new Uint8Array(this.frames.length);
    const nodes = [];

    for (let node = 1; functions.size && node < covered.length; node++) {
      covered[node] = covered[this.callers[node]];
      if (!covered[node] && this.widths[node] > 0 && functions.has(this.frames[node].fn)) {
        covered[node] = 1;
        nodes.push(node);
      }
    }
    return nodes.sort((a, b) => this.widths[b] - this.widths[a]);
  }
}
