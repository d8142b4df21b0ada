/* Draws rows of boxes. The canvas is only as tall as its window, and stays put while a spacer
 * behind it scrolls, since no canvas could hold the deepest stacks. */
/* exported FlameCanvas, penFor */

const ROW_HEIGHT = 20;
const LEAST_ROWS = 4;
const COLOURS = ["own", "package", "library", "native", "wait", "same", "more", "less", "found"];

// Clears a canvas and gives it a size. The pen's read() gives the value of a CSS variable.
function penFor(canvas, width, height) {
  const style = getComputedStyle(canvas);
  const pen = canvas.getContext("2d");

  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.read = (name) => style.getPropertyValue(`--${name}`).trim();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${pen.read("mono")}`;
  pen.textBaseline = "middle";
  pen.strokeStyle = style.color;
  return pen;
}

class FlameCanvas {
  // lookOf(node, colours) gives a box's label and colour, and `faded`, `selected` and `isTask`.
  constructor(view, lookOf) {
    this.view = view;
    this.canvas = view.querySelector("canvas");
    this.lookOf = lookOf;
    this.rows = [];
    view.addEventListener("scroll", () => this.paint());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  get room() {
    return this.view.clientWidth;
  }

  setRows(rows) {
    this.rows = rows;
    this.canvas.parentElement.style.height = `${Math.max(rows.length, LEAST_ROWS) * ROW_HEIGHT}px`;
  }

  nodeAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const row = this.rows[Math.floor((clientY - top + this.view.scrollTop) / ROW_HEIGHT)] || [];
    const box = row.find(({ x, width }) => clientX - left >= x && clientX - left < x + width);

    return box ? box.node : -1;
  }

  // Scrolls no more than it takes to show a row, with some of those below it.
  scrollTo(depth) {
    const top = depth * ROW_HEIGHT;
    const least = top + 4 * ROW_HEIGHT - this.view.clientHeight;

    this.view.scrollTop = Math.min(Math.max(this.view.scrollTop, least), top - ROW_HEIGHT);
  }

  paint() {
    const { scrollTop, clientWidth, clientHeight } = this.view;
    const pen = penFor(this.canvas, clientWidth, clientHeight);
    const colours = Object.fromEntries(COLOURS.map((c) => [c, pen.read(c).split(" ").map(Number)]));
    const first = Math.floor(scrollTop / ROW_HEIGHT);

    pen.lineWidth = 2;
    this.letterWidth = pen.measureText("m").width;
    this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1).forEach((row, i) => {
      const y = (first + i) * ROW_HEIGHT - scrollTop;

      row.forEach((box) => this.paintBox(pen, box, y, this.lookOf(box.node, colours)));
    });
  }

  paintBox(pen, box, y, { label, colour, faded, selected, isTask }) {
    const x = box.width > 3 ? Math.round(box.x) : box.x;
    const width = box.width > 3 ? Math.round(box.x + box.width) - x - 1 : box.width;
    const letters = Math.floor((width - 8) / this.letterWidth);
    const radius = isTask ? ROW_HEIGHT / 2 : 2;

    pen.fillStyle = `rgb(${colour.map(Math.round).join(" ")} / ${faded ? 0.45 : 1})`;
    pen.beginPath();
    pen.roundRect(x, y, width, ROW_HEIGHT - 1, radius);
    pen.fill();
    if (selected) {
      pen.beginPath();
      pen.roundRect(x + 1, y + 1, Math.max(width - 2, 0), ROW_HEIGHT - 3, radius);
      pen.stroke();
    }
    if (letters >= 3) {
      const text = label.length > letters ? `${label.slice(0, letters - 1)}\u2026` : label;

      pen.fillStyle = pen.strokeStyle;
      pen.fillText(text, x + 5, y + ROW_HEIGHT / 2, width - 8);
    }
  }
}
