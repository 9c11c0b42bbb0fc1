// The fleet as the server last told it. One stream feeds every page, and its silence shows a lost server.
import { latest, persist, updates } from "./api.js";
import { dot } from "./dom.js";

// The server says something at least every five seconds.
const patience = 15_000;

class Roster extends EventTarget {
  minions = new Map();
  sorted = [];
  loaded = false;
  trouble = null; // why it may be out of date

  // follow keeps it current until signal aborts. A hidden tab lets go, since a browser has few connections for each server.
  follow(signal) {
    this.minions.clear();
    Object.assign(this, { sorted: [], loaded: false, trouble: null });
    const next = latest(signal);
    const restart = () => {
      const current = next();
      if (!document.hidden || !this.loaded) persist(current, () => this.#read(current), (error) => this.#changed(error));
    };
    document.addEventListener("visibilitychange", restart, { signal });
    restart();
  }

  // watch calls draw now, and after each change.
  watch(signal, draw) {
    this.addEventListener("change", draw, { signal });
    draw();
  }

  async #read(signal) {
    const silence = new AbortController();
    const wait = () => setTimeout(() => silence.abort(), patience);
    let timer = wait();
    try {
      for await (const update of updates("brine/fleet?watch=true", { signal: AbortSignal.any([signal, silence.signal]) })) {
        clearTimeout(timer);
        timer = wait();
        if (update.columns || update.minions.length + update.gone.length > 0) this.#apply(update);
      }
    } catch (error) {
      throw silence.signal.aborted ? Object.assign(new Error("The server has stopped answering."), { status: 0 }) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  #apply(update) {
    if (update.columns) {
      this.columns = update.columns;
      this.minions.clear();
    }
    for (const id of update.gone) this.minions.delete(id);
    for (const row of update.minions) {
      const minion = {};
      this.columns.forEach((name, i) => (minion[name] = row[i]));
      this.minions.set(minion.id, minion);
    }
    this.sorted = [...this.minions.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
    this.loaded = true;
    this.#changed(null);
  }

  #changed(trouble) {
    this.trouble = trouble;
    this.dispatchEvent(new Event("change"));
  }
}

export const roster = new Roster();

// presence shows whether a minion is connected, or that this is not known.
export function presence(id) {
  const minion = roster.minions.get(id);
  if (!minion || roster.trouble) return dot("unsure", "Presence unknown");
  return minion.connected ? dot("good", "Connected") : dot("absent", "Not connected");
}
