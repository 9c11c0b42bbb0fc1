import { call, mayPass } from "../api.js";
import { codeInput, confirm, facts, field, fill, h, heading, note, problem, remember, route } from "../dom.js";
import { count, number, words } from "../format.js";
import { list } from "../list.js";
import { roster } from "../roster.js";
import { minionCell, remarksOn, targetBox } from "../target.js";
import { startJob } from "./job.js";

const functions = ["test.ping", "state.apply", "cmd.run", "grains.items", "pkg.install", "service.restart", "saltutil.refresh_pillar", "sys.doc"];

const rollout = [
  { name: "batch", label: "Batch", placeholder: "10% or 1,10%,100%" },
  { name: "max_failures", label: "Stop after failures", placeholder: "3 or 5%" },
  { name: "batch_wait", label: "Pause, in seconds", type: "number", min: 0, step: "any" },
  { name: "wait_for_offline", label: "Wait for absent, in seconds", type: "number", min: 0, step: "any" },
];

// Arguments may be secret, so they stay out of the address and the browser's history.
let draft = "";
export const offerArguments = (line) => (draft = line);

function askToRun(job, line, selection, warning) {
  const { match } = selection;
  const absent = match.filter((id) => roster.minions.get(id)?.connected === false).length;
  const reached = list({ label: "The minions that it will reach", cells: minionCell });
  reached.show(match);
  const fate = job.wait_for_offline ? "will run it on connecting in time" : "will not run it";
  return confirm(`Run on ${count(match.length, "minion")}?`, [
    warning && problem(warning), h("pre", null, `${job.fun} ${line}`),
    facts([["Target", h("span.code", null, job.tgt)], ["Pace", !job.batch && "All at once"], ...rollout.map(({ name, label }) => [label, job[name]])]),
    h("div.card.short", null, reached.element),
    absent > 0 && note(`${number(absent)} of them ${absent === 1 ? "is" : "are"} not connected, and ${fate}.`), remarksOn(selection),
  ], `Run on ${count(match.length, "minion")}`);
}

export function runPage(parameters, signal) {
  const keep = () => remember("run", { tgt: box.target().tgt, type: box.target().tgt_type, fun: fun.value });
  const box = targetBox(parameters, signal, keep);
  const fun = codeInput({ name: "fun", value: parameters.fun, required: true, list: "functions", placeholder: "test.ping", oninput: keep });
  const args = codeInput({ name: "args", value: draft, placeholder: "nginx test=True" });
  const options = rollout.map(({ label, ...attributes }) => codeInput(attributes));
  const trouble = h("div");
  let busy = false;
  draft = "";

  async function run() {
    const line = args.value;
    const job = { ...box.target(), fun: fun.value.trim(), words: words(line) };
    for (const input of options) if (input.value) job[input.name] = input.type === "number" ? input.valueAsNumber : input.value;
    for (let warning; ; ) {
      const selection = await call("brine/preview", { body: { tgt: job.tgt, tgt_type: job.tgt_type }, signal });
      if (!selection.match.length) throw new Error("No minion matches the target, so there is nothing to run.");
      if (!(await askToRun(job, line, selection, warning)) || signal.aborted) return;
      try {
        location.hash = route("job", { jid: await startJob({ ...job, confirmed: selection.match }) });
        return;
      } catch (error) {
        if (mayPass(error)) throw new Error("The master did not answer. Look under Jobs to see whether the job was sent.");
        if (error.status !== 409) throw error;
        warning = new Error("Nothing was sent: the target now selects minions that you had not confirmed. This is the new list.");
        box.preview();
      }
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    fill(trouble);
    await run().catch((error) => fill(trouble, problem(error)));
    busy = false;
  }

  return [heading("Run a job"), h("div.split.grow", null,
    h("form.card", { onsubmit }, box.inputs, field("Function", fun), h("datalist", { id: "functions" }, functions.map((value) => h("option", { value }))),
      field("Arguments", args, "As on the command line: quotes keep words together."),
      parameters.rollout && note("The earlier job was rolled out in steps. Give its pace again, or this one goes to all at once."),
      h("details", { open: Boolean(parameters.rollout) }, h("summary", null, "Roll out in batches"), h("div.options", null, rollout.map(({ label }, i) => field(label, options[i])))),
      trouble, h("button.primary", null, "Review and run")),
    box.results)];
}
