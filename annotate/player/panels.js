// The side panel, which holds the guide or the history. Labelling goes on while it is open.
// In a small window it covers the video.

import { read } from "./requests.js";
import { answerOf } from "./text.js";

const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
/** As in compact.css. */
const SMALL_WINDOW = matchMedia("(height < 480px), (width < 700px) and (height < 760px)");

export class Panels {
  /** guide, history, or null. */
  open = null;
  #listed = null;
  /** The version of the guide that this page began with, and the one last fetched. */
  #firstGuide = null;
  #fetchedGuide = null;

  constructor(element, { tasks, stored, settings }, onChange) {
    Object.assign(this, { element, tasks, stored, reasons: settings.reasons, onChange });
    this.list = element.querySelector(".past");
    this.more = element.querySelector("[data-do=more]");
  }

  get wouldCover() {
    return SMALL_WINDOW.matches;
  }

  get covering() {
    return this.open !== null && this.wouldCover;
  }

  /** What to say if the guide is not the one that this person last had, in this browser. */
  get guideNotice() {
    const { view } = this.tasks;
    const last = this.stored.get("guide");
    if (!view || last === view.guide || (!last && this.#fetchedGuide === view.guide)) return "";
    if (last || this.#firstGuide !== view.guide) return "The guide has changed. Read it";
    return view.quota ? "" : "Read the guide"; // A recruit has read it on the consent page.
  }

  toggle(name) {
    this.open = name === this.open ? null : name;
    this.element.dataset.open = this.open ?? "";
    if (this.open === "guide") this.#loadGuide();
    if (this.open === "history") this.tasks.loadHistory();
  }

  showGuide() {
    this.open = null;
    this.toggle("guide");
  }

  /** The id of the answer before (1) or after (-1) this one. Null is the present, which follows the latest. */
  answerBeside(id, by) {
    const done = this.tasks.done.toReversed();
    const place = done.findIndex((task) => task.id === id) + by;
    if (place >= done.length - 1 && this.tasks.hasEarlier) this.tasks.loadHistory(true);
    return done[Math.min(place, done.length - 1)]?.id ?? null;
  }

  /** Bring the history up to date with the task list, and mark the task on the screen. */
  update(currentId) {
    const { view, done, hasEarlier } = this.tasks;
    this.#firstGuide ??= view?.guide;
    if (view?.quota && !this.stored.get("guide")) this.stored.set("guide", this.#firstGuide);
    if (this.open !== "history") return;
    this.more.hidden = !hasEarlier;
    const listed = JSON.stringify([currentId, done]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    this.list.replaceChildren(...done.toReversed().map((task) => this.#row(task, currentId)));
    this.list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  #row(task, currentId) {
    const row = this.element.querySelector("template").content.cloneNode(true);
    const button = row.querySelector("button");
    Object.assign(button.dataset, { value: task.id, state: task.state });
    button.ariaCurrent = task.id === currentId;
    row.querySelector("i").textContent = task.turn;
    row.querySelector("b").textContent = answerOf(task);
    row.querySelector("time").textContent = CLOCK.format(task.at * 1000);
    row.querySelector("small").textContent = [this.reasons[task.reason], task.note]
      .filter(Boolean)
      .join(": ");
    return row;
  }

  async #loadGuide() {
    this.#fetchedGuide = this.tasks.view?.guide;
    const guide = await read("guide");
    const place = this.element.querySelector(".guide-text");
    // The server made this from Markdown, with the researcher's own HTML escaped.
    place.innerHTML = guide?.html ?? "<p>The guide could not be loaded.</p>";
    for (const link of place.querySelectorAll("a")) link.target = "_blank";
    if (guide) this.stored.set("guide", guide.version);
    this.onChange();
  }
}
