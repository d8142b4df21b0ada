/* The first screen: where the wall time went, and the findings. */
/* global element, Places, Rows */
/* exported WallTime, Findings, stateColour */

const FINDINGS_SHOWN = 5; // at first, so that what follows is near

// `word` is a state's or a reason's.
const stateColour = (word) => `var(--state-${word}, var(--state-other))`;

class Records extends Rows {
  constructor(table, page, className) {
    super(table, page, className);
    this.page = page;
    this.box.replaceChildren();
  }

  // A row's cells by the names of their columns.
  recordOf(row) {
    const { texts, values } = this.cells;

    return Object.fromEntries(this.table.columns.map(({ name, cells }) =>
      [name, { text: texts[cells[row]], value: values[cells[row]] }]));
  }
}

class WallTime extends Records {
  constructor(table, page) {
    super(table, page, "wall");
  }

  limit() {
    return Infinity;
  }

  // Idle time has no share, and is not in the bar.
  fill(shown) {
    const bar = element("div", { className: "parts" });
    const legend = element("ul");

    for (const row of shown) {
      const { time, share, spent } = this.recordOf(row);
      const state = this.page.states.find(({ text }) => text === spent.text);
      const word = share.value === null ? "idle" : (state || { word: "holding_gil" }).word;
      const part = element("span", { title: `${share.text} ${spent.text}` });
      const item = element("li", {}, element("strong", {}, word === "idle" ? "" : share.text), " ",
        spent.text, " ", element("small", {}, time.text));

      [part, item].forEach((one) => one.style.setProperty("--swatch", stateColour(word)));
      part.style.flexGrow = 1000 * share.value;
      bar.append(share.value ? part : "");
      legend.append(item);
    }
    this.box.replaceChildren(bar, legend);
  }
}

class Findings extends Records {
  constructor(table, page) {
    super(table, page, "findings");
    page.findings = this.rows.map((row) => this.findingOf(row));
  }

  limit() {
    return FINDINGS_SHOWN;
  }

  // A leak takes no time, and so comes last.
  visible() {
    const shown = super.visible();

    return this.matching.filter((row) =>
      shown.includes(row) || this.page.findings[row].kind === "memory_growth");
  }

  findingOf(row) {
    const record = this.recordOf(row);
    const { time, share, of, kind, place } = record;
    const [file, line] = Places.split(place.text, place.value);

    this.places.add(file);
    return {
      time: time.text,
      ns: time.value || 0,
      share: share.value === null ? "" : `${share.text} of ${of.text} time`,
      kind: kind.text,
      name: record.function.text,
      file,
      line,
      text: record["evidence and advice"].text,
    };
  }

  itemOf(row) {
    const { findings, profile } = this.page;
    const { time, ns, share, kind, name, file, line, text } = findings[row];
    const isLinked = profile && profile.findings[row].frame;
    const cost = element("div", { className: "cost" }, element("strong", {}, time),
      element("small", {}, share));
    const link = element(isLinked ? "a" : "span", isLinked ? { href: `#finding-${row + 1}` } : {},
      element("strong", {}, name), " ",
      element("span", { title: file }, this.places.spell(file, line)));

    cost.style.setProperty("--fill", ns / findings[0].ns || 0);
    return element("li", {}, cost, element("div", {},
      element("p", { className: "where" }, element("span", { className: "kind" }, kind), link),
      element("p", {}, text)));
  }

  fill(shown) {
    this.box.replaceChildren(element("ol", {}, ...shown.map((row) => this.itemOf(row))));
  }
}
