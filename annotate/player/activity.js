// Whether somebody is at the page: for the time a label takes, and for keeping or giving up their leases.

const BEAT_MS = 5000;
const RENEW_BEATS = 12;
const AWAY_MS = 120_000;

export class Activity {
  #lastInput = performance.now();
  #started = performance.now();
  #hiddenAt = null;

  /** `onHeartbeat(due)` comes every few seconds while the page shows; `due` once a minute while someone is there. */
  constructor({ onHeartbeat, onLeave, onReturn, signal }) {
    const sign = () => {
      const wasAway = this.#away;
      this.#lastInput = performance.now();
      if (wasAway) onHeartbeat(true);
    };
    for (const name of ["keydown", "pointerdown", "pointermove"])
      addEventListener(name, sign, { signal, capture: true });
    for (const name of ["focus", "online"]) addEventListener(name, () => onHeartbeat(true), { signal });
    const changed = () => {
      if (this.#hiddenAt !== null)
        this.#started += performance.now() - Math.max(this.#hiddenAt, this.#started);
      this.#hiddenAt = document.hidden ? performance.now() : null;
      (document.hidden ? onLeave : onReturn)();
    };
    document.addEventListener("visibilitychange", changed, { signal });
    let beats = 0;
    const timer = setInterval(
      () => document.hidden || this.#away || onHeartbeat(++beats % RENEW_BEATS === 0),
      BEAT_MS,
    );
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** Seconds for which the page has shown since `restart`. */
  get seconds() {
    return (performance.now() - this.#started) / 1000;
  }

  restart() {
    this.#started = performance.now();
  }

  get #away() {
    return performance.now() - this.#lastInput > AWAY_MS;
  }
}
