/* The call tree. Node 0 is the root, and a caller's number is below its callees'. Stacks can be
 * 65,536 frames deep, so nothing here recurses. */
/* exported Tree */

const NARROWEST = 0.5; // pixels; a narrower node is not drawn, and nor are its callees

const OWNERS = ["library", "package", "own"]; // the colour of each, in the order of enum owner

class Tree {
  constructor({ texts, functions, nodes }) {
    this.functions = Array.from({ length: functions.length / 4 }, (_, i) => {
      const [name, file, line, owner] = functions.slice(4 * i, 4 * i + 4);

      return { name: texts[name], file: texts[file], line, owner: OWNERS[owner] };
    });
    this.size = nodes.length / 2 + 1;
    this.nodes = nodes;
    this.depths = new Int32Array(this.size);
    this.firstCallee = new Int32Array(this.size); // 0 ends these lists
    this.nextCallee = new Int32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const caller = this.callerOf(node);

      this.depths[node] = this.depths[caller] + 1;
      this.nextCallee[node] = this.firstCallee[caller];
      this.firstCallee[caller] = node;
    }
  }

  callerOf(node) {
    return node ? this.nodes[2 * node - 2] : 0;
  }

  functionOf(node) {
    return node ? this.functions[this.nodes[2 * node - 1]] : { name: "all", owner: "same" };
  }

  // What each node counted itself, and with its callees, on one side of a measure.
  weigh({ amounts, divisor }) {
    const self = new Float64Array(this.size);

    for (let i = 0; i < amounts.length; i += 2) {
      self[amounts[i]] += amounts[i + 1];
    }

    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) {
      total[this.callerOf(node)] += total[node];
    }
    return { self: self.map((x) => x / divisor), total: total.map((x) => x / divisor) };
  }

  setWidths(widths) {
    this.widths = widths;
    this.sorted = new Map();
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
      node = this.callerOf(node);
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

  // The functions whose name and file hold every word; and their nodes, from the widest down,
  // but for those under another, so that the widths add up.
  search(words) {
    const holdsAll = ({ name, file }) => {
      const text = `${name}\n${file}`.toLowerCase();

      return words.every((word) => text.includes(word));
    };
    const functions = new Set(words.length ? this.functions.filter(holdsAll) : []);
    const covered = new Uint8Array(this.size);
    const nodes = [];

    for (let node = 1; functions.size && node < this.size; node++) {
      covered[node] = covered[this.callerOf(node)];
      if (!covered[node] && this.widths[node] > 0 && functions.has(this.functionOf(node))) {
        covered[node] = 1;
        nodes.push(node);
      }
    }
    return { functions, nodes: nodes.sort((a, b) => this.widths[b] - this.widths[a]) };
  }
}
