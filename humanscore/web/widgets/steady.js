// Keeps a click from landing on a button that it was not aimed at.
//
// A button that arrives under a resting pointer is out of use for a moment, and the second click of a double
// click counts only on the same button as the first, and only if that one steps through something.
const HOLD_MS = 600;
const RESTING_PIXELS = 4;
const BUTTONS = ':is([data-testid="stMain"], [data-testid="stPopoverBody"]) button:not(.hs-video *)';
const ACTIONS = '[data-testid="stButton"] *, [data-testid="stFormSubmitButton"] *';

function identity(button) {
  const key = button?.closest('[class*="st-key-"]')?.className.match(/st-key-\S+/)[0];
  return button && `${key} ${button.dataset.pick ?? button.textContent}`;
}

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  setTimeout(() => button.removeAttribute("aria-disabled"), HOLD_MS);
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
  setInterval(() => location.pathname.length > 1 && look(), 100);
}
