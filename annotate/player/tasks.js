// A person's tasks and answers: what the server last said, with the answers still on their way laid over it.
// An answer is written to the browser's storage first, and leaves it only once the server has it on disk.

import { LocalStore, randomId, read, request } from "./requests.js";

const RETRY_MS = [300, 1000, 2000, 4000];
const SLOW_MS = 1500;
/** The desk's own replies to an answer that no retry could save. Any other failure is tried again. */
const REFUSED = [400, 404];

export class TaskList {
  /** `connection` is connecting, fine, slow, failing or signed-out. */
  connection = "connecting";
  /** How many more pairs were free at the last count, and how many labels this person would then end on. */
  free = 0;
  total = null;
  #known = null;
  /** Tasks answered on this page, since the server repeats only the latest few. */
  #answered = new Map();
  #sending = false;
  #failures = 0;
  #retry = null;

  constructor(seat, { onChange, onRefusal, signal }) {
    Object.assign(this, { seat, onChange, onRefusal, signal });
    this.stored = new LocalStore(`${seat}/unsent`);
    const left = this.stored.names().map((name) => this.stored.get(name));
    this.unsent = left.filter(Boolean).sort((a, b) => a.order - b.order);
    this.#derive();
  }

  get loaded() {
    return this.#known !== null;
  }

  /** Give an answer: `{do: "vote" | "skip" | "undo", ...}`. It shows at once and is sent in its turn. */
  answer(task, fields) {
    const order = Math.max(Date.now(), (this.unsent.at(-1)?.order ?? 0) + 1);
    const entry = { name: randomId(), order, task, answer: { task: task.id, ...fields } };
    this.stored.set(entry.name, entry);
    this.unsent.push(entry);
    this.#answered.set(task.id, applied(task, entry.answer));
    this.#derive();
    this.onChange();
    this.sync();
  }

  /** A task from the history as it stands now. */
  latest(task) {
    return this.byId.get(task.id) ?? this.#answered.get(task.id) ?? task;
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
    const progress = await read("progress");
    if (!progress || !this.loaded) return;
    this.free = progress.free;
    this.total = this.labelled + this.open.length + progress.free;
    this.onChange();
  }

  async #exchange(entry) {
    const slow = setTimeout(() => this.connection === "fine" && this.#become("slow"), SLOW_MS);
    const reply = await this.#post(entry?.answer);
    clearTimeout(slow);
    const refused = entry && REFUSED.includes(reply.status) && reply.body.refusal;
    if (!reply.body.tasks && !refused) {
      this.#become(reply.status === 401 ? "signed-out" : "failing");
      return false;
    }
    if (entry) this.stored.remove(this.unsent.shift().name);
    if (refused) this.onRefusal(reply.body.refusal);
    else this.#known = reply.body;
    this.#derive();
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

  #derive() {
    this.byId = new Map(this.#known?.tasks.map((task) => [task.id, task]));
    this.labelled = this.#known?.labelled ?? 0;
    for (const { task, answer } of this.unsent) {
      const before = this.byId.get(task.id) ?? task;
      const after = applied(before, answer);
      this.labelled += (after.state === "voted") - (before.state === "voted");
      this.byId.set(task.id, after);
    }
    const inTurn = [...this.byId.values()].sort((a, b) => a.turn - b.turn);
    this.open = inTurn.filter((task) => task.state === "open");
    this.done = inTurn.filter((task) => task.state !== "open");
  }
}

function applied(task, { do: action, label, choice, reason, note }) {
  const at = Date.now() / 1000;
  if (action === "vote") return { ...task, state: "voted", label, choice, note, at };
  if (action === "skip") return { ...task, state: "skipped", reason, note, at };
  return { ...task, state: "open" };
}
