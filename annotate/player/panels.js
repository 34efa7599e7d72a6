// The side panel, which holds the guide or the history. Labelling goes on while it is open.

import { read } from "./requests.js";
import { answerOf } from "./text.js";

const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export class Panels {
  /** guide, history, or null. */
  open = null;
  #past = new Map();
  #oldest = null;
  #listed = null;

  constructor(element, tasks, reasons, onChange) {
    Object.assign(this, { element, tasks, reasons, onChange });
    this.list = element.querySelector(".past");
    this.more = element.querySelector("[data-do=more]");
  }

  toggle(name) {
    this.open = name === this.open ? null : name;
    this.element.dataset.open = this.open ?? "";
    this.#past.clear();
    this.#oldest = null;
    if (this.open === "guide") this.#loadGuide();
    if (this.open === "history") this.loadHistory();
  }

  async loadHistory() {
    const page = await read(this.#oldest ? `history?before=${this.#oldest}` : "history");
    this.more.hidden = page?.more === false;
    for (const task of page?.tasks ?? []) this.#past.set(task.id, task);
    this.#oldest = page?.tasks.at(-1)?.turn ?? this.#oldest;
    this.onChange();
  }

  task(id) {
    return this.#past.get(id);
  }

  /** The vote before (1) or after (-1) this one. Null stands for the present, which follows the latest. */
  voteBeside(task, by) {
    const votes = this.#done().filter(({ state }) => state === "voted");
    const place = votes.findIndex(({ id }) => id === task?.id) + by;
    if (place >= votes.length - 1 && !this.more.hidden) this.loadHistory();
    return votes[Math.min(place, votes.length - 1)] ?? null;
  }

  /** Bring the history up to date with the task list, and mark the task on the screen. */
  update(currentId) {
    if (this.open !== "history") return;
    const done = this.#done();
    const listed = JSON.stringify([currentId, done]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    this.list.replaceChildren(...done.map((task) => this.#row(task, currentId)));
    this.list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  #done() {
    for (const task of this.tasks.byId.values()) this.#past.set(task.id, task);
    return [...this.#past.values()].filter((task) => task.state !== "open").sort((a, b) => b.turn - a.turn);
  }

  #row(task, currentId) {
    const row = this.element.querySelector("template").content.cloneNode(true);
    const button = row.querySelector("button");
    Object.assign(button.dataset, { value: task.id, state: task.state });
    button.ariaCurrent = task.id === currentId;
    const remarks = [task.state === "skipped" && this.reasons[task.reason], task.note].filter(Boolean);
    row.querySelector("i").textContent = task.turn;
    row.querySelector("b").textContent = answerOf(task);
    row.querySelector("time").textContent = CLOCK.format(task.at * 1000);
    row.querySelector("small").textContent = remarks.join(": ");
    return row;
  }

  async #loadGuide() {
    const guide = await read("guide");
    const place = this.element.querySelector(".guide-text");
    // The server made this from Markdown, with the researcher's own HTML escaped.
    place.innerHTML = guide?.html ?? "<p>The guide could not be loaded.</p>";
    for (const link of place.querySelectorAll("a")) link.target = "_blank";
  }
}
