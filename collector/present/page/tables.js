/* Tables. A row is only a number until it is to be seen, so a table can have thousands. */
/* global element, button, commas, letWrap, Places, startHeatMap */
/* exported Cells, Rows, Grid */

const collator = new Intl.Collator("en", { numeric: true });

const TEXT_TYPES = ["text", "path", "prose", "verdict"];

// Each distinct cell of the page has a number.
class Cells {
  constructor({ texts, values }) {
    this.texts = texts;
    this.values = values; // null for a name
    this.arePlaces = new Uint8Array(texts.length); // as far as the tables have been read
    this.found = new Map();
  }

  // By cell, whether it holds the word. A number holds it with its commas or without.
  holding(word) {
    const searched = (text, i) =>
      this.values[i] !== null && text.includes(",") ? `${text}\n${text.replace(/,/g, "")}` : text;

    this.searched = this.searched || this.texts.map((text, i) => searched(text.toLowerCase(), i));
    if (!this.found.has(word)) {
      if (this.found.size > 32) {
        this.found.clear();
      }
      this.found.set(word, Uint8Array.from(this.searched, (text) => text.includes(word)));
    }
    return this.found.get(word);
  }
}

// A subclass has limit(), and fill(rows), which draws those rows.
class Rows {
  constructor(table, { cells, places }, className) {
    this.table = table;
    this.cells = cells;
    this.places = places;
    this.rows = table.columns[0].cells.map((_, row) => row);
    this.grid = element("table");
    this.box = element("div", { className }, this.grid);
    this.more = button("", () => this.toggle(), "more-rows");
    this.parts = [this.box, this.more];
    this.words = [];
    this.matching = this.rows;
    this.expanded = false;
    this.stale = true;
  }

  toggle() {
    this.expanded = !this.expanded;
    this.draw();
    if (!this.expanded) {
      this.more.scrollIntoView({ block: "nearest" });
    }
  }

  // Keeps the rows that hold every word. The title counts as a part of each.
  filter(words) {
    const { title, columns } = this.table;
    const wanted = words.filter((word) => !title.toLowerCase().includes(word));

    this.words = words;
    this.matching = wanted
      .map((word) => this.cells.holding(word))
      .reduce((rows, holds) => rows.filter((row) => columns.some(({ cells }) => holds[cells[row]])),
        this.rows);
    this.box.hidden = !this.matching.length;
    this.stale = true;
    this.grid.replaceChildren();
  }

  visible() {
    const whole = this.expanded || this.matching.length <= this.limit() * 1.25;

    return whole ? this.matching : this.matching.slice(0, this.limit());
  }

  draw() {
    const shown = this.visible();
    const count = this.matching.length;

    this.fill(shown);
    this.more.hidden = !this.expanded && shown.length === count;
    this.more.textContent = this.expanded ? "Show fewer" : `Show all ${commas(count)}`;
    this.stale = false;
  }
}

class Grid extends Rows {
  constructor(table, page) {
    const isMap = table.columns.some(({ type }) => type === "heat");

    super(table, page, isMap ? "map" : "grid");
    this.isMap = isMap;
    for (const { cells } of table.columns.filter(({ type }) => type === "path")) {
      cells.forEach((cell) => this.addPlace(cell));
    }
    if (isMap) {
      startHeatMap(this.box);
    }

    // What no row accounts for is never out of sight.
    const last = this.rows.length - 1;
    const isRest = ({ cells }) =>
      /^\((unattributed|elsewhere)\)$/.test(this.cells.texts[cells[last]]);
    this.rest = table.columns.some(isRest) ? last : -1;
  }

  placeOf(cell) {
    return Places.split(this.cells.texts[cell], this.cells.values[cell]);
  }

  addPlace(cell) {
    if (!this.cells.arePlaces[cell]) {
      this.cells.arePlaces[cell] = true;
      this.places.add(this.placeOf(cell)[0]);
    }
  }

  limit() {
    return this.isMap ? Infinity : 12;
  }

  visible() {
    const shown = super.visible();

    return this.matching.includes(this.rest) && !shown.includes(this.rest)
      ? [...shown, this.rest]
      : shown;
  }

  // Shaded columns share a scale.
  prepare() {
    const { columns } = this.table;
    const larger = (most, cell) => Math.max(most, Math.abs(this.cells.values[cell]));
    const largest = ({ cells }) => cells.reduce(larger, 0);
    const hottest = Math.max(0, ...columns.filter(({ type }) => type === "heat").map(largest));

    for (const column of columns) {
      column.most = column.type === "bar" ? largest(column) : hottest;
      column.header = this.headerOf(column);
    }
    this.head = element("thead", {}, element("tr", {}, ...columns.map(({ header }) => header)));
    this.placeColumn = columns.find(({ name }) => name === "place");
  }

  headerOf(column) {
    const label = this.isMap
      ? element("span", {}, column.name)
      : button("", () => this.sortBy(column));

    if (!this.isMap) {
      label.classList.toggle("long", !letWrap(label, column.name));
    }
    return element("th", { className: column.type, scope: "col" }, label);
  }

  fill(shown) {
    const body = element("tbody");

    if (!this.head) {
      this.prepare();
    }
    for (const row of shown) {
      body.append(element("tr", {}, ...this.table.columns.map((one) => this.cellOf(one, row))));
    }
    if (this.grid.tHead) {
      this.grid.tBodies[0].replaceWith(body); // and a header keeps the focus
    } else {
      this.grid.append(this.head, body);
    }
  }

  cellOf(column, row) {
    const { type, cells, most } = column;
    const text = this.cells.texts[cells[row]];
    const value = this.cells.values[cells[row]];
    const cell = element("td", { className: type }, text);

    if (type === "path") {
      cell.replaceChildren(this.places.label(...this.placeOf(cells[row])));
      cell.classList.add("short");
    } else if (type === "text") {
      this.putName(cell, column, row);
    } else if (type === "verdict" && text) {
      cell.classList.add(text);
    } else if (value !== null) {
      // Counts span many decades, so a shade goes by a root.
      const fill = { bar: Math.abs(value) / most, rate: value, heat: (value / most) ** 0.25 }[type];

      cell.classList.toggle("estimate", text.includes("~"));
      cell.classList.toggle("zero", value === 0);
      cell.style.setProperty("--fill", (fill || 0).toFixed(3));
    }
    return cell;
  }

  // A function's name leads to its callers.
  putName(cell, { name, cells }, row) {
    const text = this.cells.texts[cells[row]];
    const [file, line] = this.placeColumn ? this.placeOf(this.placeColumn.cells[row]) : [];
    const known = name === "function" && this.places.functionAt(file, text, line);
    const label = known ? element("a", { href: `#function-${known.number}` }) : cell;

    cell.classList.toggle("short", this.isMap || letWrap(label, text));
    if (known) {
      cell.replaceChildren(label);
    }
  }

  // Numbers start from the largest and text, as it is shown, from A. A second click turns that.
  sortBy({ type, cells, header }) {
    const { texts, values } = this.cells;
    const isText = TEXT_TYPES.includes(type);
    const before = header.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : isText;
    const name = (cell) =>
      (type === "path" ? this.places.spell(...this.placeOf(cell)) : texts[cell]);
    const number = (cell) => (values[cell] === null ? -Infinity : values[cell]);
    const keys = cells.map(isText ? name : number);
    const compare = isText ? collator.compare : (a, b) => Math.sign(a - b) || 0;
    const inOrder = (a, b) => (ascending ? 1 : -1) * compare(keys[a], keys[b]);

    new Set([this.rows, this.matching]).forEach((rows) => rows.sort(inOrder));
    this.table.columns.forEach((other) => other.header.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.draw();
  }
}
