import { call, latest, paced } from "../api.js";
import { button, fill, h, heading, problem, remember, route } from "../dom.js";
import { commandLine, date, startOf } from "../format.js";
import { leadsTo, list } from "../list.js";

const pageSize = 200;
const filters = { fun: "Function, such as state.*", user: "User", minion: "Minion" };

const cells = (job) => [
  h("span", null, h("strong", null, [job.fun].flat().join(", ")), h("span.code.dim", null, " ", commandLine(job.arg).slice(0, 200))),
  h("span.code", null, job.tgt), h("span.wide", null, job.user), h("span.wide.dim", null, date(startOf(job.jid))),
];

export function jobsPage(parameters, signal) {
  const loadSoon = paced(() => signal.aborted || load(), 250);
  const inputs = Object.entries(filters).map(([name, label]) => h("input", { type: "search", name, value: parameters[name], placeholder: label, "aria-label": label, oninput: loadSoon }));
  const table = list({ label: "Jobs", cells, key: (job) => job.jid, open: (job) => (location.hash = route("job", { jid: job.jid })) });
  const earlier = button("Show earlier jobs", () => load(jobs));
  const trouble = h("div");
  const next = latest(signal);
  let jobs = [];
  inputs.forEach((input) => leadsTo(input, table));

  async function load(kept = []) {
    const wanted = Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()]));
    remember("jobs", wanted);
    try {
      const page = await call("brine/jobs?" + new URLSearchParams({ ...wanted, count: pageSize, before: kept.at(-1)?.jid ?? "" }), { signal: next() });
      jobs = [...kept, ...page.jobs];
      earlier.hidden = !page.more;
      fill(trouble);
      table.show(jobs, "There are no such jobs that you may see.");
    } catch (error) {
      if (error.name === "AbortError") return;
      fill(trouble, problem(error));
      table.show(kept);
    }
  }
  earlier.hidden = true;
  table.show([], "Loading…");
  load();

  return [
    heading("Jobs", button("Refresh", () => load())), h("div.toolbar", null, inputs), trouble,
    h("div.card.table.grow", null,
      h("div.row.head", { "aria-hidden": "true" }, h("span", null, "Function"), h("span", null, "Target"), h("span.wide", null, "User"), h("span.wide", null, "Started")), table.element),
    earlier,
  ];
}
