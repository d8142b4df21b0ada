/* Tables and listings. They keep their rows out of the document, and put back only those to be
 * seen, so that the browser never lays out thousands at a key press. */
/* global element, commas, plural, letWrap */
/* exported Grid, Listing */

const collator = new Intl.Collator("en", { numeric: true });

const numberIn = (cell) => ("value" in cell.dataset ? Number(cell.dataset.value) : -Infinity);

function placeOf(cell) {
  const line = Number(cell.dataset.value || 0);
  const text = cell.textContent;

  return [line ? text.slice(0, text.lastIndexOf(":")) : text, line];
}

// What a filter looks through: each cell on a line of its own, and numbers without commas too.
function searchText(cells) {
  const spellings = (cell) => {
    const text = cell.textContent;

    return "value" in cell.dataset && text.includes(",") ? [text, text.replace(/,/g, "")] : text;
  };

  return Array.from(cells).flatMap(spellings).join("\n").toLowerCase();
}

class Rows {
  constructor(box, places) {
    this.box = box;
    this.places = places;
    this.section = box.closest("details");
    this.headers = Array.from(box.querySelectorAll("th"));
    this.body = box.querySelector("tbody");
    this.rows = Array.from(this.body.querySelectorAll("tr:not(.gap)"), (tr) => ({ tr }));
    this.body.replaceChildren();
    this.more = element("button", { type: "button", className: "more-rows", hidden: true });
    this.more.addEventListener("click", () => {
      this.expanded = !this.expanded;
      this.draw();
      if (!this.expanded) {
        this.more.scrollIntoView({ block: "nearest" });
      }
    });
    box.after(this.more);
    this.context = ""; // text that counts as a part of every row
    this.words = [];
    this.matching = this.rows;
    this.expanded = false;
    this.stale = true;
  }

  textOf(row) {
    row.text = row.text || searchText(row.tr.cells);
    return row.text;
  }

  // Keeps the rows that hold every word.
  filter(words) {
    const wanted = words.filter((word) => !this.context.includes(word));

    this.words = words;
    this.matching = this.rows.filter((row) => wanted.every((w) => this.textOf(row).includes(w)));
    this.expanded = false;
    this.stale = true;
    this.body.replaceChildren();
  }

  visible() {
    const whole = this.expanded || this.matching.length <= this.limit() * 1.25;

    return whole ? this.matching : this.matching.slice(0, this.limit());
  }

  draw() {
    const shown = this.visible();
    const count = this.matching.length;
    const fragment = document.createDocumentFragment();

    this.fill(fragment, shown);
    this.body.replaceChildren(fragment);
    this.more.hidden = !this.expanded && shown.length === count;
    this.more.textContent = this.expanded ? "Show fewer" : `Show all ${commas(count)}`;
    this.stale = false;
  }
}

class Grid extends Rows {
  constructor(box, places) {
    super(box, places);
    this.isMap = box.matches(".map");
    for (const { cellIndex } of this.headers.filter((header) => header.matches(".path"))) {
      this.rows.forEach(({ tr }) => places.add(placeOf(tr.cells[cellIndex])[0]));
    }
    for (const header of this.isMap ? [] : this.headers) {
      const button = element("button", { type: "button" });

      button.classList.toggle("long", !letWrap(button, header.textContent));
      button.addEventListener("click", () => this.sortBy(header));
      header.replaceChildren(button);
    }

    // What no row accounts for is never out of sight.
    const last = this.rows[this.rows.length - 1];
    this.rest = /^\((unattributed|elsewhere)\)$/m.test(this.textOf(last)) ? last : null;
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

  // Shortens and links a row's names, once its text has been noted as it was.
  prepare(row) {
    this.textOf(row);
    row.names = Array.from(row.tr.cells, (cell) => cell.textContent);
    for (const cell of row.tr.querySelectorAll(".text")) {
      cell.classList.toggle("short", this.isMap || letWrap(cell, cell.textContent));
    }
    for (const cell of row.tr.querySelectorAll(".path")) {
      cell.replaceChildren(this.places.label(...placeOf(cell)));
      cell.classList.add("short");
    }
  }

  fill(fragment, shown) {
    for (const row of shown) {
      if (!row.names) {
        this.prepare(row);
      }
      fragment.append(row.tr);
    }
  }

  // Numbers start from the largest and text from A; a second click turns the order.
  sortBy(header) {
    const column = header.cellIndex;
    const isText = header.matches(".text, .path, .verdict");
    const before = header.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : isText;
    const name = (row) => (row.names ? row.names[column] : row.tr.cells[column].textContent);
    const number = (row) => numberIn(row.tr.cells[column]);
    const compare = (a, b) =>
      isText ? collator.compare(name(a), name(b)) : Math.sign(number(a) - number(b)) || 0;
    const expanded = this.expanded;

    this.rows.sort((a, b) => (ascending ? compare(a, b) : compare(b, a)));
    this.headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.filter(this.words);
    this.expanded = expanded;
    this.draw();
  }
}

const COLUMNS_BESIDE_SOURCE = 4;
const DEEPEST_WRAP = 20; // a wrapped line keeps its indent, up to this many columns

class Listing extends Rows {
  constructor(box, places) {
    super(box, places);

    const heading = this.section.querySelector("h3");
    const column = this.headers.findIndex((header) => header.matches(".line"));

    this.path = heading.textContent;
    this.context = this.path.toLowerCase();
    this.rows.forEach((row) => (row.line = numberIn(row.tr.cells[column])));
    this.lines = new Map(this.rows.map((row) => [row.line, row]));
    this.counters = this.headers.slice(0, column);
    this.chosen = this.counters.slice(0, COLUMNS_BESIDE_SOURCE);
    places.add(this.path);
    places.listings.set(this.path, this);

    const name = this.path.slice(this.path.lastIndexOf("/") + 1);
    const folder = this.path.slice(0, -name.length);
    heading.replaceChildren(element("span", { className: "folder" }, folder), name);
    if (this.counters.length > this.chosen.length) {
      this.chips = this.counters.map((header) => this.chipFor(header));
      box.before(element("div", { className: "chips" }, ...this.chips));
    }
    for (const header of this.counters) {
      header.classList.toggle("long", !letWrap(header, header.textContent));
    }
  }

  // Choosing one counter too many drops the one that was chosen first.
  chipFor(header) {
    const chip = element("button", { type: "button" }, header.textContent);

    chip.addEventListener("click", () => {
      const others = this.chosen.filter((other) => other !== header);

      this.chosen = this.chosen.includes(header)
        ? others
        : [...others, header].slice(-COLUMNS_BESIDE_SOURCE);
      this.draw();
    });
    return chip;
  }

  limit() {
    return this.words.length ? 40 : 160;
  }

  gap(count) {
    const cell = () =>
      element("td", { colSpan: this.chosen.length + 2 }, `${plural(count, "line")} left out`);

    return count > 0 ? [element("tr", { className: "gap" }, cell())] : [];
  }

  fill(fragment, shown) {
    let last = 0;

    this.counters.forEach((header, i) => {
      header.hidden = !this.chosen.includes(header);
      shown.forEach((row) => (row.tr.cells[i].hidden = header.hidden));
      if (this.chips) {
        this.chips[i].setAttribute("aria-pressed", !header.hidden);
      }
    });
    for (const row of shown) {
      const code = row.tr.cells[this.counters.length + 1];

      code.style.setProperty("--indent", Math.min(code.textContent.search(/\S|$/), DEEPEST_WRAP));
      fragment.append(...this.gap(row.line - last - 1), row.tr);
      last = row.line;
    }
    fragment.append(...this.gap(this.box.dataset.lines - last));
  }

  // Returns the line's row, which is then in the document. Nothing may be filtered out.
  reveal(line) {
    const row = this.lines.get(line);

    if (row && !this.visible().includes(row)) {
      this.expanded = true;
    }
    this.draw();
    return row && row.tr;
  }
}
