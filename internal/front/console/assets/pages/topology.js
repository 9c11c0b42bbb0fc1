// The tree of masters, syndics and minions, drawn from left to right.
import { call, latest } from "../api.js";
import { button, dot, empty, fill, h, heading, problem, route, svg } from "../dom.js";
import { count, number } from "../format.js";
import { roster } from "../roster.js";

const narrow = matchMedia("(max-width: 760px)");
const box = { height: 70, gap: 14, get width() { return narrow.matches ? 150 : 200; }, get step() { return narrow.matches ? 180 : 270; } };
const line = 30;
const named = 16; // More minions than this on one master are drawn as a field of dots.
const fieldWidth = 480;

const clip = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const roundTrip = (node) => (node.round_trip_ms ? `${node.round_trip_ms.toFixed(1)} ms` : "");

// tone prefers the live roster, for a minion, to what the survey found.
function tone(node) {
  if (roster.trouble) return "unsure";
  const connected = (node.role === "minion" ? roster.minions.get(node.id)?.connected : undefined) ?? node.state !== "not connected";
  return !connected ? "absent" : node.state === "no response" ? "warn" : "good";
}

// Each of these draws at x and y, and returns its shapes, its size, and the height at which its link arrives.
function drawMinion(node, x, y) {
  const state = { good: roundTrip(node), warn: "no response", absent: "not connected", unsure: "unknown" }[tone(node)];
  const shape = svg("a", { href: route("minion", { id: node.id }) }, svg("title", null, node.id), svg(`circle.${tone(node)}`, { cx: x + 7, cy: y + line / 2, r: 4.5 }),
    svg("text", { x: x + 20, y: y + line / 2 + 4.5 }, clip(node.id, 34), svg("tspan.dim", { dx: 10 }, state)));
  return { shapes: [shape], height: line, right: x + 360, anchor: y + line / 2, tone: tone(node) };
}

// A field has one path for each state, so ten thousand dots are three elements.
function drawField(nodes, x, y) {
  const pitch = nodes.length > 2000 ? 5 : nodes.length > 300 ? 8 : 12;
  const across = Math.floor(fieldWidth / pitch);
  const paths = { good: "", warn: "", absent: "", unsure: "" };
  nodes.forEach((node, i) => (paths[tone(node)] += `M${x + 4 + (i % across) * pitch} ${y + 8 + Math.floor(i / across) * pitch}h0`));
  const height = Math.ceil(nodes.length / across) * pitch + 16;
  const shapes = Object.entries(paths).map(([name, d]) => svg(`path.field.${name}`, { d, "stroke-width": pitch * 0.7 }));
  return { shapes: [svg("a", { href: route("fleet", { show: paths.absent && "absent" }) }, svg("title", null, count(nodes.length, "minion")), shapes)], height, right: x + fieldWidth, anchor: y + height / 2, tone: "good" };
}

function drawMaster(node, x, y) {
  const minions = node.below.filter((child) => child.role === "minion");
  const parts = [
    ...node.below.filter((child) => child.role !== "minion").map((child) => [drawMaster, child]),
    ...(minions.length > named ? [[drawField, minions]] : minions.map((child) => [drawMinion, child])),
  ];
  let bottom = y;
  const children = parts.map(([draw, child]) => {
    const drawn = draw(child, x + box.step, bottom);
    bottom += drawn.height;
    return drawn;
  });
  const height = Math.max(bottom - y, box.height + box.gap);
  const anchor = y + height / 2;
  const [from, to, top] = [x + box.width, x + box.step - 4, anchor - box.height / 2];
  const links = children.map((child) => svg(`path.link.${child.tone}`, { d: `M${from} ${anchor}C${(from + to) / 2} ${anchor} ${(from + to) / 2} ${child.anchor} ${to} ${child.anchor}` }));
  const connected = minions.filter((child) => tone(child) !== "absent").length;
  const about = roster.trouble ? "unknown" : tone(node) !== "good" ? node.state : minions.length ? `${number(connected)} of ${number(minions.length)} connected` : "no minions of its own";
  const card = svg("g", null, svg("title", null, node.id), svg("rect", { x, y: top, width: box.width, height: box.height, rx: 9 }),
    svg(`circle.${tone(node)}`, { cx: x + 18, cy: top + 19, r: 4.5 }), svg("text.name", { x: x + 31, y: top + 23.5 }, clip(node.id, Math.floor(box.width / 10))),
    svg("text.dim", { x: x + 13, y: top + 42 }, [node.role, roundTrip(node)].filter(Boolean).join(" · ")), svg("text.dim", { x: x + 13, y: top + 58 }, about));
  return { shapes: [...links, ...children.flatMap((child) => child.shapes), card], height, right: Math.max(from, ...children.map((child) => child.right)), anchor, tone: tone(node) };
}

export function topologyPage(_, signal) {
  const picture = h("div.card.picture", { tabindex: 0, role: "group", "aria-label": "The tree of masters and minions" }, empty("Asking each link…"));
  const next = latest(signal);
  let tree;

  function draw() {
    if (!tree) return;
    const { shapes, height, right } = drawMaster(tree, 2, 2);
    const focused = picture.querySelector("a:focus")?.getAttribute("href");
    fill(picture, svg("svg", { width: right + 4, height: height + 4 }, shapes));
    [...picture.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  }

  async function survey() {
    try {
      tree = await call("brine/topology", { signal: next() });
      draw();
    } catch (error) {
      if (error.name !== "AbortError") fill(picture, problem(error));
    }
  }
  survey();
  roster.watch(signal, draw);
  narrow.addEventListener("change", draw, { signal });
  const legend = [["good", "Connected"], ["warn", "No response"], ["absent", "Not connected"]].map(([name, label]) => h("span", null, dot(name, ""), label));
  return [heading("Topology", button("Measure again", survey)), picture, h("p.legend", null, legend)];
}
