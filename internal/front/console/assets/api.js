// The REST interface. The login is a cookie that scripts cannot read.

// session fires "ended" when the server no longer knows the login.
export const session = new EventTarget();

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.forbidden = status === 403;
  }
}

const unreachable = (error) => (error.name === "AbortError" ? error : new Refusal(0, "The server cannot be reached."));

// parse keeps the integers that a double would round.
function parse(text) {
  if (!/[:,[] ?-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, raw) => (typeof value === "number" && /^-?\d{16,}$/.test(raw?.source) ? BigInt(raw.source) : value));
}

async function send(path, { body, signal } = {}) {
  const request = { signal, cache: "no-store" };
  if (body) Object.assign(request, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  const response = await fetch(new URL("../" + path, document.baseURI), request).catch((error) => Promise.reject(unreachable(error)));
  if (response.ok) return response;
  if (response.status === 401 && path.startsWith("brine/")) session.dispatchEvent(new Event("ended"));
  const reply = await response.json().catch(() => null);
  throw new Refusal(response.status, reply?.return ?? `The server answered ${response.status} ${response.statusText}.`);
}

// call makes one request: a POST if it has a body.
export async function call(path, options) {
  const response = await send(path, options);
  return parse(await response.text().catch((error) => Promise.reject(unreachable(error))));
}

// lines yields each line of a reply that goes on.
export async function* lines(path, options) {
  const reader = (await send(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = ""; ; ) {
      const { value, done } = await reader.read().catch((error) => Promise.reject(unreachable(error)));
      if (done) return;
      const parts = value.split("\n");
      parts[0] = rest + parts[0];
      rest = parts.pop();
      yield* parts;
    }
  } finally {
    reader.cancel().catch(() => {}); // It has failed already.
  }
}

// updates yields each object of one of Brine's streams, which end with an error or with {"done": true}.
export async function* updates(path, options) {
  for await (const line of lines(path, options)) {
    const update = parse(line);
    if (update.done) return;
    if (update.status === 401) session.dispatchEvent(new Event("ended"));
    if (update.status) throw new Refusal(update.status, update.return);
    yield update;
  }
  throw new Refusal(0, "The connection to the server was lost.");
}

// events yields the events that the user may see, after a null that says that listening has begun.
export async function* events(signal, tagmatch = "") {
  for await (const line of lines("events?" + new URLSearchParams({ tagmatch }), { signal })) {
    if (line.startsWith("retry:")) yield null;
    else if (line.startsWith("data: ")) yield parse(line.slice(6));
  }
  throw new Refusal(0, "The connection to the server was lost.");
}

// mayPass tells an outage from a refusal.
export const mayPass = (error) => error.status === 0 || error.status >= 500;

// persist calls work until it ends well, is refused, or signal aborts. It reports each failure.
export async function persist(signal, work, failed) {
  while (!signal.aborted) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted) return;
      failed(error, mayPass(error));
      if (!mayPass(error)) return;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

// latest returns a source of signals, each of which aborts the one before.
export function latest(parent) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([parent, controller.signal]);
  };
}

// paced returns a function that calls work at once, and then no more often than every so many milliseconds.
export function paced(work, milliseconds) {
  let [resting, wanted] = [false, false];
  return function ask() {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) ask();
    }, milliseconds);
    work();
  };
}
