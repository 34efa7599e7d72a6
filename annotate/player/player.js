// The player: which task is on the screen, whether a vote on it would count, and what an answer does.

import { VideoCache } from "./videos.js";
import { commands } from "./commands.js";
import { listen, listenToScrub } from "./controls.js";
import { Display } from "./display.js";
import { TaskList } from "./tasks.js";
import { Panels } from "./panels.js";
import { Playback, SPEEDS } from "./playback.js";
import { Activity } from "./activity.js";
import { LocalStore, randomId } from "./requests.js";
import { SkipDialog } from "./skip_dialog.js";
import { Stage } from "./stage.js";
import { CHOICES, answerOf } from "./text.js";

/** No vote is taken this soon after a pair appears, whatever the minimum watch: it was meant for the last. */
const SETTLE_MS = 400;

export class Player {
  task = null;
  /** A task from the history, shown in place of the next open one. */
  revising = null;
  /** Each task as it was before an answer given on this page. Beyond these, undo follows the history. */
  #answered = [];
  /** Notes typed on open tasks, which outlast a look at the history. */
  #drafts = new Map();
  #settled = false;
  #settling = null;
  #abort = new AbortController();

  constructor(root, settings) {
    Object.assign(this, { root, settings, display: new Display(root), stored: new LocalStore(settings.seat) });
    this.#assemble();
    this.#listen();
    this.tasks.sync().then(() => this.#greet());
  }

  close() {
    this.#abort.abort();
    this.playback.show(null);
    this.videos.hold([]);
  }

  get state() {
    const { connection, loaded, unsent } = this.tasks;
    if (connection === "signed-out") return "signed-out";
    if (!this.task && connection === "failing") return "offline";
    if (!this.task) return loaded && !unsent.length ? "empty" : "loading";
    if (this.skipDialog.isOpen) return "skipping";
    if (this.clip.status !== "loaded") return this.clip.status;
    if (!this.stage.drawn) return "loading";
    return this.#settled && this.waited >= this.needed ? "ready" : "watching";
  }

  /** The frames that must be seen before a vote. A pair that was voted on before has been watched. */
  get needed() {
    if (!this.task || this.task.label) return 0;
    return Math.min(this.task.frames, Math.ceil((this.settings.minWatch ?? Infinity) * this.settings.fps));
  }

  get waited() {
    return Math.min(this.needed, this.playback.seenFrames);
  }

  get canUndo() {
    return this.tasks.connection !== "signed-out" && this.tasks.done.length + this.#answered.length > 0;
  }

  vote(choice) {
    if (this.state !== "ready") return this.display.nudge();
    const { task } = this;
    const watched = this.playback.seenFrames / task.frames;
    this.#answered.push(task);
    this.revising = null;
    this.#sendVote(task, { choice, watched, seconds: this.activity.seconds, note: this.#noteText() });
    this.display.flash(choice);
    this.display.tell(`${task.state === "voted" ? "Changed to" : "Last:"} ${CHOICES[choice]}`);
  }

  undo() {
    if (!this.canUndo) return;
    const earlier = this.#answered.pop();
    this.revising = earlier?.state === "voted" ? earlier : null;
    if (this.revising) {
      this.#sendVote(earlier, { choice: earlier.choice, watched: 0, seconds: 0, note: earlier.note });
      this.display.tell(`Changed back to ${answerOf(earlier)}`);
    } else this.#takeBack(earlier ? this.tasks.latest(earlier) : this.tasks.done.at(-1));
  }

  /** Show a task from the history: a vote, to change it, or a skip, to answer after all. */
  revisit(task) {
    this.revising = task.state === "voted" ? task : null;
    if (task.state === "skipped") this.#takeBack(task);
  }

  #skip(reason) {
    this.#answered.push(this.task);
    this.tasks.total &&= this.tasks.total - 1;
    this.tasks.answer(this.task, { do: "skip", reason, note: this.#noteText() });
    this.display.tell("Last: Skipped");
  }

  #takeBack(task) {
    if (task.state === "open") return;
    this.#answered = this.#answered.filter(({ id }) => id !== task.id);
    this.tasks.answer(task, { do: "undo", label: task.state === "voted" ? task.label : null });
    this.display.tell(`Undone: ${answerOf(task)}`);
  }

  #sendVote(task, fields) {
    this.tasks.answer(task, { do: "vote", label: randomId(), ...fields });
  }

  /** The length limit can cut an emoji in half, which is no longer valid text. */
  #noteText() {
    return this.note.value.toWellFormed();
  }

  /** Bring everything in line with the task list. */
  #update = () => {
    if (this.#abort.signal.aborted) return;
    const { open, done, loaded } = this.tasks;
    this.revising &&= this.tasks.latest(this.revising);
    const task = loaded ? (this.revising ?? open[0] ?? null) : null;
    if (task?.id !== this.task?.id) this.#begin(task);
    this.task = task;
    const playable = this.clip?.status === "loaded" ? this.clip : null;
    if (playable !== this.playback.clip) this.#play(playable);
    // Making and closing decoders waits until the new pair is under way, which it would slow.
    const upcoming = task ? [task, ...open.slice(0, this.settings.held)] : [];
    if (this.#settled || !playable) this.videos.hold(upcoming, done.slice(-1));
    this.panels.update(task?.id);
    this.display.desk(this);
    this.#redraw();
  };

  #redraw = () => this.display.playback(this);

  #begin(task) {
    const unanswered = this.tasks.open.some(({ id }) => id === this.task?.id);
    if (unanswered) this.#drafts.set(this.task.id, this.note.value);
    this.note.value = this.#drafts.get(task?.id) ?? task?.note ?? "";
    this.#drafts.delete(task?.id);
    this.note.blur();
    this.skipDialog.close();
    Object.assign(this, { task, clip: task && this.videos.get(task) });
    this.stage.begin(task?.swapped);
  }

  #play(clip) {
    this.#settled = false;
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settled = true;
      this.#update();
    }, SETTLE_MS);
    this.activity.restart();
    this.playback.show(clip);
  }

  #greet() {
    this.tasks.recount();
    if (this.task && !this.tasks.done.length) this.panels.toggle("guide");
    this.#update();
  }

  #assemble() {
    const { display, settings } = this;
    const onChange = this.#update;
    const onRefusal = (reason) => display.tell(`An answer was not saved. ${reason}`, true);
    const onPicture = (video) => this.stage.draw(video);
    this.note = Object.assign(display.$(".note"), { maxLength: settings.maxNote });
    this.tasks = new TaskList(settings.seat, { onChange, onRefusal, signal: this.#abort.signal });
    this.videos = new VideoCache(display.$(".videos"), onChange);
    this.playback = new Playback(settings.fps, { onPicture, onChange: this.#redraw });
    this.playback.speed = SPEEDS.find((speed) => speed === this.stored.get("speed")) ?? this.playback.speed;
    this.stage = new Stage(display.$(".stage"), {
      onTap: () => this.playback.toggle(),
      onChange: this.#redraw,
    });
    this.panels = new Panels(display.$(".panel"), this.tasks, settings.reasons, onChange);
    const onSkip = (reason) => this.#skip(reason);
    this.skipDialog = new SkipDialog(display.$("dialog"), settings.reasons, {
      note: this.note,
      onSkip,
      onChange,
    });
    display.$(".name").textContent = settings.name;
    this.root.classList.toggle("under-menu", settings.researcher);
  }

  #listen() {
    const { tasks, playback } = this;
    const { signal } = this.#abort;
    const actions = commands(this);
    const run = (command, value) => {
      if (this.skipDialog.isOpen) this.skipDialog.run(command, value);
      else actions[command](value);
      this.#update();
    };
    listen(this.root, run, signal);
    listenToScrub(this.display.$(".scrub"), playback);
    const warn = (event) => tasks.connection !== "fine" && tasks.unsent.length && event.preventDefault();
    addEventListener("beforeunload", warn, { signal });
    const onHeartbeat = async (due) => {
      if (this.task && !due) return;
      await tasks.sync();
      if (this.task) tasks.recount();
    };
    const onReturn = () => {
      playback.play();
      onHeartbeat(true);
    };
    this.activity = new Activity({ onHeartbeat, onLeave: () => playback.pause(), onReturn, signal });
  }
}
