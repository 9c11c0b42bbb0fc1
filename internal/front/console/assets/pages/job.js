// One job: its progress, and its results with like ones together.
import { call, persist, updates } from "../api.js";
import { button, confirm, eachFrame, empty, facts, fill, h, heading, note, pill, problem, route } from "../dom.js";
import { commandLine, count, date, number, some, startOf } from "../format.js";
import { list } from "../list.js";
import { folded, result } from "../results.js";
import { minionCell } from "../target.js";
import { offerArguments } from "./run.js";

// In the order in which they are shown, worst first.
const tones = {
  failed: "bad", lost: "bad", "not connected": "warn", "no such minion": "warn", "not started": "warn", left: "neutral",
  succeeded: "good", running: "info", waiting: "neutral",
};
const meanings = {
  "not connected": "The job was never sent there, and will never run.", lost: "The job was sent, and may have run.", "no such minion": "No accepted key has that id.",
  left: "Its grains changed and no longer match, so it ran nothing.", waiting: "The rollout has yet to reach these.",
};
const order = Object.keys(tones);
const groupsAtOnce = 30;
const outputKept = 40_000;

// The stream of a job that this tab has just started, for its page to take over.
let started = null;

// startJob sends a job, and returns its jid.
export async function startJob(body) {
  started?.stop.abort();
  const stop = new AbortController();
  const stream = updates("brine/jobs", { body, signal: stop.signal });
  const first = (await stream.next()).value;
  if (!first.jid) throw new Error("No minion matches the target any more, so nothing was sent.");
  started = { first, stream, stop };
  return first.jid;
}

async function* watch(jid, signal) {
  const own = started?.first.jid === jid && started;
  if (!own) return yield* updates(`brine/jobs/${encodeURIComponent(jid)}`, { signal });
  started = null;
  signal.addEventListener("abort", () => own.stop.abort());
  yield own.first;
  yield* own.stream;
}

// A Group is the minions with one outcome. Its card is kept, so that what the user has opened stays open.
class Group {
  ids = new Set();
  constructor(status, outcome) {
    Object.assign(this, { status, outcome });
  }

  card() {
    const { status, outcome } = this;
    if (!this.element) {
      this.title = h("span.title");
      this.members = list({ label: "Minions", cells: minionCell, open: (id) => (location.hash = route("minion", { id })) });
      const said = [meanings[status], outcome.reason].filter(Boolean).join(" ");
      this.element = h("section.card.group", null, folded(this.title, () => h("div.short", null, this.members.element)),
        "return" in outcome ? result(outcome.return) : said && h("p.dim", null, said), outcome.notices?.map(note));
    }
    if (this.changed) {
      const ids = [...this.ids].sort();
      fill(this.title, pill(tones[status], status, status === "failed" && ` · exit ${outcome.retcode}`), h("strong", null, count(ids.length, "minion")), h("span.dim", null, some(ids, 6)));
      this.members.show(ids);
      this.changed = false;
    }
    return this.element;
  }
}

class Outcomes {
  groups = new Map();
  groupOf = new Map();

  add(outcome) {
    const status = outcome.outcome !== "returned" ? outcome.outcome : outcome.retcode ? "failed" : "succeeded";
    const key = outcome.group ?? status;
    if (!this.groups.has(key)) this.groups.set(key, new Group(status, outcome));
    const [from, to] = [this.groupOf.get(outcome.id), this.groups.get(key)];
    if (from) from.changed = from.ids.delete(outcome.id);
    to.changed = Boolean(to.ids.add(outcome.id));
    this.groupOf.set(outcome.id, to);
  }

  sorted() {
    return [...this.groups.values()].filter((group) => group.ids.size).sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status) || b.ids.size - a.ids.size);
  }

  idsWith = (...statuses) => this.sorted().filter((group) => statuses.includes(group.status)).flatMap((group) => [...group.ids]);
}

export function jobPage({ jid = "" }, signal) {
  const [title, actions, about, trouble] = [h("span", null, "Job"), h("span.actions"), h("div"), h("div")];
  const [bar, tally, cards] = [h("div.bar", { role: "progressbar", "aria-label": "Minions accounted for" }), h("p.tally", { role: "status" }), h("div.groups", null, empty("Loading…"))];
  const log = h("pre.output", { tabindex: 0, "aria-label": "Live output", hidden: true });
  const more = button("", () => ((shown += 5 * groupsAtOnce), draw()));
  const stopButton = button("Stop the rollout", stopRollout, "danger");
  const againButton = button("Run again", () => again(job.tgt, job.tgt_type));
  const retryButton = button("Run again where it failed", () => again(unfinished().join(","), "list"));
  const unfinished = () => outcomes.idsWith("failed", "not connected", "not started");
  let job, outcomes;
  let [shown, output, ended] = [groupsAtOnce, "", false];

  function again(tgt, type) {
    offerArguments(commandLine(job.arg));
    location.hash = route("run", { tgt, type, fun: job.fun, rollout: job.rollout });
  }

  async function stopRollout() {
    if (!(await confirm("Stop the rollout?", h("p", null, "It will start on no more minions. Those that are running it will finish."), "Stop it", "danger"))) return;
    await call(`brine/jobs/${jid}/cancel`, { body: {}, signal }).catch((error) => fill(trouble, problem(error)));
  }

  function begin(first) {
    [job, outcomes, output] = [first, new Outcomes(), ""];
    for (const id of [...first.match, ...first.no_such]) outcomes.add({ id, outcome: first.rollout ? "waiting" : "running" });
    fill(title, [first.fun].flat().join(", "));
    fill(trouble);
    fill(actions, stopButton, retryButton, againButton);
    fill(about, facts([["Target", first.tgt && h("span.code", null, first.tgt)], ["Arguments", first.arg.length > 0 && h("span.code", null, commandLine(first.arg))],
      ["User", first.user], ["Started", date(startOf(jid))], ["Jid", h("span.code", null, jid)]]), first.notices.map(note));
  }

  const draw = eachFrame(() => {
    const groups = outcomes.sorted();
    const sizes = new Map();
    for (const group of groups) sizes.set(group.status, (sizes.get(group.status) ?? 0) + group.ids.size);
    const total = outcomes.groupOf.size;
    const done = total - (sizes.get("running") ?? 0) - (sizes.get("waiting") ?? 0);
    Object.assign(bar, { ariaValueMax: total, ariaValueNow: done });
    fill(bar, [...sizes].map(([status, size]) => {
      const part = h(`span.${tones[status]}`);
      part.style.flexGrow = size;
      return part;
    }));
    fill(tally, h("strong", null, ended ? "Finished" : `${number(done)} of ${number(total)} accounted for`), [...sizes].map(([status, size]) => pill(tones[status], `${number(size)} ${status}`)));

    // Moving a card would take the focus from it.
    const wanted = groups.slice(0, shown).map((group) => group.card());
    for (const child of [...cards.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach((card, i) => cards.children[i] === card || cards.insertBefore(card, cards.children[i] ?? null));
    fill(more, `Show more of the ${count(groups.length - shown, "other result")}`).hidden = groups.length <= shown;

    const repeatable = ended && typeof job.fun === "string" && !/^(runner|wheel)\./.test(job.fun) && Boolean(job.tgt);
    [stopButton.hidden, againButton.hidden, retryButton.hidden] = [ended || !sizes.has("waiting"), !repeatable, !repeatable || !unfinished().length];
    const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 8;
    fill(log, output).hidden = !output || ended;
    if (atEnd) log.scrollTop = log.scrollHeight;
  });

  persist(signal, async () => {
    for await (const update of watch(jid, signal)) {
      if (update.jid) begin(update);
      update.outcomes?.forEach((outcome) => outcomes.add(outcome));
      for (const { id, text } of update.output ?? []) output = (output + text.trimEnd().split("\n").map((line) => `${id}  ${line}\n`).join("")).slice(-outputKept);
      draw();
    }
    ended = true;
    draw();
  }, (error, passing) => {
    fill(trouble, problem(passing ? new Error(`${error.message} The job goes on without this page, which will catch up.`) : error));
    if (!job) fill(cards);
  });
  more.hidden = true;
  return [heading(title, actions), about, trouble, bar, tally, log, cards, more];
}
