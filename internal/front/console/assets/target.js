// The target box: who a target selects, as one types, and why.
import { call, latest, paced } from "./api.js";
import { codeInput, empty, field, fill, h, note, problem } from "./dom.js";
import { number, some } from "./format.js";
import { choices, leadsTo, list } from "./list.js";
import { presence, roster } from "./roster.js";

const examples = {
  compound: "web* and G@os:Debian", glob: "web*", list: "web1,db1", pcre: "web[0-9]+", grain: "os:Debian", grain_pcre: "os:(Debian|Ubuntu)",
  pillar: "role:db", pillar_pcre: "role:(db|cache)", ipcidr: "10.0.0.0/8", nodegroup: "frontend",
};

const views = {
  match: ["Match", "No minion matches."],
  unknown: ["Unknown", "The master can tell for every minion."],
  others: ["Others", "There are no others."],
};

export const minionCell = (id) => h("span.name", null, presence(id), h("span", null, id));

// targetBox returns its inputs and its results, which a page places, and a function that gives the target.
export function targetBox(parameters, signal, changed) {
  const expression = codeInput({ name: "tgt", value: parameters.tgt, required: true, oninput: edited });
  const type = h("select", { name: "type", onchange: edited }, Object.keys(examples).map((name) => h("option", { selected: name === parameters.type }, name)));
  const view = choices("Minions", Object.keys(views), draw);
  const filter = h("input", { type: "search", name: "filter", placeholder: "Find a minion", "aria-label": "Find a minion", oninput: draw });
  const minions = list({ label: "Minions; Enter explains one", cells: minionCell, open: explain });
  const [remarks, explanation] = [h("div.remarks", { "aria-live": "polite" }), h("div.explanation", { "aria-live": "polite" })];
  const [nextPreview, nextExplanation] = [latest(signal), latest(signal)];
  const target = () => ({ tgt: expression.value.trim(), tgt_type: type.value });
  const previewSoon = paced(preview, 60);
  let selection = null;
  let explained = null;
  leadsTo(filter, minions);

  function others() {
    const taken = new Set([...selection.match, ...selection.unknown]);
    return roster.sorted.map((minion) => minion.id).filter((id) => !taken.has(id));
  }

  function draw() {
    const ids = selection && { ...selection, others: others() };
    for (const [name, [label]] of Object.entries(views)) view.label(name, label, h(name === "unknown" && ids?.unknown.length ? "b.warn" : "b", null, ids ? number(ids[name].length) : "–"));
    const nothing = !ids ? "Type a target to see who it selects." : filter.value ? "No minion fits." : views[view.value][1];
    minions.show(ids?.[view.value].filter((id) => id.includes(filter.value)) ?? [], nothing);
  }

  async function preview() {
    const signal = nextPreview();
    expression.placeholder = examples[type.value];
    try {
      selection = target().tgt ? await call("brine/preview", { body: target(), signal }) : null;
      fill(remarks, remarksOn(selection));
    } catch (error) {
      if (signal.aborted) return;
      selection = null;
      fill(remarks, problem(error));
    }
    draw();
    explain(explained);
  }

  async function explain(id) {
    const signal = nextExplanation();
    explained = id;
    if (!selection || id === null) return fill(explanation, selection && empty("Choose a minion to see why."));
    try {
      const reply = await call("brine/explain", { body: { ...target(), id }, signal });
      fill(explanation, h("h3", null, id), h("pre", { tabindex: 0 }, reply.text));
    } catch (error) {
      if (!signal.aborted) fill(explanation, problem(error));
    }
  }

  function edited() {
    changed();
    previewSoon();
  }

  roster.watch(signal, draw);
  preview();
  return {
    target,
    preview,
    inputs: h("div.pair", null, field("Target", expression), field("Type", type)),
    results: h("section.card.selection", { "aria-label": "Who the target selects" }, h("div.toolbar", null, view.element, filter), remarks, minions.element, explanation),
  };
}

// remarksOn returns what the master has to say about a selection.
export function remarksOn(selection) {
  if (!selection) return null;
  const remarks = [...selection.notices, selection.no_such.length > 0 && `no such minion: ${some(selection.no_such, 10)}`];
  return remarks.filter(Boolean).map((text) => note(text.length > 300 ? text.slice(0, 300) + "…" : text));
}
