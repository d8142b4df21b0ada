/* The chapters of the page, their sections, and the filter over them. */
/* global byId, element, commas, plural, wordsOf, Grid, Listing, WallTime, Findings */
/* exported Sections */

// A filter opens sections until they show this many rows. Further ones wait, folded.
const ROWS_OPENED = 150;
const FILES_NAMED = 5;

const BEFORE_THE_PROFILE = ["Gate", "Wall time", "Findings", "Latency"];

// One table, and those that continue it.
class Section {
  constructor(tables, page, id) {
    const { title, chapter, folded } = tables[0];
    const Kind = { "Wall time": WallTime, Findings, Source: Listing }[chapter] || Grid;
    const hasRows = ({ columns }) => columns.length && columns[0].cells.length;
    const isZero = ({ columns }) =>
      columns.every(({ cells }) => cells.every((cell) => !page.cells.values[cell]));
    const notes = tables.flatMap((table) => table.notes).map((note) => page.cells.texts[note]);
    const folder = Kind === Listing ? title.slice(0, title.lastIndexOf("/") + 1) : "";
    const heading = element("h3", {}, element("span", { className: "folder" }, folder),
      title.slice(folder.length));

    this.title = title;
    this.chapter = chapter;
    this.rowsLeftOut = tables[0].rowsLeftOut;
    this.tables = tables.filter(hasRows).map((table) => new Kind(table, page, id));
    this.isZero = Kind === Grid && this.tables.length > 0 && tables.every(isZero);
    this.counts = [element("small"), element("small")];
    this.link = element("a", { href: `#${id}` }, element("span", {}, title), this.counts[1]);
    this.summary = element("summary", {}, heading, this.counts[0]);
    this.details = element("details", { id, open: !folded && !this.isZero }, this.summary,
      ...this.tables.flatMap((table) => table.parts),
      ...notes.map((note) => element("p", { className: "note" }, note)));
    this.details.addEventListener("toggle", () => this.draw());
    if (Kind === WallTime || Kind === Findings) {
      this.details.className = "overview";
      this.summary.tabIndex = -1;
    }
    this.wasOpen = this.details.open; // before the filter
  }

  draw() {
    if (this.details.open) {
      this.tables.filter((table) => table.stale).forEach((table) => table.draw());
    }
  }

  open() {
    this.details.open = true;
    this.draw();
  }

  // Returns how many rows match.
  filter(words) {
    let count = 0;

    for (const table of this.tables) {
      table.filter(words);
      table.expanded = false;
      count += table.matching.length;
    }
    this.details.hidden = this.link.hidden = words.length > 0 && !count;

    const aside = this.isZero ? "all zero" : "";
    this.counts[0].textContent = words.length ? plural(count, "row") : aside;
    this.counts[1].textContent = words.length ? commas(count) : "";
    return count;
  }
}

function sourceNote(page, changed) {
  const names = changed.slice(0, FILES_NAMED).map((path) => page.places.shorten(path)).join(", ");
  const more = changed.length > FILES_NAMED ? ` and ${changed.length - FILES_NAMED} more` : "";
  const hasCallees = page.profile && page.profile.hasStacks;

  return `A line's figures ${hasCallees ? "include" : "leave out"} the functions that it calls.` +
    (changed.length ? ` Left out, as they may not be the files that ran: ${names}${more}.` : "");
}

class Sections {
  constructor(data, page) {
    const groups = [];

    for (const table of data.tables) {
      if (table.continues) {
        groups[groups.length - 1].push(table);
      } else {
        groups.push([table]);
      }
    }
    this.list = groups.map((tables, i) => new Section(tables, page, `table-${i + 1}`));
    this.list.sort((a, b) => data.chapters.indexOf(a.chapter) - data.chapters.indexOf(b.chapter));
    this.words = [];
    for (const [path, listing] of page.places.listings) {
      this.withId(listing.id).link.firstChild.textContent = page.places.shorten(path);
    }
    data.chapters.forEach((name) => this.addChapter(name, page));
  }

  addChapter(name, page) {
    const sections = this.list.filter((section) => section.chapter === name);
    const isEarly = BEFORE_THE_PROFILE.includes(name);
    const chapter = element("section", { className: "chapter" }, element("h2", {}, name));
    const nav = document.querySelector("nav");
    const note = {
      Breakdowns: "The counts above again, divided further.",
      Source: sourceNote(page, page.changedFiles),
    }[name];

    if (!isEarly && page.profile && !nav.querySelector("[href='#explorer']")) {
      nav.append(element("div", { className: "unfiltered" }, element("h2", {}, "Profile"),
        element("a", { href: "#explorer" }, element("span", {}, "Functions and their callers"))));
    }
    if (!sections.length && !(name === "Source" && page.changedFiles.length)) {
      return;
    }
    if (note) {
      chapter.append(element("p", { className: "note" }, note));
    }
    chapter.append(...sections.map((section) => section.details));
    byId("explorer").parentElement.insertBefore(chapter, isEarly ? byId("explorer") : null);
    if (sections.length) {
      nav.append(element("div", {}, element("h2", {}, name), ...sections.map(({ link }) => link)));
    }
  }

  withId(id) {
    return this.list.find((section) => section.details.id === id);
  }

  // By section: 0 if it is folded, 1 if it is open, and 2 if it shows all of its rows.
  get folds() {
    return this.list.map(({ details, tables }) =>
      details.open ? 1 + tables.some((table) => table.expanded) : 0);
  }

  set folds(folds) {
    this.list.forEach((section, i) => {
      for (const table of section.tables) {
        table.stale = table.stale || table.expanded !== (folds[i] === 2);
        table.expanded = folds[i] === 2;
      }
      section.details.open = folds[i] > 0;
      section.draw();
    });
  }

  filter(query) {
    const words = wordsOf(query);
    let opened = 0;
    let rows = 0;

    for (const section of this.list) {
      const count = section.filter(words);

      if (!this.words.length) {
        section.wasOpen = section.details.open;
      }
      section.details.open = words.length ? count > 0 && opened < ROWS_OPENED : section.wasOpen;
      section.draw();
      opened += section.details.querySelectorAll("tbody tr").length;
      rows += count;
    }
    this.words = words;
    for (const group of document.querySelectorAll(".chapter, nav div")) {
      group.hidden = words.length > 0 &&
        !group.querySelector("details:not([hidden]), nav a:not([hidden])");
    }
    document.body.classList.toggle("filtering", words.length > 0);
    byId("matches").textContent = words.length ? this.describe(rows, query.trim()) : "";
  }

  describe(rows, query) {
    const tables = this.list.filter((section) => !section.details.hidden).length;
    const found = rows ? `${plural(rows, "row")} in ${plural(tables, "table")}` : "No row";
    const leftOut = this.list.reduce((sum, section) => sum + section.rowsLeftOut, 0);

    return `${found} ${rows > 1 ? "match" : "matches"} \u201c${query}\u201d.` +
      (leftOut ? ` The page lacks ${plural(leftOut, "row")}; a larger --top adds them.` : "");
  }
}
