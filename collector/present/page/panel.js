/* Beside the graph: a list of functions, or one function with its source, callers and callees. */
/* global byId, element, button, commas, plural, amountText, numbered, drawLines, figureColumn */
/* exported Panel */

const FUNCTIONS_LISTED = 15;
const CALLS_LISTED = 5;
const MOST_LISTED = 1000;
const NEAR = 2; // lines of context

const addUp = (amounts) => amounts.reduce((sum, amount) => sum + amount, 0);

function summaryOf({ kind, share, text }) {
  return element("p", { className: "finding" }, element("strong", {}, `${kind} ${share}`), " ",
    text, kind === "library" ? " The share is the whole library's, not this line's." : "");
}

class Panel {
  constructor(explorer) {
    this.explorer = explorer;
    this.profile = explorer.profile;
    this.places = explorer.places;
    this.box = byId("panel");
  }

  tally(keyOf) {
    const { frames, callers } = this.profile;

    return this.profile.tally(this.explorer.weights,
      (node) => keyOf(frames[node], frames[callers[node]]));
  }

  caption(title, place, figures, ...actions) {
    return element("div", { className: "caption" }, element("div", {},
      element("p", {}, element("strong", { id: "panel-name" }, title), " ", place),
      element("p", { id: "panel-figures" }, figures)), ...actions);
  }

  rowOf({ fn, line }, amounts) {
    const share = addUp(amounts) / addUp(this.explorer.totals);
    const [figure, amount] = this.explorer.briefFigures(amounts);
    const bar = element("td", { className: "bar" }, figure);
    const href = `#function-${fn.number}${line ? `:${line}` : ""}`;
    const place = fn.file ? this.places.spell(fn.file, line || fn.line) : "";

    bar.style.setProperty("--fill", share);
    return element("tr", {}, bar, element("td", { className: "number" }, amount),
      element("td", { className: "text" }, element("a", { href }, fn.name), " ",
        element("small", { title: fn.file }, place)));
  }

  // The items' keys are {fn, line}.
  list(id, title, items, part, limit) {
    const body = element("tbody");
    const sorted = items.filter((item) => addUp(item[part]) > 0)
      .sort((a, b) => addUp(b[part]) - addUp(a[part])).slice(0, MOST_LISTED);
    const fill = (shown) =>
      body.replaceChildren(...shown.map((one) => this.rowOf(one.key, one[part])));
    const more = button(`Show ${commas(sorted.length - limit)} more`, () => {
      fill(sorted);
      body.rows[limit].querySelector("a").focus();
      more.remove();
    }, "more-rows");

    fill(sorted.slice(0, limit));
    return element("div", { id, className: "calls", hidden: !sorted.length },
      element("h4", {}, title), element("table", {}, body), sorted.length > limit ? more : "");
  }

  byFunction(functionOf) {
    return this.tally(functionOf).map((item) => ({ ...item, key: { fn: item.key } }));
  }

  // A wait is a part of the function that waits.
  showBusiest() {
    const isOwn = ({ look, name }) => look === "own" && name !== "<module>";
    const all = this.byFunction(({ fn }, caller) => (fn.look === "wait" ? caller.fn : fn));
    const own = this.profile.hasStacks ? all.filter(({ key }) => isOwn(key.fn)) : [];
    const limit = own.length ? FUNCTIONS_LISTED >> 1 : FUNCTIONS_LISTED;

    this.box.replaceChildren(
      this.caption("Functions", "", "Choose one for its source, callers and callees"),
      this.list("own", "Yours, with their callees", own, "total", limit),
      this.list("busiest", "Busiest by themselves", all, "self", limit));
  }

  // Each function has its own share. Together, those that call each other count once.
  showMatches(functions) {
    const matches = this.byFunction(({ fn }) => (functions.has(fn) ? fn : null));
    const [together] = this.tally(({ fn }) => functions.has(fn) || null);
    const title = matches.length ? plural(matches.length, "function") : "No match";
    const figures = matches.length > 1 ? `together ${this.explorer.figures(together.total)}` : "";

    this.box.replaceChildren(this.caption(title, "", figures),
      this.list("matching", "With their callees", matches, "total", FUNCTIONS_LISTED));
  }

  // Returns the row of the line, or else the function's name.
  showFunction(fn, line, finding) {
    const { explorer } = this;
    const zeros = explorer.weights.map(() => 0);
    const [{ total, self } = { total: zeros, self: zeros }] =
      this.tally((at) => at.fn === fn || null);
    const sites = new Map(); // a task's frame and a thread's are one
    const siteOf = (frame) => numbered(sites, `${frame.fn.number} ${frame.line}`, frame);
    const callers = this.tally((at, caller) =>
      (at.fn === fn && caller.place ? siteOf(caller) : null));
    const callees = this.byFunction((at, caller) => (caller.fn === fn ? at.fn : null));
    const figures = `total ${explorer.figures(total)} \u00b7 self ${explorer.figures(self)}`;
    const [source, row] = this.sourceOf(fn, line, finding);

    this.box.replaceChildren(
      this.caption(fn.name, fn.file ? this.places.label(fn.file, fn.line) : "", figures,
        button("\u00d7", () => explorer.close(), "close")),
      ...source,
      explorer.hasPeak() ? button("Show when it ran most", () => explorer.showPeak(), "peak") : "",
      this.list("callers", "Called from", callers, "total", CALLS_LISTED),
      this.list("callees", "Calls", callees, "total", CALLS_LISTED));
    this.box.querySelector(".close").setAttribute("aria-label", "Back to all functions");
    this.box.scrollTop = 0;
    if (row) {
      const listing = row.closest(".listing");

      listing.scrollTop = row.offsetTop - listing.clientHeight / 3;
    }
    return row || byId("panel-name");
  }

  columnsFor(fn, finding) {
    const { explorer, profile } = this;
    const { measure, weights, totals } = explorer;
    const amounts = profile.byLine(weights, fn.file);
    const others = finding && !explorer.isNarrowed ? finding.evidence : [];
    const column = (one, byLine) =>
      figureColumn(one.label || one.name, byLine, (amount) => amountText(amount, one));

    return [
      figureColumn("share", amounts, (amount) => explorer.share(amount / totals[0])),
      column(measure, amounts),
      ...others.filter((one) => one !== measure && one.name !== "time").slice(0, 1)
        .map((one) => column(one, profile.byLine(profile.weigh(one), fn.file))),
    ];
  }

  // Without the source, the lines still have their figures.
  sourceOf(fn, line, finding) {
    const listing = this.places.listings.get(fn.file);
    const code = listing ? listing.code : new Map();
    const ran = fn.lines.filter((one) => one > 0);
    const last = ran.reduce((a, b) => Math.max(a, b), 0);
    const belongs = (one) => fn.name === "<module>"
      ? ran.some((other) => Math.abs(other - one) <= NEAR)
      : one >= fn.line && one <= last;
    const lines = Array.from(new Set([...ran, ...Array.from(code.keys()).filter(belongs)]))
      .sort((a, b) => a - b);
    const grid = element("table");
    const about = finding ? summaryOf(finding) : "";

    if (this.profile.isDiff || !lines.length) {
      return [[about]];
    }

    const columns = this.columnsFor(fn, finding);
    const row = drawLines(grid, { columns, lines, code, first: lines[0], last }).get(line);
    const why = this.explorer.changedFiles.includes(fn.file)
      ? "The source is left out, as this file may not be the one that ran."
      : "The page has no source for this file.";
    if (row) {
      row.classList.add("target");
    }
    const box = element("div", { className: "listing" }, grid);
    return [[about, box, listing ? "" : element("p", { className: "note" }, why)], row];
  }
}
