/* Starts the page, and handles its links, its history and its shortcuts. */
/* global byId, Places, Sections, Flame */

const TYPING_PAUSE = 100; // milliseconds

const places = new Places();
const sections = new Sections(places);
const flame = byId("stacks") && new Flame(JSON.parse(byId("stacks").textContent), places);
const filterBox = byId("filter");
const narrow = matchMedia("(max-width: 64rem)");
let typing = 0;

// Each entry of the history has its own filter, which Back and Forward bring back.
function setFilter(query) {
  clearTimeout(typing);
  filterBox.value = query;
  sections.filter(query);
  history.replaceState({ query }, "");
}

function restoreFilter() {
  setFilter(history.state ? history.state.query : "");
}

// Opens what "#ID" or "#ID:LINE" names. A line is shown among its neighbours, with no filter.
function goTo(fragment) {
  const [id, line] = fragment.slice(1).split(":");
  const section = sections.withId(id);
  let target = section ? section.details.querySelector("summary") : byId(id);

  if (!target) {
    return;
  }
  if (filterBox.value && (line || !section || section.details.hidden)) {
    setFilter("");
  }
  document.querySelectorAll(".target").forEach((row) => row.classList.remove("target"));
  if (section) {
    section.open();
  }

  const listing = section && line && section.tables.find((table) => table.lines);
  const row = listing && listing.reveal(Number(line));
  if (row) {
    row.classList.add("target");
    row.tabIndex = -1;
    target = row;
  }
  target.scrollIntoView({ block: row ? "center" : "start" });
  (target.querySelector("canvas") || target).focus({ preventScroll: true });
}

function followLink(event) {
  const link = event.target.closest("a[href]");

  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    history.pushState({ query: filterBox.value }, "", link.hash);
    byId("contents").open = !narrow.matches;
    goTo(link.hash);
  }
}

function useShortcut(event) {
  const box = { "/": filterBox, s: byId("flame-search") }[event.key];

  if (event.key === "Escape" && event.target === filterBox) {
    setFilter("");
  } else if (box && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.focus();
    box.select();
  }
}

// A table that is too wide for the window breaks its names anywhere, and failing that, scrolls.
function fit(box) {
  const overflows = () => box.firstElementChild.offsetWidth > box.clientWidth + 1;

  if (overflows()) {
    box.classList.add("tight");
  }
  box.classList.toggle("wide", overflows());
}

// Reads the rows' text between events, a table at a time, so that the first filter need not.
function prepareFilter(tables) {
  const table = tables.pop();

  if (table) {
    table.rows.forEach((row) => table.textOf(row));
    setTimeout(prepareFilter, 0, tables);
  }
}

function watchWidths() {
  const observer = new ResizeObserver((entries) => {
    const boxes = new Set(entries.map(({ target }) => target.closest(".grid, .listing")));

    requestAnimationFrame(() => boxes.forEach(fit));
  });

  for (const box of document.querySelectorAll(".grid, .listing")) {
    observer.observe(box);
    observer.observe(box.firstElementChild);
  }
}

for (const listing of places.listings.values()) {
  sections.withId(listing.section.id).link.firstChild.textContent = places.shorten(listing.path);
}
filterBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    setFilter(filterBox.value);
    scrollTo(0, 0);
  }, TYPING_PAUSE);
});
addEventListener("popstate", () => {
  const typed = !history.state; // into the address bar

  restoreFilter();
  if (typed) {
    goTo(location.hash);
  }
});
narrow.addEventListener("change", () => (byId("contents").open = !narrow.matches));
document.addEventListener("click", followLink);
document.addEventListener("keydown", useShortcut);

byId("contents").open = !narrow.matches;
restoreFilter();
document.body.classList.add("ready");
watchWidths();
setTimeout(prepareFilter, 0, sections.list.flatMap((section) => section.tables));
if (flame) {
  flame.start();
}
if (location.hash && !filterBox.value) {
  goTo(location.hash);
}
