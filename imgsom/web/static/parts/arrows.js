// Arrow keys walk among the elements marked data-stop, by where they lie on the screen.

const DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const SIDEWAYS_COST = 3;

export function moveFocusByArrows(event) {
  const { target, currentTarget: main } = event;
  const direction = DIRECTIONS[event.key];
  if (!direction || event.altKey || event.metaKey) return;
  const stops = [...main.querySelectorAll("[data-stop]")];
  const entering = target === main && event.key === "ArrowRight";
  const next = entering ? stops[0] : stops.includes(target) && nearest(target, stops, direction);
  if (!next) return;
  event.preventDefault();
  next.focus();
}

function nearest(start, stops, [right, down]) {
  const from = start.getBoundingClientRect();
  let best = { cost: Infinity };
  for (const stop of stops) {
    const to = stop.getBoundingClientRect();
    const x = to.x + to.width / 2 - (from.x + from.width / 2);
    const y = to.y + to.height / 2 - (from.y + from.height / 2);
    const ahead = x * right + y * down;
    const cost = ahead + SIDEWAYS_COST * Math.abs(x * down + y * right);
    const clear = Math.abs(from.width * right + from.height * down) / 2;
    if (ahead > clear && cost < best.cost) best = { cost, stop };
  }
  return best.stop;
}
