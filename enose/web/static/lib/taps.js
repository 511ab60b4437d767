// The second tap of a double tap must not undo the first, or press the button that has just appeared in its place.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PX = 20;

export function ignoreSecondTaps() {
  let first = null;
  const isSecond = ({ timeStamp, clientX, clientY }) =>
    first &&
    timeStamp - first.timeStamp < DOUBLE_TAP_MS &&
    Math.hypot(clientX - first.clientX, clientY - first.clientY) < DOUBLE_TAP_PX;
  const onClick = (event) => {
    if (!event.detail || !event.target.closest("button")) return; // a click made by a key has no `detail`
    if (isSecond(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else first = event;
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("input", () => (first = null));
}
