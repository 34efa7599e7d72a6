// Keys and buttons. Both name a command, and the player carries it out.

// prettier-ignore
const KEYS = {
  1: "left", 2: "right", 3: "both_good", 4: "both_bad",
  " ": "play", k: "play", b: "restart", home: "restart", o: "loop", f: "fullscreen",
  arrowleft: "back", ",": "back", arrowright: "forward", ".": "forward", j: "rewind", l: "advance",
  arrowdown: "slower", arrowup: "faster", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "zoomReset",
  u: "undo", z: "undo", s: "skip", n: "note", h: "history", g: "guide", "?": "guide", escape: "escape",
  pagedown: "earlier", pageup: "later", enter: "next",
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
  root.addEventListener("click", (event) => onClick(event, root, run), { signal });
}

function onClick(event, root, run) {
  const button = event.target.closest("[data-do]");
  const command = button && [button.dataset.do, button.dataset.value];
  // Any click outside a field leaves it, so that the next key is a command again.
  if (!event.target.closest("label")) root.querySelector("input:focus")?.blur();
  const doubled = event.detail > 1 && event.pointerType === "mouse" && button?.matches(".choice");
  if (command && !doubled) run(...command);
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
  if (event.key === "Enter" && target.matches?.("button, a")) return;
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
  const key = keyOf(event);
  if (event.altKey || event.getModifierState("AltGraph")) return null;
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? "undo" : null;
  return (event.shiftKey && SHIFTED[key]) || KEYS[key];
}

/** What a key types, if that is a command. Otherwise its place, for French digits and other alphabets. */
function keyOf({ key = "", code, shiftKey }) {
  const typed = key.toLowerCase();
  if (Object.hasOwn(KEYS, typed)) return typed;
  if (/^Digit[1-4]$/.test(code) && !shiftKey) return code.at(-1);
  return /^Key[A-Z]$/.test(code) && /[^\p{ASCII}\p{Script=Latin}]/u.test(typed)
    ? code.at(-1).toLowerCase()
    : null;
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
