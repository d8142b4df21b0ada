/* Names and numbers. Whatever comes from a result reaches the page as text nodes only. */
/* exported byId, element, button, commas, plural, percent, amountText, wordsOf, letWrap, Places */

const LONG_WORD = 20; // characters; anything longer may be broken anywhere

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);

  made.append(...children);
  return made;
}

function button(label, action, className = "") {
  const made = element("button", { type: "button", className }, label);

  made.addEventListener("click", action);
  return made;
}

const commas = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

const plural = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;

const tenths = new Intl.NumberFormat("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

// Only a rate has a fraction.
function amountText(amount, { unit, estimated }) {
  const plain = (x) => (x >= 1000 || Number.isInteger(x) ? commas(x) : Number(x.toPrecision(4)));
  const mark = estimated ? "~" : "";

  if (unit === "bytes" && amount >= 1e6) {
    return `${mark}${tenths.format(amount / 1e6)} MB`;
  }
  if (unit === "nanoseconds" && amount >= 1e9) {
    return `${mark}${(amount / 1e9).toFixed(2)} s`; // as the findings have it
  }
  if (unit === "nanoseconds") {
    const ms = amount / 1e6;

    return `${mark}${ms < 1 ? Number(ms.toPrecision(3)) : tenths.format(ms)} ms`;
  }
  return `${mark}${plain(amount)}${unit === "count" ? "" : ` ${unit}`}`;
}

const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

// Lets a name wrap after its dots and slashes, and a long word after its underscores too.
// Returns whether that is enough.
function letWrap(parent, text) {
  const isLong = (part) => part.split(" ").some((word) => word.length > LONG_WORD);
  const parts = text
    .split(/(?<=[^./][./])(?=[^\d./*]...)/)
    .flatMap((part) => (isLong(part) ? part.split(/(?<=[^_]_)(?=[^_])/) : [part]));

  parent.replaceChildren(...parts.flatMap((part, i) => (i ? [element("wbr"), part] : [part])));
  return !parts.some(isLong);
}

// The files that the page names: their short names, and the links to their source.
class Places {
  constructor() {
    this.endings = new Map(); // how many paths end in each run of folders and a name
    this.paths = new Set();
    this.listings = new Map(); // by path
    this.functionAt = () => undefined; // (file, name, line), where the page has a profile
  }

  // The file and line of a cell, whose value is its line.
  static split(text, value) {
    return value ? [text.slice(0, text.lastIndexOf(":")), value] : [text, 0];
  }

  static endingsOf(path) {
    const parts = path.split("/").slice(-8);

    return parts.map((_, i) => parts.slice(-1 - i).join("/"));
  }

  add(path) {
    if (this.paths.has(path)) {
      return;
    }
    this.paths.add(path);
    for (const ending of Places.endingsOf(path)) {
      this.endings.set(ending, (this.endings.get(ending) || 0) + 1);
    }
  }

  // The shortest ending that no other path has. A name like __init__.py keeps its folder.
  shorten(path) {
    const tells = (ending) => this.endings.get(ending) === 1 && !/^(__\w+__\.py)?$/.test(ending);

    return Places.endingsOf(path).find(tells) || path;
  }

  spell(path, line) {
    return this.shorten(path) + (line ? `:${line}` : "");
  }

  // A link to the line if the page lists it, and else plain text. A line of 0 is unknown.
  label(path, line) {
    const listing = this.listings.get(path);
    const suffix = line ? `:${line}` : "";
    const linked = listing && (!line || listing.code.has(line));
    const label = element(linked ? "a" : "span", { title: path + suffix });

    if (linked) {
      label.href = `#${listing.id}${suffix}`;
    }
    label.classList.toggle("long", !letWrap(label, this.spell(path, line)));
    return label;
  }
}
