// Keys and buttons. Both name a command, and the player carries it out.

// prettier-ignore
const KEYS = {
  1: "left", 2: "right", 3: "both_good", 4: "both_bad",
  " ": "play", k: "play", b: "restart", home: "restart", o: "loop", f: "fullscreen",
  arrowleft: "back", ",": "back", arrowright: "forward", ".": "forward", j: "rewind", l: "advance",
  arrowdown: "slower", arrowup: "faster", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "zoomReset",
  u: "undo", z: "undo", s: "skip", n: "note", h: "history", g: "guide", "?": "guide", escape: "escape",
  pagedown: "earlier", pageup: "later",
};
const SHIFTED = { arrowleft: "panLeft", arrowright: "panRight", arrowup: "panUp", arrowdown: "panDown" };
const MAY_REPEAT = new Set([
  "back",
  "forward",
  "rewind",
  "advance",
  "zoomIn",
  "zoomOut",
  ...Object.values(SHIFTED),
]);

export function listen(root, run, signal) {
  addEventListener("keydown", (event) => onKey(event, root, run), { signal, capture: true });
  // A clicked button does not take the focus, or Space and Enter would press it again on the next pair.
  root.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault(), {
    signal,
  });
  root.addEventListener("click", (event) => onClick(event, run), { signal });
}

function onClick(event, run) {
  const button = event.target.closest("[data-do]");
  const doubled = event.detail > 1 && event.pointerType === "mouse" && button?.matches(".choice");
  if (button && !doubled) run(button.dataset.do, button.dataset.value);
}

function onKey(event, root, run) {
  const target = event.composedPath()[0];
  const ours = root.contains(target);
  if (target.matches?.("input:not([type=range]), textarea, select, [contenteditable]")) {
    if (ours) onTyping(event, target);
    return;
  }
  if (!ours && target.closest?.("[role=dialog], [role=menu]")) return;
  if (event.key === " " && ours && target.matches("button")) return;
  const command = commandOf(event);
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat || MAY_REPEAT.has(command)) run(command);
}

/** Keys typed in a note are text, and are kept from Streamlit's own shortcuts too. */
function onTyping(event, field) {
  event.stopPropagation();
  if (!event.isComposing && (event.key === "Enter" || event.key === "Escape")) {
    event.preventDefault();
    field.blur();
  }
}

function commandOf(event) {
  // By position as well, for keyboards on which the digits need Shift.
  const key = /^Digit[1-4]$/.test(event.code) ? event.code.at(-1) : event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? "undo" : null;
  return event.altKey ? null : (event.shiftKey && SHIFTED[key]) || KEYS[key];
}

/** Dragging the timeline holds the video still, and lets it go on afterwards if it was playing. */
export function listenToScrub(slider, playback) {
  let wasPlaying = false;
  slider.onpointerdown = () => {
    wasPlaying = playback.playing;
    playback.pause();
  };
  slider.oninput = () => playback.seek(slider.valueAsNumber);
  slider.onpointerup = slider.onpointercancel = () => wasPlaying && playback.play();
}
