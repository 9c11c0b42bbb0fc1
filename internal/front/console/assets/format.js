// Numbers, times and values as text.

const numbers = new Intl.NumberFormat("en");
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (n) => numbers.format(n);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const date = (time) => dates.format(time);

// startOf returns the time that a jid holds, which is in UTC.
export function startOf(jid) {
  const [year, month, ...rest] = /^(\d{4})(..)(..)(..)(..)(..)/.exec(jid).slice(1).map(Number);
  return Date.UTC(year, month - 1, ...rest);
}

// some names the first few ids.
export const some = (ids, most) => ids.slice(0, most).join(", ") + (ids.length > most ? ` and ${number(ids.length - most)} more` : "");

export const isMap = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

// outline writes a value much as YAML does, for reading only.
export function outline(value, indent = "") {
  if (typeof value === "string") return value === "" ? '""' : value.trimEnd().replaceAll("\n", "\n" + indent);
  if (value === null || typeof value !== "object") return String(value);
  const deeper = indent + "  ";
  if (Array.isArray(value)) return value.map((item) => "- " + outline(item, deeper)).join("\n" + indent) || "[]";
  const lines = Object.entries(value).map(([key, item]) => {
    const text = outline(item, deeper);
    const below = text.includes("\n") || (item !== null && typeof item === "object" && Object.keys(item).length > 0);
    return `${key}:${below ? "\n" + deeper : " "}${text}`;
  });
  return lines.join("\n" + indent) || "{}";
}

const quoted = (word) => (/^[^\s'"\\]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

// A word is read as YAML, so text that could pass for anything else needs quotes of its own.
const misread = /^([-+.\d[{"'|>&*!%@`~?#\s]|(true|false|yes|no|on|off|null|none)$|[^\s=]+=|$)|:(\s|$)|[\n\r\t]|\s$/i;
const typed = (value) => (typeof value === "string" && !misread.test(value) ? value : JSON.stringify(value, (_, v) => (typeof v === "bigint" ? JSON.rawJSON(String(v)) : v)));

// commandLine writes a job's arguments, as Salt lists them, the way that one would type them.
export function commandLine(args) {
  return args.flatMap((arg) => {
    if (!arg?.__kwarg__) return [quoted(typed(arg))];
    return Object.entries(arg).filter(([key]) => key !== "__kwarg__").map(([key, value]) => `${key}=${quoted(typed(value))}`);
  }).join(" ");
}

// words splits a line as a shell does, with quotes and backslashes but no expansion.
export function words(line) {
  const piece = /(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)|(.)/gs;
  const found = [];
  let open = false;
  for (const [, space, single, double, escaped, plain, stray] of line.matchAll(piece)) {
    if (stray) throw new Error(stray === "\\" ? "The arguments end with a backslash." : `The arguments have a ${stray} that is not closed.`);
    if (!space) found.push((open ? found.pop() : "") + (single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? plain));
    open = !space;
  }
  return found;
}
