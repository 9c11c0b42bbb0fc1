import { call, events, latest, paced, persist } from "../api.js";
import { button, confirm, empty, fill, h, heading, note, problem } from "../dom.js";
import { count, number } from "../format.js";
import { choices } from "../list.js";

const states = {
  pending: ["Pending", "No key is waiting."],
  rejected: ["Rejected", "No key has been rejected."],
  denied: ["Denied", "No second key has claimed an id."],
};
const most = 100;

export function keysPage(_, signal) {
  const search = h("input", { type: "search", placeholder: "Search by id or fingerprint", "aria-label": "Search", oninput: draw });
  const view = choices("State", Object.keys(states), draw);
  const [trouble, said, body, master] = [h("div"), h("div", { role: "status" }), h("div.card", null, empty("Loading…")), h("p.dim")];
  const next = latest(signal);
  let keys = null;

  async function change(key, verb) {
    const advice = verb === "Accept" ? "It will be sent jobs, files and its pillar. Compare this with what salt-call --local key.finger prints on that machine." : "It will be refused until its key is deleted.";
    if (!(await confirm(`${verb} ${key.id}?`, [h("p", null, advice), h("pre", null, key.fingerprint)], verb, verb === "Accept" ? "primary" : "danger"))) return;
    document.querySelector("h1").focus(); // The row that has the focus is about to go.
    try {
      await call(`brine/keys/${verb.toLowerCase()}`, { body: { id: key.id, fingerprint: key.fingerprint }, signal });
      fill(said, h("p.note.good", null, `${verb}ed ${key.id}.`));
    } catch (error) {
      fill(said, problem(error));
    }
    load();
  }

  function row(key) {
    const action = (verb, kind) => Object.assign(button(verb, () => change(key, verb), kind), { ariaLabel: `${verb} ${key.id}` });
    return h("div.key", null, h("div", null, h("strong", null, key.id), h("div.code.dim", null, key.fingerprint)),
      key.state === "pending" && h("span.actions", null, action("Reject"), action("Accept", "primary")));
  }

  function draw() {
    const found = (keys ?? []).filter((key) => `${key.id} ${key.fingerprint}`.includes(search.value.trim()));
    const having = (state) => found.filter((key) => key.state === state);
    for (const [state, [label]] of Object.entries(states)) view.label(state, label, h("b", null, keys ? number(having(state).length) : "–"));
    if (!keys) return;
    const shown = having(view.value);
    fill(body, shown.slice(0, most).map(row), !shown.length && empty(search.value ? "No key fits." : states[view.value][1]),
      shown.length > most && note(`Search to find the other ${count(shown.length - most, "key")}.`));
  }

  async function load() {
    try {
      const reply = await call("brine/keys", { signal: next() });
      fill(trouble);
      if (JSON.stringify(reply.keys) === JSON.stringify(keys)) return;
      keys = reply.keys;
      fill(master, "The master's own fingerprint is ", h("span.code", null, reply.master));
      draw();
    } catch (error) {
      fill(trouble, problem(error));
      body.hidden = Boolean(error.forbidden);
    }
  }

  // Each listing is an entry in the audit record, so it waits for news. A minion that only asks again is none.
  const isNews = ({ tag, data }) => tag === "salt/key" || (data.act !== "accept" && !keys?.some((key) => key.id === data.id && key.state.startsWith(data.act)));
  const loadSoon = paced(load, 1000);
  persist(signal, async () => {
    for await (const event of events(signal, "salt/auth|salt/key")) if (!body.hidden && (!event || isNews(event))) loadSoon();
  }, () => {}); // The banner tells of a lost server.
  draw();
  load();
  return [heading("Keys", button("Refresh", load)), h("div.toolbar", null, search, view.element), trouble, said, body, master];
}
