"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function valueOf(cell) {
  return "value" in cell.dataset ? Number(cell.dataset.value) : -Number.MAX_VALUE;
}

// Numbers start from the largest and text from A; a second click turns the order.
function sortBy(header) {
  const isText = header.matches(".text, .code");
  const before = header.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  const compare = isText
    ? (a, b) => collator.compare(a.textContent, b.textContent)
    : (a, b) => valueOf(a) - valueOf(b);
  const body = header.closest("table").tBodies[0];
  const column = header.cellIndex;
  const rows = Array.from(body.rows);

  rows.sort((a, b) => (ascending ? 1 : -1) * compare(a.cells[column], b.cells[column]));
  rows.forEach((row) => body.append(row));
  for (const other of header.parentElement.cells) {
    other.removeAttribute("aria-sort");
  }
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function filterRows(text) {
  const wanted = text.trim().toLowerCase();

  for (const row of document.querySelectorAll("tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => sortBy(header));
}

const filter = document.getElementById("filter");
filter.hidden = false;
filter.addEventListener("input", () => filterRows(filter.value));
