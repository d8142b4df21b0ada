/* Lines of source beside their figures. */
/* global element, button, plural, letWrap, amountText, Rows */
/* exported drawLines, figureColumn, Listing */

const COUNTERS_BESIDE_SOURCE = 4;
const DEEPEST_WRAP = 20; // a wrapped line keeps its indent, up to this many columns

// `amounts` is by line.
function figureColumn(title, amounts, spell) {
  const most = Array.from(amounts.values()).reduce((a, b) => Math.max(a, b), 0);
  const header = element("th", { className: "bar", scope: "col" });

  header.classList.toggle("long", !letWrap(header, title));
  return {
    header,
    cellAt(line) {
      const amount = amounts.get(line);
      const cell = element("td", { className: "bar" }, amount ? spell(amount) : "");

      cell.style.setProperty("--fill", amount ? amount / most : 0);
      return cell;
    },
  };
}

// Draws `lines`, and marks the gaps after line `first` and up to `last`. Returns the rows by line.
function drawLines(grid, { columns, lines, code, first, last }) {
  const header = (className, text) => element("th", { className, scope: "col" }, text);
  const body = element("tbody");
  const rows = new Map();
  let previous = first - 1;

  function markGap(count) {
    if (count > 0) {
      const cell = element("td", { colSpan: columns.length + 2 },
        `${plural(count, "line")} left out`);

      body.append(element("tr", { className: "gap" }, cell));
    }
  }

  for (const line of lines) {
    const text = code.get(line) || "";
    const source = element("td", { className: "code" }, text);

    source.style.setProperty("--indent", Math.min(text.search(/\S|$/), DEEPEST_WRAP));
    rows.set(line, element("tr", {}, ...columns.map((column) => column.cellAt(line)),
      element("td", { className: "line" }, line), source));
    markGap(line - previous - 1);
    body.append(rows.get(line));
    previous = line;
  }
  markGap(last - previous);
  grid.replaceChildren(element("thead", {}, element("tr", {}, ...columns.map((one) => one.header),
    header("line", "line"), header("code", "source"))), body);
  return rows;
}

// One file.
class Listing extends Rows {
  constructor(table, page, id) {
    super(table, page, "listing");

    const [lines, texts] = table.columns.map(({ cells }) => cells);

    this.id = id;
    this.profile = page.profile;
    this.lines = lines.map((cell) => this.cells.values[cell]);
    this.code = new Map(this.lines.map((line, row) => [line, this.cells.texts[texts[row]]]));
    this.chips = element("div", { className: "chips" });
    this.parts.unshift(this.chips);
    this.places.add(table.title);
    this.places.listings.set(table.title, this);
  }

  prepare() {
    this.measures = this.profile ? this.profile.measuresIn(this.table.title) : [];
    this.chosen = this.measures.slice(0, COUNTERS_BESIDE_SOURCE);
    if (this.measures.length > this.chosen.length) {
      this.chips.append(...this.measures.map((one) => button(one.name, () => this.choose(one))));
    }
  }

  // Choosing one counter too many drops the one that was chosen first.
  choose(measure) {
    const others = this.chosen.filter((other) => other !== measure);

    this.chosen = this.chosen.includes(measure)
      ? others
      : [...others, measure].slice(-COUNTERS_BESIDE_SOURCE);
    this.draw();
  }

  limit() {
    return this.words.length ? 40 : 80;
  }

  fill(shown) {
    if (!this.measures) {
      this.prepare();
    }
    Array.from(this.chips.children).forEach((chip, i) =>
      chip.setAttribute("aria-pressed", this.chosen.includes(this.measures[i]))
    );

    const columns = this.measures.filter((one) => this.chosen.includes(one)).map((measure) => {
      const amounts = this.profile.byLine(this.profile.weigh(measure), this.table.title);

      return figureColumn(measure.name, amounts, (amount) => amountText(amount, measure));
    });
    const lines = shown.map((row) => this.lines[row]);
    this.drawn = drawLines(this.grid,
      { columns, lines, code: this.code, first: 1, last: this.table.lineCount });
  }

  // Returns the line's row, which is then in the document. Nothing may be filtered out.
  reveal(line) {
    this.expanded = this.expanded || this.lines.indexOf(line) >= this.visible().length;
    this.draw();
    return this.drawn.get(line);
  }
}
