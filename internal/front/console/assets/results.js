// What minions returned: a state run as its states and their diffs, and anything else as text.
import { button, fill, h, pill } from "./dom.js";
import { count, isMap, number, outline } from "./format.js";

const longest = 20_000;

// bounded holds back the rest of a long text until it is asked for.
function bounded(text, draw = (part) => part) {
  const block = h("pre", null, draw(text.slice(0, longest)));
  if (text.length > longest) block.append("\n", button(`Show all ${count(text.length, "character")}`, () => fill(block, text)));
  return block;
}

const diffClass = (line) => (/^(@@|\+\+\+|---)/.test(line) ? "dim" : { "+": "added", "-": "removed" }[line[0]] ?? "same");
const diff = (text) => bounded(text.trimEnd(), (part) => part.split("\n").map((line) => h(`span.line.${diffClass(line)}`, null, line + "\n")));

function changesOf(changes) {
  if (typeof changes.diff !== "string") return bounded(outline(changes));
  const { diff: text, ...rest } = changes;
  return [diff(text), Object.keys(rest).length > 0 && bounded(outline(rest))];
}

const isStateRun = (value) => isMap(value) && Object.keys(value).length > 0 &&
  Object.entries(value).every(([key, state]) => key.includes("_|-") && isMap(state) && "result" in state);

const hasChanges = (state) => Boolean(state.changes) && Object.keys(state.changes).length > 0;

function verdict(state) {
  if (state.result === null) return ["warn", "would change"];
  if (!state.result) return ["bad", "failed"];
  return hasChanges(state) ? ["info", "changed"] : ["neutral", "unchanged"];
}

function drawState([key, state]) {
  const parts = key.split("_|-");
  const name = parts.slice(2, -1).join("_|-");
  return h("div.state", null,
    h("div.title", null, pill(...verdict(state)), h("strong", null, parts[1]), h("span.code.dim", null, `${parts[0]}.${parts.at(-1)}`, name !== parts[1] && ` ${name}`)),
    state.comment && h("p", null, outline(state.comment)), hasChanges(state) && changesOf(state.changes));
}

// folded draws its content only when it is opened.
export function folded(summary, draw) {
  const body = h("div");
  return h("details", { ontoggle: () => fill(body, draw()) }, h("summary", null, summary), body);
}

export function result(value) {
  if (!isStateRun(value)) return bounded(outline(value));
  const states = Object.entries(value).sort(([, a], [, b]) => Number(a.__run_num__) - Number(b.__run_num__));
  const quiet = ([, state]) => verdict(state)[1] === "unchanged";
  const unchanged = states.filter(quiet);
  return [
    states.filter((state) => !quiet(state)).map(drawState),
    unchanged.length > 0 && folded(`${number(unchanged.length)} of ${count(states.length, "state")} needed no change`, () => unchanged.map(drawState)),
  ];
}
