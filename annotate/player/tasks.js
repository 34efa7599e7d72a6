// A person's tasks: what the server has confirmed, with the answers that are still on their way laid over it.
// An answer is written to the browser's storage first, and leaves it only once the server has replied to it.

import { LocalStore, randomId, read, request } from "./requests.js";

const RETRY_MS = [300, 1000, 2000, 4000];
const SLOW_MS = 1500;
const FRESH_MS = 7000;
/** The server's own replies to an answer that no retry could save. Any other failure is tried again. */
const SETTLED = [200, 400, 404];
const TOO_EARLY = 425;

export class TaskList {
  /** `connection` is connecting, fine, slow, failing or signed-out. */
  connection = "connecting";
  /** The server's last reply. */
  view = null;
  /** How many more pairs were free at the last count, and how many labels this person would then end on. */
  free = 0;
  total = null;
  /** Whether the history goes on before `#oldest`. */
  hasEarlier = true;
  #oldest = null;
  #repliedAt = 0;
  #confirmed = new Map();
  #sending = false;
  #failures = 0;
  #retry = null;

  /** `onOutcome(entry, refusal)` is called once the server has saved or refused an answer. */
  constructor(seat, { onChange, onOutcome, signal }) {
    Object.assign(this, { seat, onChange, onOutcome, signal });
    this.stored = new LocalStore(`${seat}/unsent`);
    const left = this.stored.names().map((name) => this.stored.get(name));
    this.unsent = left.filter(Boolean).sort((a, b) => a.order - b.order);
    this.#derive();
  }

  get loaded() {
    return this.view !== null;
  }

  /** Whether the server replied so lately that there is no need to ask again. */
  get fresh() {
    return performance.now() - this.#repliedAt < FRESH_MS;
  }

  /** Vote on a task or skip it, in place of the answer that it shows. */
  answer(task, fields) {
    this.#send(task, { task: task.id, label: randomId(), replaces: task.label, ...fields });
  }

  /** Take back the latest answer, and return its task. */
  undo() {
    const { label, task } = this.undoable.at(-1);
    this.#send(
      { ...task, played: this.byId.get(task.id)?.played },
      { do: "undo", task: task.id, label, id: randomId() },
    );
    return task;
  }

  withdraw() {
    this.#send(null, { do: "withdraw" });
  }

  /** Send what is unsent, one at a time and in order. With nothing to send, renew the leases. */
  async sync() {
    if (this.#sending || (this.signal.aborted && !this.unsent.length)) return;
    clearTimeout(this.#retry);
    this.#sending = true;
    let reached;
    do reached = await this.#exchange(this.unsent[0]);
    while (reached && (this.unsent.length || !this.loaded));
    this.#sending = false;
    this.#failures = reached ? 0 : this.#failures + 1;
    if (!reached)
      this.#retry = setTimeout(() => this.sync(), RETRY_MS[this.#failures - 1] ?? RETRY_MS.at(-1));
  }

  /** Count the pairs still to come. This costs the server more than a vote does, so do it seldom. */
  async recount() {
    const progress = this.loaded && !this.view.quota && (await read("progress"));
    if (!progress) return;
    this.free = progress.free;
    this.total = this.labelled + this.open.length + progress.free;
    this.onChange();
  }

  /** Load the latest page of the history again or, with `earlier`, the page before those loaded. */
  async loadHistory(earlier = false) {
    const page = await read(earlier && this.#oldest ? `history?before=${this.#oldest}` : "history");
    if (!page) return;
    this.hasEarlier = page.more;
    this.#oldest = page.tasks.at(-1)?.turn;
    this.#confirm([...page.tasks, ...(this.view?.tasks ?? [])]);
    this.onChange();
  }

  /** `task` is as it was before a vote or skip, or as it will be after an undo. */
  #send(task, answer) {
    const order = Math.max(Date.now(), (this.unsent.at(-1)?.order ?? 0) + 1);
    const entry = { name: randomId(), order, task, answer };
    this.stored.set(entry.name, entry);
    this.unsent.push(entry);
    this.#derive();
    this.sync();
  }

  async #exchange(entry) {
    const slow = setTimeout(() => this.connection === "fine" && this.#become("slow"), SLOW_MS);
    const { status, body } = await this.#post(entry?.answer);
    clearTimeout(slow);
    if (!SETTLED.includes(status) || !(body.tasks || (entry && body.refusal))) {
      this.#become({ 401: "signed-out", [TOO_EARLY]: "slow" }[status] ?? "failing");
      return false;
    }
    if (entry) this.stored.remove(this.unsent.shift().name);
    if (body.tasks) [this.view, this.#repliedAt] = [body, performance.now()];
    const restored = entry?.answer.do === "undo" && !body.refusal ? [entry.task] : [];
    this.#confirm([...restored, ...(this.view?.tasks ?? [])]);
    if (entry) this.onOutcome(entry, body.refusal);
    this.#become("fine");
    return true;
  }

  async #post(answer) {
    try {
      const body = JSON.stringify({ seat: this.seat, answer });
      const response = await request("sync", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body,
        keepalive: true, // So that it still arrives if the tab is closed straight after the key.
      });
      return { status: response.status, body: await response.json() };
    } catch {
      return { status: 0, body: {} };
    }
  }

  #become(connection) {
    this.connection = connection;
    this.onChange();
  }

  /** Take in tasks from the server. An open one that its last reply does not list is no longer ours. */
  #confirm(tasks) {
    for (const task of tasks) this.#confirmed.set(task.id, task);
    const listed = new Set(this.view?.tasks.map(({ id }) => id));
    for (const [id, task] of this.#confirmed)
      if (task.state === "open" && !listed.has(id)) this.#confirmed.delete(id);
    this.#derive();
  }

  #derive() {
    this.byId = new Map(this.#confirmed);
    this.labelled = this.view?.labelled ?? 0;
    this.undoable = [...(this.view?.undo ?? [])];
    for (const { task, answer } of this.unsent.filter((entry) => entry.task)) {
      const before = this.byId.get(task.id) ?? task;
      const after = answer.do === "undo" ? task : answered(before, answer);
      this.byId.set(task.id, after);
      if (task.opening) continue;
      this.labelled += (after.state === "voted") - (before.state === "voted");
      if (answer.do === "undo") this.undoable = this.undoable.filter(({ label }) => label !== answer.label);
      else this.undoable.push({ label: answer.label, task: before });
    }
    const inTurn = [...this.byId.values()].sort((a, b) => a.turn - b.turn);
    this.open = inTurn.filter((task) => task.state === "open");
    this.done = inTurn.filter((task) => task.state !== "open" && !task.opening);
  }
}

function answered(task, { label, choice = null, reason = null, note }) {
  const [state, played] = choice ? ["voted", true] : ["skipped", task.played];
  return { ...task, state, played, label, choice, reason, note, at: Date.now() / 1000 };
}
