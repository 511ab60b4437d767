// The second tap of a double tap must not undo the first, or press the button that has just appeared in its place.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PX = 20;

let last = null;

/** A listener for clicks, to be run before all others. Keys, whose clicks have no `detail`, are let through. */
export function dropSecondTap(event) {
  if (!event.detail || !event.target.closest("button")) return;
  const isSoon = last && event.timeStamp - last.timeStamp < DOUBLE_TAP_MS;
  if (isSoon && Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < DOUBLE_TAP_PX) {
    event.preventDefault();
    event.stopPropagation();
  }
  last = event;
}
