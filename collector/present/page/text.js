/* Names and numbers. Whatever comes from a result reaches the page as text nodes only. */
/* exported byId, element, commas, plural, wordsOf, letWrap, Places */

const LONG_WORD = 20; // characters; anything longer may be broken anywhere

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);

  made.append(...children);
  return made;
}

const commas = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

const plural = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;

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

  // A link to the line if the page lists it, and else plain text. A line of 0 is unknown.
  label(path, line) {
    const listing = this.listings.get(path);
    const suffix = line ? `:${line}` : "";
    const linked = listing && (!line || listing.lines.has(line));
    const label = element(linked ? "a" : "span", { title: path + suffix });

    if (linked) {
      label.href = `#${listing.section.id}${suffix}`;
    }
    label.classList.toggle("long", !letWrap(label, this.shorten(path) + suffix));
    return label;
  }
}
