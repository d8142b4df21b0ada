/* The heat map shows counts as shades. This spells out the one that is pointed at, touched, or
 * reached with the arrow keys. */
/* global element */
/* exported startHeatMap */

function startHeatMap(box) {
  const table = box.querySelector("table");
  const readout = element("p", { className: "readout" });
  let chosen = null;

  function choose(cell) {
    if (!cell || !cell.matches("td.heat")) {
      return;
    }
    if (chosen) {
      chosen.classList.remove("chosen");
    }
    chosen = cell;
    cell.classList.add("chosen");

    const first = cell.parentElement.cells[0].textContent;
    const second = table.rows[0].cells[cell.cellIndex].textContent;
    readout.textContent = `${first}, then ${second}: ${cell.textContent}`;
  }

  function step(event) {
    const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

    if (!(event.key in steps) || event.altKey) {
      return;
    }
    event.preventDefault();
    if (chosen && chosen.isConnected) {
      const [down, right] = steps[event.key];
      const row = table.rows[chosen.parentElement.rowIndex + down];

      choose(row && row.cells[chosen.cellIndex + right]);
    } else {
      choose(table.querySelector("td.heat"));
    }
    chosen.scrollIntoView({ block: "nearest" });
  }

  readout.setAttribute("role", "status");
  readout.textContent = "Touch or point at a cell for its count, or use the arrow keys.";
  box.prepend(readout);
  table.tabIndex = 0;
  table.addEventListener("keydown", step);
  table.addEventListener("pointermove", (event) => choose(event.target));
  table.addEventListener("click", (event) => choose(event.target));
}
