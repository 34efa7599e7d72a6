// The dialog that asks why a pair is skipped. While it is open, the keys 1 to 4 pick a reason.

import { CHOICES } from "./text.js";

export class SkipDialog {
  constructor(dialog, reasons, { note, onSkip, onChange }) {
    Object.assign(this, { dialog, note, onSkip });
    this.reasons = Object.keys(reasons);
    this.field = Object.assign(dialog.querySelector("input"), { maxLength: note.field.maxLength });
    this.field.oninput = () => note.write(this.field.value);
    dialog.onclose = onChange;
    dialog.querySelector(".reasons").replaceChildren(...Object.entries(reasons).map(reasonButton));
  }

  get isOpen() {
    return this.dialog.open;
  }

  open() {
    this.field.value = this.note.field.value;
    this.dialog.showModal();
    this.dialog.focus();
  }

  close() {
    this.dialog.close();
  }

  /** Handle a command while the dialog is open. */
  run(command, value) {
    const reason = command === "reason" ? value : this.reasons[Object.keys(CHOICES).indexOf(command)];
    if (command === "note") this.field.focus();
    if (reason || command === "escape") this.close();
    if (reason) this.onSkip(reason);
  }
}

function reasonButton([reason, text], index) {
  const button = document.createElement("button");
  Object.assign(button.dataset, { do: "reason", value: reason });
  button.append(
    Object.assign(document.createElement("kbd"), { textContent: index + 1, ariaHidden: true }),
    text,
  );
  return button;
}
