// Whether somebody is at the page: for the time a label takes, and for keeping or giving up their leases.

const HEARTBEAT_MS = 8000;
const RECOUNT_EVERY = 8;
const AWAY_MS = 120_000;

export class Activity {
  #lastInput = performance.now();
  #counted = 0;
  #countingSince = null;

  /** `onHeartbeat(recount)` comes every few seconds while someone is there, with `recount` once a minute. */
  constructor({ onHeartbeat, onVisibility, signal }) {
    const onInput = () => {
      const wasAway = this.#away;
      this.#lastInput = performance.now();
      if (wasAway) onHeartbeat(true);
    };
    for (const name of ["keydown", "pointerdown", "pointermove"])
      addEventListener(name, onInput, { signal, capture: true });
    for (const name of ["focus", "online"]) addEventListener(name, () => onHeartbeat(true), { signal });
    const changed = () => {
      onVisibility();
      if (!document.hidden) onHeartbeat(true);
    };
    document.addEventListener("visibilitychange", changed, { signal });
    let beats = 0;
    const timer = setInterval(
      () => document.hidden || this.#away || onHeartbeat(++beats % RECOUNT_EVERY === 0),
      HEARTBEAT_MS,
    );
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** Seconds counted since `restart`. */
  get seconds() {
    const now = performance.now();
    return this.#counted + (now - (this.#countingSince ?? now)) / 1000;
  }

  /** Start or stop the clock. */
  count(on) {
    this.#counted = this.seconds;
    this.#countingSince = on ? performance.now() : null;
  }

  restart() {
    this.#counted = 0;
    this.#countingSince = null;
  }

  get #away() {
    return performance.now() - this.#lastInput > AWAY_MS;
  }
}
