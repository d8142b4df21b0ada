/* The stacks that were counted, as a tree of frames. Node 0 is the root, and a caller's number is
 * below its callees'. Stacks can be 65,536 frames deep, so nothing here recurses.
 *
 * Weights are one measure's amounts by node: for each side, `self` and `total`, which includes the
 * callees. The root's own amount is what has no stack, so its total is the whole of every share. */
/* exported Profile, addCallees, numbered, runningSums */

function runningSums(steps) {
  let sum = 0;

  return steps.map((step) => (sum += step));
}

function addCallees(callers, self) {
  const total = Float64Array.from(self);

  for (let node = total.length - 1; node > 0; node--) {
    total[callers[node]] += total[node];
  }
  return { self, total };
}

// Gives the item of a key, which is made and numbered if it is new.
function numbered(items, key, fields) {
  if (!items.has(key)) {
    items.set(key, { number: items.size, ...fields });
  }
  return items.get(key);
}

class Profile {
  constructor(data, texts) {
    const frames = this.readFrames(data, texts);
    const root = { fn: { name: "all", file: "", look: "same" }, line: 0 };

    this.hasStacks = data.hasStacks;
    this.per = data.per;
    this.hasDelays = data.measures.some(({ name }) => name === "delays");
    this.frames = [root].concat(data.frames.map((frame) => frames[frame])); // by node
    this.callers = Int32Array.from(this.frames, (_, i) => (i ? i - data.stepsToCaller[i - 1] : 0));
    this.isDiff = data.measures[0].sides.length === 2;
    this.measures = data.measures.filter(({ sides }) => sides.some(({ steps }) => steps.length));
    this.findings = data.findings.map(({ frame, basis, isEvidence }) => ({
      frame: frames[frame],
      basis,
      evidence: data.measures.filter((_, i) => isEvidence[i]),
    }));
    this.findOrder();
  }

  readFrames(data, texts) {
    const functions = new Map();
    const lines = new Map();
    const frames = data.names.map((name, i) => {
      const file = texts[data.files[i]];
      const line = data.lines[i];
      const fn = numbered(functions, `${name} ${data.files[i]} ${data.firstLines[i]}`,
        { name: texts[name], file, line: data.firstLines[i], look: data.looks[i], lines: [] });

      fn.lines.push(line);
      return {
        fn,
        line,
        isTask: Boolean(data.areTasks[i]),
        place: numbered(lines, `${data.files[i]} ${line}`, { file, line }),
      };
    });

    this.functions = Array.from(functions.values());
    this.places = Array.from(lines.values());
    return frames;
  }

  // In `order`, each node is followed by all that are under it, of which it has `sizes` less 1.
  findOrder() {
    const count = this.frames.length;
    const free = new Int32Array(count).fill(1); // where its next callee goes

    this.sizes = addCallees(this.callers, new Float64Array(count).fill(1)).total;
    this.order = new Int32Array(count);
    for (let node = 1; node < count; node++) {
      const at = free[this.callers[node]];

      this.order[at] = node;
      free[this.callers[node]] += this.sizes[node];
      free[node] = at + 1;
    }
  }

  measureNamed(name) {
    return this.measures.find((measure) => measure.name === name);
  }

  // A measure is one that was counted, or the sum of its `parts`.
  weigh(measure) {
    const parts = measure.parts || [measure];

    measure.weights = measure.weights || parts[0].sides.map((_, side) => {
      const self = new Float64Array(this.frames.length);

      for (const { steps, amounts, total, divisor } of parts.map(({ sides }) => sides[side])) {
        runningSums(steps).forEach((node, i) => (self[node] += amounts[i] / divisor));
        self[0] += Math.max(amounts.reduce((rest, amount) => rest - amount, total), 0) / divisor;
      }
      return addCallees(this.callers, self);
    });
    return measure.weights;
  }

  // Adds up one side's nodes by keyOf(node), which may be null. A total counts a recursion once.
  sum({ self, total }, keyOf) {
    const sums = new Map();

    for (let at = 1; at < this.order.length; at++) {
      const node = this.order[at];
      const key = total[node] ? keyOf(node) : null;

      if (!total[node]) {
        at += this.sizes[node] - 1;
      } else if (key !== null) {
        const sum = sums.get(key) || sums.set(key, { self: 0, total: 0, until: 0 }).get(key);

        sum.self += self[node];
        if (at >= sum.until) {
          sum.total += total[node];
          sum.until = at + this.sizes[node];
        }
      }
    }
    return sums;
  }

  // The same for all sides, as a list of {key, self, total}, each of which has an amount a side.
  tally(weights, keyOf) {
    const sides = weights.map((side) => this.sum(side, keyOf));
    const part = (key, name) => sides.map((sums) => (sums.has(key) ? sums.get(key)[name] : 0));

    return Array.from(new Set(sides.flatMap((sums) => Array.from(sums.keys()))),
      (key) => ({ key, self: part(key, "self"), total: part(key, "total") }));
  }

  // The totals of a file's lines, by their numbers.
  byLine([side], file) {
    side.byPlace = side.byPlace || this.sum(side, (node) => this.frames[node].place);
    return new Map(Array.from(side.byPlace).filter(([place]) => place.file === file)
      .map(([place, { total }]) => [place.line, total]));
  }

  measuresIn(file) {
    const nodes = Array.from(this.frames.keys())
      .filter((node) => this.frames[node].fn.file === file);

    return this.measures.filter((measure) => {
      const [{ total }] = this.weigh(measure);

      return nodes.some((node) => total[node]);
    });
  }

  // By node, whether it is at or under a frame that passes the test.
  under(passes) {
    const marks = new Uint8Array(this.frames.length);

    for (let node = 1; node < marks.length; node++) {
      marks[node] = marks[this.callers[node]] || passes(this.frames[node]);
    }
    return marks;
  }

  // Of the functions of that file and name, the last that starts by that line.
  functionAt(file, name, line) {
    return this.functions
      .filter((fn) => fn.name === name && fn.file === file && (!line || fn.line <= line))
      .sort((a, b) => b.line - a.line)[0];
  }

  // The functions of exactly that name, or else all whose name and file hold every word.
  search(words) {
    const isNamed = ({ name }) => `.${name.toLowerCase()}`.endsWith(`.${words.join(" ")}`);
    const holdsAll = ({ name, file }) =>
      words.every((word) => `${name}\n${file}`.toLowerCase().includes(word));
    const named = this.functions.filter(isNamed);

    return new Set(named.length ? named : this.functions.filter(holdsAll));
  }
}
