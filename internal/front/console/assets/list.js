// A list of any length, of which only the rows in view exist.
import { empty, fill, h } from "./dom.js";

const rowHeight = 34; // as .row has it
const spare = 6;
let made = 0;

// list returns {element, show}. The arrow keys move in it, and Enter or a click calls open with the item.
export function list({ label, cells, open, key = (item) => item }) {
  const name = `list${made++}`;
  const rows = h("div.rows", { role: "presentation" });
  const element = h("div.list", { role: "listbox", tabindex: 0, "aria-label": label, onscroll: draw, onkeydown: press }, rows);
  let items = [];
  let nothing = "";
  let current = 0;

  function row(item, index) {
    const shown = h("div.row", {
      id: `${name}-${index}`, role: "option", "aria-selected": String(index === current), "aria-posinset": index + 1, "aria-setsize": items.length,
    }, cells(item));
    shown.style.top = `${index * rowHeight}px`;
    return shown;
  }

  function draw() {
    rows.style.height = items.length ? `${items.length * rowHeight}px` : "";
    const first = Math.max(0, Math.floor(element.scrollTop / rowHeight) - spare);
    const shown = items.slice(first, first + Math.ceil(element.clientHeight / rowHeight) + 2 * spare);
    fill(rows, shown.map((item, i) => row(item, first + i)), !items.length && nothing && empty(nothing));
    element.setAttribute("aria-activedescendant", items.length ? `${name}-${current}` : "");
  }

  function press(event) {
    const page = Math.floor(element.clientHeight / rowHeight);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity, Enter: 0 }[event.key];
    if (step === undefined || !items.length) return;
    event.preventDefault();
    current = Math.max(0, Math.min(items.length - 1, current + step));
    const top = current * rowHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + rowHeight - element.clientHeight));
    draw();
    if (event.key === "Enter") open?.(items[current]);
  }

  // The row is taken at the press, since rows may be redrawn, or move, before the release.
  let pressed;
  rows.addEventListener("pointerdown", (event) => (pressed = items[event.target.closest(".row")?.ariaPosInSet - 1]));
  rows.addEventListener("pointerup", (event) => {
    if (pressed === undefined || event.button !== 0 || !getSelection().isCollapsed) return;
    current = Math.max(0, items.findIndex((item) => key(item) === key(pressed)));
    draw();
    open?.(pressed);
  });
  rows.addEventListener("pointerleave", () => (pressed = undefined));
  new ResizeObserver(draw).observe(element);

  // show replaces the items, and says ifNone if there are none. The cursor stays with its item.
  function show(next, ifNone = "") {
    const kept = current > 0 && key(items[current]);
    [items, nothing] = [next, ifNone];
    current = kept ? Math.max(0, items.findIndex((item) => key(item) === kept)) : 0;
    draw();
  }
  return { element, show };
}

// choices returns {element, value, label}: buttons of which one is pressed.
export function choices(name, values, changed, first) {
  const buttons = new Map(values.map((value) => [value, h("button", { type: "button", name: value, onclick: () => choose(value, changed) })]));
  const group = { element: h("div.choices", { role: "group", "aria-label": name }, [...buttons.values()]), label: (value, ...text) => fill(buttons.get(value), text) };
  function choose(chosen, then) {
    group.value = chosen;
    buttons.forEach((button, value) => (button.ariaPressed = value === chosen));
    then?.();
  }
  choose(values.includes(first) ? first : values[0]);
  return group;
}

// leadsTo lets the down arrow go from a search box to its list.
export function leadsTo(input, { element }) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    element.focus();
  });
}
