// The player: which task is on the screen, whether a vote on it would count, and what an answer does.

import { Activity } from "./activity.js";
import { commands } from "./commands.js";
import { listen, listenToScrub } from "./controls.js";
import { Display } from "./display.js";
import { Note } from "./notes.js";
import { Panels } from "./panels.js";
import { Playback, SPEEDS } from "./playback.js";
import { LocalStore } from "./requests.js";
import { SkipDialog } from "./skip_dialog.js";
import { Stage } from "./stage.js";
import { TaskList } from "./tasks.js";
import { ENDINGS, outcome } from "./text.js";
import { VideoCache } from "./videos.js";

/** No answer is taken this soon after the screen changes, whatever the minimum watch: it was meant for the last. */
const SETTLE_MS = 400;

export class Player {
  task = null;
  /** The id of a task that was picked in the history or brought back by undo, in place of the next open one. */
  picked = null;
  /** The choice made on a practice pair, while its explanation is on the screen. */
  tried = null;
  #settled = false;
  #settling = null;
  #abort = new AbortController();

  constructor(root, settings) {
    Object.assign(this, {
      root,
      settings,
      display: new Display(root),
      stored: new LocalStore(settings.seat),
    });
    this.#assemble();
    this.#listen();
    this.tasks.sync().then(() => this.#greet());
  }

  close() {
    this.note.field.blur();
    this.#abort.abort();
    this.playback.show(null);
    this.videos.hold([]);
  }

  get state() {
    const { connection, loaded, unsent, view } = this.tasks;
    if (connection === "signed-out") return "signed-out";
    if (this.#stopped) return view.stage;
    if (!this.task && connection === "failing") return "offline";
    if (!this.task) return loaded && !unsent.length ? "empty" : "loading";
    if (this.skipDialog.isOpen) return "skipping";
    if (this.clip.status !== "loaded") return this.clip.status;
    if (!this.stage.drawn) return "loading";
    if (this.tried) return "explained";
    if (!this.#visible) return "hidden";
    return this.#settled && this.waited >= this.needed ? "ready" : "watching";
  }

  /** The frames that must be seen before a vote. A pair that was voted on before has been watched. */
  get needed() {
    if (!this.task || this.task.played) return 0;
    return Math.min(this.task.frames, Math.ceil((this.settings.minWatch ?? Infinity) * this.settings.fps));
  }

  get waited() {
    return Math.min(this.needed, this.playback.seenFrames);
  }

  get canUndo() {
    return this.tasks.connection !== "signed-out" && !this.#stopped && this.tasks.undoable.length > 0;
  }

  get canSkip() {
    return this.task?.state === "open" && !this.task.opening && this.state !== "signed-out";
  }

  vote(choice) {
    if (this.state !== "ready") return this.display.nudge();
    this.display.flash(choice);
    if (!this.task.opening?.better) return this.#sendVote(choice);
    this.tried = choice;
    this.#settle();
  }

  /** Go on from a practice pair's explanation. */
  next() {
    if (this.tried && this.#settled) this.#sendVote(this.tried);
  }

  undo() {
    if (!this.canUndo) return;
    const { note } = this.tasks.byId.get(this.tasks.undoable.at(-1).task.id) ?? {};
    const task = this.tasks.undo();
    if (task.state === "open") this.note.setDraft(task.id, note);
    this.picked = task.id;
    this.display.tell("");
  }

  get #stopped() {
    return this.tasks.view?.stage in ENDINGS;
  }

  get #visible() {
    return !document.hidden && !this.skipDialog.isOpen && !this.panels.covering && this.stage.visible;
  }

  #sendVote(choice) {
    const seconds = Math.min(this.activity.seconds, this.settings.maxSeconds);
    this.#answer({ do: "vote", choice, seconds, watched: this.playback.seenFrames / this.task.frames });
  }

  #answer(fields) {
    this.tasks.answer(this.task, { ...fields, note: this.note.text });
    this.picked = null;
    this.display.tell("");
  }

  #editNote(task, note) {
    const { choice, reason } = task;
    const same = choice ? { do: "vote", choice, seconds: 0, watched: 0 } : { do: "skip", reason };
    this.tasks.answer(task, { ...same, note });
    this.#update();
  }

  /** Only the server's reply says what has happened. */
  #report({ task, answer }, refusal) {
    if (!task) return;
    this.display.report(outcome(task, answer, refusal), Boolean(refusal));
    if (!refusal && answer.do === "skip" && task.state === "open") this.tasks.total &&= this.tasks.total - 1;
    const undoneSince = this.tasks.unsent.some((entry) => entry.task?.id === task.id);
    if (!refusal && answer.do !== "undo" && !undoneSince) this.note.setDraft(task.id, "");
    if (!refusal) return;
    this.picked = null;
    this.videos.forget(task.id);
    this.tasks.loadHistory();
  }

  /** Bring everything in line with the task list. */
  #update = () => {
    if (this.#abort.signal.aborted) return;
    const { open, done, byId, loaded } = this.tasks;
    const task = loaded && !this.#stopped ? (byId.get(this.picked) ?? open[0] ?? null) : null;
    const clip = task && this.videos.get(task);
    const changed = clip !== this.clip;
    Object.assign(this, { task, clip });
    if (changed) this.#begin(task);
    this.note.show(task);
    const playable = clip?.status === "loaded" ? clip : null;
    if (playable !== this.playback.clip) this.#play(playable);
    // Making and closing decoders waits until the new pair is under way, which it would slow.
    const upcoming = task ? [task, ...open.slice(0, this.settings.held)] : [];
    if (this.#settled || !playable) this.videos.hold(upcoming, done.slice(-1));
    this.panels.update(task?.id);
    this.display.desk(this);
    this.#redraw();
  };

  #redraw = () => {
    this.activity.count(Boolean(this.playback.clip) && this.#visible);
    this.display.playback(this);
  };

  #begin(task) {
    this.tried = null;
    this.skipDialog.close();
    this.stage.begin(task?.swapped);
  }

  #play(clip) {
    this.#settle();
    this.activity.restart();
    this.playback.show(clip);
  }

  #settle() {
    this.#settled = false;
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settled = true;
      this.#update();
    }, SETTLE_MS);
  }

  /** A newcomer sees the guide, where there is room for it beside the video. */
  #greet() {
    this.tasks.recount();
    if (this.task && !this.tasks.done.length && !this.panels.wouldCover) this.panels.toggle("guide");
    this.#update();
  }

  #assemble() {
    const { display, settings } = this;
    const [onChange, signal] = [this.#update, this.#abort.signal];
    const onOutcome = (entry, refusal) => this.#report(entry, refusal);
    const onEdit = (task, note) => this.#editNote(task, note);
    const onPicture = (video) => this.stage.draw(video);
    const onSkip = (reason) => this.#answer({ do: "skip", reason });
    this.note = new Note(display.$(".note"), settings, { onEdit, onChange, signal });
    this.tasks = new TaskList(settings.seat, { onChange, onOutcome, signal });
    this.videos = new VideoCache(display.$(".videos"), onChange);
    this.playback = new Playback(settings.fps, {
      onPicture,
      onChange: this.#redraw,
      canSee: () => this.#visible,
    });
    this.playback.speed = SPEEDS.find((speed) => speed === this.stored.get("speed")) ?? this.playback.speed;
    this.stage = new Stage(display.$(".stage"), {
      onTap: () => this.playback.toggle(),
      onChange: this.#redraw,
    });
    this.panels = new Panels(display.$(".panel"), this, onChange);
    this.skipDialog = new SkipDialog(display.$("dialog"), settings.reasons, {
      note: this.note,
      onSkip,
      onChange,
    });
    display.start(settings);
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
    for (const name of ["resize", "scroll"]) addEventListener(name, this.#update, { signal });
    this.root.addEventListener("scroll", this.#update, { signal });
    const onHeartbeat = async (recount) => {
      if (tasks.view?.ending || (!recount && tasks.fresh)) return;
      await tasks.sync();
      if (recount && this.task) tasks.recount();
    };
    const onVisibility = () => {
      playback.suspend(document.hidden);
      this.#redraw();
    };
    this.activity = new Activity({ onHeartbeat, onVisibility, signal });
  }
}
