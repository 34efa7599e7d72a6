// Keeps a click from landing on a button that it was not aimed at.
//
// A button that arrives under a resting pointer, or whose row has just moved, is out of use for a moment. The
// second click of a double click counts only on the same button as the first, if that steps through something.
const HOLD_MS = 600;
const RESTING_PIXELS = 4;
const BUTTONS = ':is([data-testid="stMain"], [data-testid="stPopoverBody"]) button:not(.hs-video *)';
const ACTIONS = '[data-testid="stButton"] *, [data-testid="stFormSubmitButton"] *';
const IN_ROWS = '[data-testid="stHorizontalBlock"]:has(> [data-testid="stElementContainer"] .hs-row) button';

function identity(button) {
  const key = button?.closest('[class*="st-key-"]')?.className.match(/st-key-\S+/)[0];
  return button && `${key} ${button.dataset.pick ?? button.textContent}`;
}

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(button.release);
  button.release = setTimeout(() => button.removeAttribute("aria-disabled"), HOLD_MS);
}

function holdMovedRows() {
  const top = document.querySelector('[data-testid="stMainBlockContainer"]')?.getBoundingClientRect().top;
  for (const button of document.querySelectorAll(IN_ROWS)) {
    const place = button.getBoundingClientRect().top - top;
    if (Math.abs(place - button.place) > RESTING_PIXELS) hold(button);
    button.place = place;
  }
}

export default function () {
  if (window.humanscoreSteady) return;
  window.humanscoreSteady = true;
  let [x, y, under, clicked] = [-1, -1];

  function look(pointer) {
    const moved = pointer && Math.hypot(pointer.clientX - x, pointer.clientY - y) > RESTING_PIXELS;
    if (moved) [x, y] = [pointer.clientX, pointer.clientY];
    const button = document.elementFromPoint(x, y)?.closest(BUTTONS);
    if (button && !moved && identity(button) !== under) hold(button);
    under = identity(button);
  }

  function filter(event) {
    const button = event.target.closest(BUTTONS);
    const stray = event.detail > 1 && (identity(button) !== clicked || button?.matches(ACTIONS));
    if (button && event.detail && (stray || button.ariaDisabled === "true")) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else clicked = identity(button);
  }

  for (const name of ["pointermove", "pointerdown"]) addEventListener(name, look, true);
  addEventListener("click", filter, true);
  setInterval(() => {
    if (!document.querySelector(".hs-heading")) return; // The labelling page needs none of this.
    holdMovedRows();
    look();
  }, 100);
}
