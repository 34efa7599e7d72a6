// Writing the player's state into the page. This runs on every frame, so it touches only what has changed.

import { COVERS, ENDINGS, FIRST_PAIRS, SKIP_ADVICE, counted, explanation, prompt } from "./text.js";

export class Display {
  #found = new Map();

  constructor(root) {
    this.root = root;
  }

  /** What stays the same for as long as the page is open. */
  start({ name, researcher }) {
    this.#text(".name", name);
    this.root.classList.toggle("under-menu", researcher);
    this.$("[data-do=withdraw]").hidden = researcher;
    this.$("[data-do=fullscreen]").hidden = !document.fullscreenEnabled;
  }

  /** What moves with the video. */
  playback({ playback, stage, task, picked, state, waited, needed }) {
    const { frame, frames, fps } = playback;
    const showing = playback.clip && stage.drawn;
    assign(this.root.dataset, { task: task?.id ?? "", state, frame: showing ? `${frame}` : "" });
    assign(this.root.dataset, { playing: `${playback.playing}`, showing: `${Boolean(showing)}` });
    assign(this.$(".scrub"), { max: `${Math.max(frames - 1, 1)}`, value: `${frame}` });
    this.#text(".clock", `${(frame / fps).toFixed(2)} / ${(frames / fps).toFixed(2)} s`);
    this.#text(".speed", `${playback.speed}×`);
    this.#text(".zoom", `${Math.round(stage.zoom * 100)}%`);
    assign(this.$("[data-do=play]"), { ariaLabel: playback.playing ? "Pause" : "Play" });
    assign(this.$("[data-do=loop]"), { ariaPressed: `${playback.loop}` });
    assign(this.$(".seen").style, { background: seenGradient(playback.clip?.seen ?? []) });
    assign(this.$(".wait-bar").style, { scale: `${needed ? waited / needed : Number(state === "ready")} 1` });
    this.#text(".prompt", prompt({ state, task, picked, playback, needed, waited }));
    for (const button of this.#all(".choice")) {
      const chosen = task?.choice === button.dataset.do;
      assign(button, { ariaDisabled: `${state !== "ready"}`, ariaPressed: `${chosen}` });
    }
  }

  /** What changes with an answer or a reply. */
  desk({ tasks, panels, task, state, settings, note, tried, canUndo, canSkip }) {
    const [title, advice] = COVERS[state] ?? COVERS.loading;
    const unpaired = state === "empty" && settings.researcher && !tasks.done.length;
    this.#text(".cover h2", title);
    this.#text(".cover p", unpaired ? FIRST_PAIRS : advice + (canSkip ? (SKIP_ADVICE[state] ?? "") : ""));
    if (tasks.view?.quota) this.#quota(tasks, task?.opening);
    else this.#progress(tasks, settings);
    this.#saving(tasks, note.unsaved);
    this.#ending(state in ENDINGS && tasks.view.ending);
    if (tried)
      explanation(task.opening, tried).forEach((text, n) =>
        this.#text(`.explanation ${["b", "span"][n]}`, text),
      );
    this.#text(".notice", task ? panels.guideNotice : "");
    assign(this.root.dataset, { revising: `${Boolean(task?.label)}`, ended: `${state in ENDINGS}` });
    assign(this.root.dataset, {
      better: tried ? task.opening.better : "",
      opening: task?.opening?.kind ?? "",
    });
    this.$("[data-do=undo]").disabled = !canUndo;
    this.$("[data-do=skip]").disabled = !canSkip;
    this.$(".note").disabled = !task;
    for (const name of ["guide", "history"]) this.$(`[data-do=${name}]`).ariaPressed = panels.open === name;
  }

  /** Say what has just happened. */
  tell(text, alarming = false) {
    this.#text(".news", text);
    this.$(".news").classList.toggle("alarm", alarming);
  }

  /** Say what the server did. A warning stays until the person's next answer. */
  report(text, alarming) {
    if (alarming || !this.$(".news").matches(".alarm")) this.tell(text, alarming);
  }

  /** Light a button, so that a key press is seen to land. */
  flash(choice) {
    const lit = { background: "var(--accent)", color: "white", opacity: 1, offset: 0 };
    this.$(`[data-do=${choice}]`).animate([lit], { duration: 450, easing: "ease-in" });
  }

  /** Point at the reason why a vote was not taken. */
  nudge() {
    this.$(".prompt").animate([{ color: "var(--alarm)", scale: 1.08, offset: 0 }], {
      duration: 600,
      easing: "ease-in",
    });
  }

  $(selector) {
    return this.#all(selector)[0];
  }

  #progress({ loaded, view, labelled, open, total, free, unsent }, { held, mostCounted }) {
    const allHeld = open.length < held && !unsent.length;
    const left = allHeld ? open.length : Math.max((total ?? 0) - labelled, open.length);
    const known = loaded && (allHeld || total !== null);
    this.#text(".labelled", loaded ? counted(view.labelled, "label") : "");
    const estimate = free >= mostCounted ? "thousands" : `about ${left.toLocaleString("en")}`;
    this.#text(".to-go", known ? `${allHeld ? left : estimate} to go` : "");
    this.$(".meter i").style.scale = `${known ? labelled / (labelled + left || 1) : 0} 1`;
  }

  #quota({ view: { labelled, quota } }, opening) {
    const [done, all] = opening ? [opening.number - 1, opening.of] : [labelled, quota];
    const title = { practice: "Practice", qualification: "Qualification" }[opening?.kind];
    this.#text(".labelled", title ? `${title} ${opening.number} of ${all}` : `${done} of ${all}`);
    this.$(".meter i").style.scale = `${done / all} 1`;
  }

  #ending(ending) {
    this.$(".ending").hidden = !ending;
    this.#text(".ending code", ending?.code ?? "");
    assign(this.$(".ending a"), ending?.url ? { hidden: false, href: ending.url } : { hidden: true });
  }

  #saving({ connection, unsent }, typing) {
    const idle = typing ? "Note not saved yet" : "All saved";
    const waiting = unsent.length && counted(unsent.length, "answer");
    const texts = {
      connecting: "",
      fine: waiting ? "Saving…" : idle,
      slow: waiting ? `Still saving ${waiting}…` : idle,
      failing: waiting ? `${waiting} not saved yet. Retrying…` : "No connection. Retrying…",
      "signed-out": waiting ? `Signed out, with ${waiting} not saved yet` : "Signed out",
    };
    this.#text(".saving", texts[connection]);
    assign(this.root.dataset, { connection, unsent: `${unsent.length}` });
  }

  #text(selector, textContent) {
    assign(this.$(selector), { textContent });
  }

  #all(selector) {
    if (!this.#found.has(selector)) this.#found.set(selector, this.root.querySelectorAll(selector));
    return this.#found.get(selector);
  }
}

/** The timeline's colour: filled where the clip has been seen. */
function seenGradient(seen) {
  const stops = [];
  seen.forEach((value, frame) => {
    if (value === seen[frame + 1]) return;
    stops.push(
      `${value ? "var(--accent)" : "transparent"} 0 ${((100 * (frame + 1)) / seen.length).toFixed(1)}%`,
    );
  });
  return stops.length ? `linear-gradient(to right, ${stops.join(", ")})` : "none";
}

function assign(target, values) {
  for (const [name, value] of Object.entries(values)) if (target[name] !== value) target[name] = value;
}
