import { call, latest } from "../api.js";
import { empty, facts, fill, h, heading, problem, route } from "../dom.js";
import { date, outline } from "../format.js";
import { presence, roster } from "../roster.js";
import { lastSeen } from "./fleet.js";

// A list of words, such as the processor's flags, takes one paragraph.
const isWord = (item) => typeof item !== "object" && /^[^\s,]+$/.test(item);
const compact = (value) => (Array.isArray(value) && value.every(isWord) ? `[${value.join(", ")}]` : outline(value));

export function minionPage({ id = "" }, signal) {
  const search = h("input", { type: "search", placeholder: "Search the grains", "aria-label": "Search the grains", oninput: drawGrains });
  const [state, summary, body] = [h("span"), h("div"), h("div.card", null, empty("Loading…"))];
  const next = latest(signal);
  let known;
  let shownFor = null;

  function drawGrains() {
    if (!known) return;
    if (!known.grains) {
      const why = known.via ? `Its facts are kept by its own master, below the syndic ${known.via}.` : "The master has no facts for it, so a target that reads grains or pillar neither selects it nor rules it out.";
      return fill(body, empty(why));
    }
    const wanted = search.value.toLowerCase();
    const rows = Object.keys(known.grains).sort().map((name) => [name, compact(known.grains[name])]).filter((row) => row.join(":").toLowerCase().includes(wanted));
    fill(body, rows.length ? h("dl.grains", null, rows.map(([name, text]) => h("div", null, h("dt", null, name), h("dd.code", null, text)))) : empty("No grain fits."));
  }

  async function load() {
    try {
      known = await call("brine/minion?" + new URLSearchParams({ id }), { signal: next() });
      fill(summary, facts([["Last seen", lastSeen(known)], ["Address", known.address], ["Version", known.version], ["Below", known.via], ["Grains", known.imported_ms && `From Salt's cache, ${date(known.imported_ms)}`], ["Key", known.fingerprint && h("span.code", null, known.fingerprint)]]));
      drawGrains();
    } catch (error) {
      fill(body, problem(error));
    }
  }

  roster.watch(signal, () => {
    fill(state, presence(id));
    const minion = roster.minions.get(id);
    if (minion !== shownFor) load();
    shownFor = minion;
  });
  return [
    heading([state, id], h("a.button", { href: route("jobs", { minion: id }) }, "Its jobs"), h("a.button", { href: route("run", { tgt: id, type: "list" }) }, "Run a job")),
    summary, h("div.toolbar", null, search), body,
  ];
}
