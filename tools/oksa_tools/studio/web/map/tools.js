// Each tool turns a press on the map into a gesture.
import { nodeClasses } from "../classes.js";
import { paint } from "../session.js";
import { set, store } from "../store.js";
import { brushed, enclosed, nodeAt, patch } from "./geometry.js";

const SMALLEST_LOOP = 0.7; // cells
const layout = () => store.maps[store.map];

function brush(start, event) {
  const gesture = crypto.randomUUID();
  let last = start;
  const move = (point) => {
    paint(brushed(layout(), last, point, store.brushSize), gesture);
    last = point;
  };
  if (event.pointerType !== "touch") {
    move(start);
    return { move };
  }
  // A finger paints once it has moved on or lifts, as a second finger may be on its way to pinch.
  let moving = false;
  return {
    move(point) {
      moving ||= Math.hypot(point.screenX - start.screenX, point.screenY - start.screenY) > 10;
      if (moving) move(point);
    },
    end: () => move(last),
  };
}

/** A loop takes the nodes inside it; a click takes the node under it. */
function loop(start, trace, take) {
  const points = [start];
  return {
    move(point) {
      points.push(point);
      trace(points);
    },
    cancel: () => trace(null),
    end() {
      trace(null);
      const clicked = points.every(({ x, y }) => Math.hypot(x - start.x, y - start.y) < SMALLEST_LOOP);
      take(clicked ? [nodeAt(layout(), start)].filter((node) => node !== null) : enclosed(layout(), points));
    },
  };
}

function pick(start, event, trace) {
  const kept = event.shiftKey ? store.selection : [];
  return loop(start, trace, (nodes) => set({ selection: new Set([...kept, ...nodes]), tab: "samples", spot: null }));
}

function fill(start) {
  const node = nodeAt(layout(), start);
  return { end: () => node !== null && paint(patch(layout(), nodeClasses(store.map), node)) };
}

export const TOOLS = {
  pick: {
    key: "V",
    label: "Pick",
    begin: pick,
    hint: "Click a node, or draw around several, to see their samples. Shift adds.",
  },
  brush: { key: "B", label: "Brush", begin: brush, hint: "Drag to paint. Right-click a node to see its samples." },
  lasso: {
    key: "L",
    label: "Lasso",
    begin: (start, _, trace) => loop(start, trace, paint),
    hint: "Draw around the nodes to paint.",
  },
  fill: { key: "F", label: "Fill", begin: fill, hint: "Click to paint a whole patch of one class." },
};
