import { events, persist } from "../api.js";
import { button, eachFrame, empty, fill, h, heading, problem } from "../dom.js";
import { outline } from "../format.js";
import { leadsTo, list } from "../list.js";
import { result } from "../results.js";

// The oldest go when there are more events than this, or more characters in them.
const kept = { events: 2000, size: 20_000_000 };

const cells = (event) => [h("span.dim.code", null, event.time), h("span.code", null, event.tag)];

export function eventsPage(_, signal) {
  const search = h("input", { type: "search", placeholder: "Keep only tags that contain…", "aria-label": "Filter by tag" });
  const detail = h("div.card.detail", { tabindex: 0, role: "region", "aria-label": "The event's data" }, empty("Choose an event to see its data."));
  const table = list({ label: "Events, newest first", cells, open: (event) => fill(detail, h("h3", null, event.tag), result(event.text)) });
  const trouble = h("div");
  const pause = button("Pause", () => {
    frozen = frozen ? null : [...heard];
    fill(pause, frozen ? "Resume" : "Pause");
    draw();
  });
  const heard = [];
  let [frozen, size, listening] = [null, 0, false];
  const fits = (event) => event.tag.includes(search.value.trim());
  const draw = eachFrame(() => table.show((frozen ?? heard).filter(fits).reverse(), listening ? "Listening. Events appear here as they happen." : "Not listening."));
  search.addEventListener("input", draw);
  leadsTo(search, table);

  function keep({ tag, data }) {
    const text = outline(data);
    heard.push({ tag, text, time: new Date().toTimeString().slice(0, 8) });
    for (size += text.length; heard.length > kept.events || (size > kept.size && heard.length > 1); ) size -= heard.shift().text.length;
  }

  persist(signal, async () => {
    for await (const event of events(signal)) {
      if (!event) fill(trouble);
      else if (fits(event)) keep(event);
      listening = true;
      draw();
    }
  }, (error, passing) => {
    listening = false;
    error.forbidden ||= error.status === 401; // Salt's routes do not tell the two apart.
    fill(trouble, problem(passing ? new Error(`${error.message} Events are missed until it is back.`) : error));
    draw();
  });
  return [heading("Events", pause), h("div.toolbar", null, search), trouble, h("div.split.even.grow", null, h("div.card.table", null, table.element), detail)];
}
