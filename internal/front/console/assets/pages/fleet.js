import { h, heading, remember, route } from "../dom.js";
import { date, number } from "../format.js";
import { choices, leadsTo, list } from "../list.js";
import { presence, roster } from "../roster.js";

const views = {
  all: ["All", () => true],
  connected: ["Connected", (minion) => minion.connected],
  absent: ["Not connected", (minion) => !minion.connected],
  unknown: ["No facts", (minion) => !minion.facts && !minion.via],
};

export function lastSeen(minion) {
  if (minion.connected) return roster.trouble ? "Unknown" : "Connected";
  return minion.last_seen ? date(minion.last_seen * 1000) : minion.via ? "Not connected" : "Never";
}

function cells(minion) {
  const system = minion.via ? `Below ${minion.via}` : minion.facts ? minion.os : "No facts";
  return [
    h("span.name", null, presence(minion.id), h("span", null, minion.id)), h(minion.facts ? "span" : "span.dim", null, system),
    h("span.wide.code", null, minion.address), h("span.wide", null, minion.version), h("span.wide.dim", null, lastSeen(minion)),
  ];
}

export function fleetPage(parameters, signal) {
  const search = h("input", { type: "search", value: parameters.q, placeholder: "Search by id, system, address or version", "aria-label": "Search", oninput: refine });
  const view = choices("Show", Object.keys(views), refine, parameters.show);
  const minions = list({ label: "Minions", cells, key: (minion) => minion.id, open: (minion) => (location.hash = route("minion", { id: minion.id })) });
  leadsTo(search, minions);

  function refine() {
    remember("fleet", { q: search.value, show: view.value });
    draw();
  }

  function draw() {
    const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = roster.sorted.filter((m) => wanted.every((word) => (m.text ??= [m.id, m.os, m.address, m.version, m.via].join("\n").toLowerCase()).includes(word)));
    for (const [name, [label, fits]] of Object.entries(views)) view.label(name, label, h("b", null, roster.loaded ? number(found.filter(fits).length) : "–"));
    const nothing = roster.sorted.length ? "No minion fits." : "There are no accepted minions that you have rights on.";
    minions.show(found.filter(views[view.value][1]), roster.loaded ? nothing : "Loading…");
  }
  roster.watch(signal, draw);

  return [
    heading("Fleet"), h("div.toolbar", null, search, view.element),
    h("div.card.table.grow", null,
      h("div.row.head", { "aria-hidden": "true" }, h("span", null, "Minion"), h("span", null, "System"), ["Address", "Version", "Last seen"].map((name) => h("span.wide", null, name))),
      minions.element),
  ];
}
