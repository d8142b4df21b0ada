/* Starts the page, and handles its links, its history and its shortcuts. */
/* global byId, element, Places, Cells, Profile, Sections, Explorer */
/* global DecompressionStream */

const TYPING_PAUSE = 100; // milliseconds

const filterBox = byId("filter");
let sections = null;
let explorer = null; // if there is a profile
let typing = 0;

async function readData() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);

  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")))
    .json();
}

function setFilter(query) {
  clearTimeout(typing);
  filterBox.value = query;
  sections.filter(query);
}

// Each entry of the history has what was on show, which Back and Forward bring back. The file may
// have been written again since, with other tables.
const version = () => byId("data").textContent.slice(-16);

function remember() {
  history.replaceState({
    version: version(),
    query: filterBox.value,
    folds: sections.folds,
    explorer: explorer && explorer.state,
  }, "");
}

function restore() {
  const { state } = history;

  if (!state || state.version !== version()) {
    setFilter("");
    goTo(location.hash);
    return;
  }
  setFilter(state.query);
  sections.folds = state.folds;
  if (explorer) {
    explorer.state = state.explorer;
  }
}

function focusOn(target) {
  if (target.tabIndex < 0) {
    target.tabIndex = -1;
  }
  target.focus({ preventScroll: true });
}

function goToProfile(id, line) {
  const [kind, number] = id.split("-");

  if (filterBox.value) {
    setFilter("");
  }

  const target = {
    explorer: () => document.querySelector("#explorer:not(.flat) #flame canvas") || byId("panel"),
    finding: () => explorer.showFinding(number - 1),
    function: () => explorer.showFunction(number, Number(line)),
  }[kind]();
  if (target) {
    const isStacked = byId("panel").offsetTop > byId("flame").offsetTop;

    byId(isStacked && number ? "panel" : "explorer").scrollIntoView();
    target.scrollIntoView({ block: "nearest" });
    focusOn(target);
  }
}

// A line is shown among its neighbours, with no filter.
function goToSection(section, line) {
  if (filterBox.value && (line || section.details.hidden)) {
    setFilter("");
  }
  document.querySelectorAll(".chapter .target").forEach((row) => row.classList.remove("target"));
  section.open();

  const row = line && section.chapter === "Source" && section.tables[0].reveal(Number(line));
  if (row) {
    row.classList.add("target");
  }
  (row || section.summary).scrollIntoView({ block: row ? "center" : "start" });
  focusOn(row || section.summary);
}

// Opens what "#ID" or "#ID:LINE" names.
function goTo(fragment) {
  const [id, line] = fragment.slice(1).split(":");

  if (sections.withId(id)) {
    goToSection(sections.withId(id), line);
  } else if (explorer && /^(explorer|(finding|function)-\d+)$/.test(id)) {
    goToProfile(id, line);
  }
}

function followLink(event) {
  const link = event.target.closest("a[href]");

  if (!event.target.closest("#contents > summary")) {
    byId("contents").open = false;
  }
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    remember();
    history.pushState(null, "", link.hash);
    goTo(link.hash);
  }
  remember();
}

function useShortcut(event) {
  const box = { "/": filterBox, s: byId("flame-search") }[event.key];

  if (event.key === "Escape" && event.target === filterBox) {
    setFilter("");
    remember();
  } else if (event.key === "Escape") {
    byId("contents").open = false;
  } else if (box && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.focus();
    box.select();
  }
}

// A table that is too wide for the window breaks its names anywhere, and failing that, scrolls.
// All are measured before any is changed, so that the browser lays out twice and no more.
function fit(boxes) {
  const overflows = (box) => box.firstElementChild.offsetWidth > box.clientWidth + 1;

  boxes.filter(overflows).forEach((box) => box.classList.add("tight"));
  boxes.map(overflows).forEach((isWide, i) => boxes[i].classList.toggle("wide", isWide));
}

function watchWidths() {
  const observer = new ResizeObserver((entries) => {
    const boxes = new Set(entries.map(({ target }) => target.closest(".grid, .listing")));

    requestAnimationFrame(() => fit(Array.from(boxes)));
  });

  for (const box of document.querySelectorAll(".chapter :is(.grid, .listing)")) {
    observer.observe(box);
    observer.observe(box.firstElementChild);
  }
}

function listen() {
  filterBox.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      setFilter(filterBox.value);
      remember();
      scrollTo(0, 0);
    }, TYPING_PAUSE);
  });
  addEventListener("popstate", restore);
  document.addEventListener("click", followLink);
  document.addEventListener("keydown", useShortcut);
  // A click on a summary is seen before the section opens.
  document.addEventListener("click",
    (event) => event.target.closest("summary") && setTimeout(remember));
}

function start(data) {
  const profile = data.profile && new Profile(data.profile, data.texts);
  const page = {
    cells: new Cells(data),
    places: new Places(),
    profile,
    findings: [],
    states: data.stateWords.map((word, i) => ({ word, text: data.stateTexts[i] })),
    counting: data.counting,
    changedFiles: data.changedFiles.map((cell) => data.texts[cell]),
  };

  if (profile) {
    profile.functions.forEach(({ file }) => page.places.add(file));
    page.places.functionAt = (...place) => profile.functionAt(...place);
  }
  sections = new Sections(data, page);
  explorer = profile && new Explorer(data.profile, page);
  listen();
  restore();
  document.body.classList.add("ready");
  watchWidths();
}

readData().then(start).catch((error) => {
  byId("matches").after(
    element("p", { className: "notice failed" }, `The page has failed: ${error}`));
  throw error;
});
