// The note field. On an open task its text is a draft, kept in the browser until the task is answered.
// On an answered task it is saved as soon as the field, or the page, is left.

import { LocalStore } from "./requests.js";

export class Note {
  #task = null;

  /** `onEdit(task, note)` is to save another note for an answered task. */
  constructor(field, { seat, maxNote }, { onEdit, onChange, signal }) {
    Object.assign(this, { field, onEdit, drafts: new LocalStore(`${seat}/drafts`) });
    field.maxLength = maxNote;
    field.oninput = () => {
      if (this.#task?.state === "open") this.drafts.set(this.#task.id, field.value);
      onChange();
    };
    field.onblur = () => this.#save();
    addEventListener("pagehide", () => this.#save(), { signal });
    document.addEventListener("visibilitychange", () => this.#save(), { signal });
  }

  /** The length limit can cut an emoji in half, which is no longer valid text. */
  get text() {
    return this.field.value.toWellFormed().trim();
  }

  /** Whether the field differs from the note of an answered task. */
  get unsaved() {
    return Boolean(this.#task?.label) && this.text !== this.#task.note;
  }

  /** Follow the task on the screen, without disturbing what is being typed. */
  show(task) {
    const [before, typed] = [this.#task, this.unsaved];
    this.#task = task;
    if (task?.id === before?.id && (typed || task?.label === before?.label)) return;
    this.field.value = (task?.state === "open" ? this.drafts.get(task.id) : task?.note) ?? "";
    if (task?.id !== before?.id) this.field.blur();
  }

  write(text) {
    this.field.value = text;
    this.field.oninput();
  }

  /** Keep a note as a task's draft, or with no text drop the draft. */
  setDraft(id, text) {
    if (text) this.drafts.set(id, text);
    else this.drafts.remove(id);
  }

  #save() {
    if (this.unsaved) this.onEdit(this.#task, this.text);
  }
}
