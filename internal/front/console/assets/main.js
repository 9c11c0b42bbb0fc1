// The frame around the pages: the login, the menu, the keys, and the state of the connection.
import { call, latest, mayPass, session } from "./api.js";
import { button, empty, fill, h, problem } from "./dom.js";
import { eventsPage } from "./pages/events.js";
import { fleetPage } from "./pages/fleet.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { keysPage } from "./pages/keys.js";
import { logIn } from "./pages/login.js";
import { minionPage } from "./pages/minion.js";
import { runPage } from "./pages/run.js";
import { topologyPage } from "./pages/topology.js";
import { roster } from "./roster.js";

// A page is a function of its address's parameters and of a signal that aborts when it is left.
const pages = new Map([
  ["fleet", { title: "Fleet", draw: fleetPage }],
  ["topology", { title: "Topology", draw: topologyPage }],
  ["run", { title: "Run", draw: runPage }],
  ["jobs", { title: "Jobs", draw: jobsPage }],
  ["keys", { title: "Keys", draw: keysPage }],
  ["events", { title: "Events", draw: eventsPage }],
  ["minion", { title: "Minion", draw: minionPage, under: "fleet" }],
  ["job", { title: "Job", draw: jobPage, under: "jobs" }],
]);
const menu = [...pages.keys()].filter((name) => !pages.get(name).under);

function show(main, links, signal) {
  const [, name, query] = /^#?\/?([^?]*)\??(.*)/s.exec(location.hash);
  const page = pages.get(name || "fleet");
  document.querySelector("dialog")?.close();
  document.title = `${page?.title ?? "Not found"} · Brine`;
  links.forEach((link, i) => (link.ariaCurrent = menu[i] === (page?.under ?? (name || "fleet")) ? "page" : null));
  main.dataset.page = name || "fleet";
  fill(main, page ? page.draw(Object.fromEntries(new URLSearchParams(query)), signal) : empty("There is no such page."));
  main.querySelector("h1")?.focus();
}

function shortcut(event, links) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") document.querySelector("h1").focus();
  } else if (event.key === "/") {
    event.preventDefault();
    document.querySelector("main input")?.focus();
  } else if (/^[1-9]$/.test(event.key)) {
    links[event.key - 1]?.click();
  }
}

// work shows the console, and returns with the reason when the login has ended.
function work(user) {
  const { promise, resolve } = Promise.withResolvers();
  const ended = new AbortController();
  const { signal } = ended;
  const links = menu.map((name, i) => h("a", { href: `#/${name}`, title: `Press ${i + 1}`, "aria-keyshortcuts": i + 1 }, pages.get(name).title));
  const banner = h("div.banner", { role: "status" });
  const main = h("main");
  const logOut = () => call("logout", { body: {} }).then(() => resolve(""), (error) => fill(banner, `You are still logged in. ${error.message}`));
  fill(document.body,
    h("header", null, h("span.brand", null, h("img", { src: "icon.svg", alt: "" }), "Brine"), h("nav", { "aria-label": "Pages" }, links),
      h("span.user", null, h("span", null, user), button("Log out", logOut, "quiet"))),
    banner, main);

  roster.follow(signal);
  roster.watch(signal, () => {
    const { trouble } = roster;
    fill(banner, trouble && [
      h("strong", null, { 0: "Lost the server. ", 503: "Lost the master. " }[trouble.status] ?? "Cannot read the fleet. "),
      mayPass(trouble) && "What you see may be out of date. Trying again… ", h("span.dim", null, trouble.message),
    ]);
  });
  const next = latest(signal);
  addEventListener("hashchange", () => show(main, links, next()), { signal });
  addEventListener("keydown", (event) => shortcut(event, links), { signal });
  session.addEventListener("ended", () => resolve("Your login has ended. Log in again to carry on."), { signal });
  show(main, links, next());
  return promise.finally(() => ended.abort());
}

for (let reason = ""; ; ) {
  const known = await call("brine/session").catch((error) => error);
  const said = known instanceof Error && known.status !== 401 ? problem(known) : reason && problem(new Error(reason));
  reason = await work(known.user ?? (await logIn(said)));
}
