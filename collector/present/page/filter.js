/* The sections of the page, and the filter over them. */
/* global byId, element, commas, plural, wordsOf, Grid, Listing, startHeatMap */
/* exported Sections */

// A filter opens sections until they show this many rows. Further ones wait, folded.
const ROWS_OPENED = 150;

class Section {
  constructor(details, places) {
    this.details = details;
    this.tables = Array.from(details.querySelectorAll(".grid, .map, .listing"), (box) =>
      box.matches(".listing") ? new Listing(box, places) : new Grid(box, places)
    );
    details.querySelectorAll(".map").forEach(startHeatMap);
    this.link = document.querySelector(`nav [href="#${details.id}"]`);
    this.counts = [element("small"), element("small")];
    details.querySelector("summary").append(this.counts[0]);
    this.link.append(this.counts[1]);
    this.wasOpen = details.open; // before the filter
    details.addEventListener("toggle", () => this.draw());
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
      table.box.hidden = !table.matching.length;
      count += table.matching.length;
    }
    this.details.hidden = this.link.hidden = words.length > 0 && !count;

    const aside = this.details.matches(".zero") ? "all zero" : "";
    this.counts[0].textContent = words.length ? plural(count, "row") : aside;
    this.counts[1].textContent = words.length ? commas(count) : "";
    return count;
  }
}

class Sections {
  constructor(places) {
    const all = document.querySelectorAll("main details");

    this.list = Array.from(all, (details) => new Section(details, places));
    this.words = [];
  }

  withId(id) {
    return this.list.find((section) => section.details.id === id);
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
      section.tables.forEach((table) => (opened += table.body.rows.length));
      rows += count;
    }
    this.words = words;
    for (const group of document.querySelectorAll(".chapter, nav div")) {
      group.hidden = !group.querySelector("details:not([hidden]), nav a:not([hidden])");
    }
    document.body.classList.toggle("filtering", words.length > 0);
    byId("matches").textContent = words.length ? this.describe(rows, query.trim()) : "";
  }

  describe(rows, query) {
    const tables = this.list.filter((section) => !section.details.hidden).length;
    const found = rows ? `${plural(rows, "row")} in ${plural(tables, "table")}` : "No row";

    return `${found} ${rows > 1 ? "match" : "matches"} \u201c${query}\u201d.`;
  }
}
