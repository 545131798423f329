// Clicks and drags on a board in Teach, and the outline that they make.
import { frame, isLoaded, overlap, screenBox, trace } from "../board/drawing.js";
import { button, fill, h } from "../dom.js";
import { set, store, watch } from "../store.js";
import { findThing, outlineThing, showThings } from "./actions.js";

const DRAG_PIXELS = 5;
const GRIP_PIXELS = 7;
const SHADE = "#00000030";
const MARGIN = 3; // CSS px, so that the frame hides none of the thing

/** Returns the open outline, if its board is in sight. */
export const shownOutline = () =>
  store.mode === "teach" && isLoaded() && store.outline?.board === store.board.key ? store.outline : null;

/** Returns which sides of the outline a point grips, as [left, top, right, bottom], or null. */
function gripped({ screenX, screenY }, viewport) {
  const outline = shownOutline();
  if (!outline) return null;
  const [x, y, width, height] = screenBox(viewport, outline.bbox);
  const axes = [
    [screenX - x, width],
    [screenY - y, height],
  ];
  if (axes.some(([at, size]) => at < -GRIP_PIXELS || at > size + GRIP_PIXELS)) return null;
  const [[left, right], [top, bottom]] = axes.map(([at, size]) => {
    const inner = Math.min(GRIP_PIXELS, size / 4);
    return [at < inner, at > size - inner];
  });
  return left || top || right || bottom ? [left, top, right, bottom] : null;
}

/** Shows by the pointer's shape which sides a drag would move. */
export function hintAtGrip(point, viewport) {
  const [left, top, right, bottom] = (point && gripped(point, viewport)) ?? [];
  const side = (top ? "n" : bottom ? "s" : "") + (left ? "w" : right ? "e" : "");
  viewport.element.style.cursor = side && `${side}-resize`;
}

/** A click outlines a thing. With the right button it is sound at once, and with Shift it is of the last class. */
async function click(board, point, { button, shiftKey }) {
  const name = button === 2 ? "sound" : shiftKey && store.lastShown;
  if (!name) return outlineThing(board, { point });
  await showThings([{ ...(await findThing(board, { point })), name }]);
  if (store.lesson !== "ask") set({ outline: null });
}

/** Returns the Viewport's gesture for a press: a click, a new box, or the move of the outline's sides. */
export function beginPointing(start, event, viewport) {
  if (!isLoaded()) return null;
  const { key, width, height } = store.board;
  const inImage = ({ x, y }) => [x, y / store.recipe.stretch];
  const [startX, startY] = inImage(start);
  const [grips, before] = [gripped(start, viewport), store.outline];
  function boxTo(point) {
    const [x, y] = inImage(point);
    const [left, top, across, along] = before?.bbox ?? [];
    const sides = grips
      ? [left, top, left + across, top + along].map((side, at) => side + grips[at] * (at % 2 ? y - startY : x - startX))
      : [startX, startY, x, y];
    const [x0, y0, x1, y1] = sides.map((side, at) => Math.min(Math.max(side, 0), at % 2 ? height : width));
    return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
  }
  return {
    move(point) {
      const moved = Math.hypot(point.screenX - start.screenX, point.screenY - start.screenY) > DRAG_PIXELS;
      if (moved || store.dragged) set({ dragged: boxTo(point) });
    },
    async end() {
      const box = store.dragged;
      const onImage = startX >= 0 && startY >= 0 && startX < width && startY < height;
      if (!box) return onImage ? click(key, [startX, startY], event) : undefined;
      // A corrected question is still that question.
      const kept = before?.place && (grips || overlap(box, before.bbox)) ? pickQuestion(before) : {};
      try {
        if (Math.min(box[2], box[3]) >= 1) await outlineThing(key, { box }, kept);
      } finally {
        set({ dragged: null });
      }
    },
    cancel: () => set({ dragged: null }),
  };
}

const pickQuestion = ({ place, guess, reason }) => ({ place, guess, reason });

/** Draws the box that is being dragged, or else the open outline, and shades the rest of the board. */
export function drawOutline(context, viewport) {
  const outline = store.dragged ? { bbox: store.dragged, polygons: [] } : shownOutline();
  if (!outline || store.peeking) return;
  const box = screenBox(viewport, outline.bbox);
  const [left, top, right, bottom] = [
    box[0] - MARGIN,
    box[1] - MARGIN,
    box[0] + box[2] + MARGIN,
    box[1] + box[3] + MARGIN,
  ];
  context.fillStyle = SHADE;
  context.fillRect(...screenBox(viewport, [0, 0, store.board.width, store.board.height]));
  context.clearRect(left, top, right - left, bottom - top);
  trace(context, viewport, outline.polygons, "#fff9", 0.75);
  frame(context, box, "#fff", { margin: MARGIN });
  context.fillStyle = "#fff";
  for (const x of [left, right]) for (const y of [top, bottom]) context.fillRect(x - 3, y - 3, 6, 6);
}

/** Puts a Mend button on each of the board's errors against its labels. Returns a function that moves them along. */
export function mountMendButtons(viewport) {
  const pins = viewport.element.appendChild(h("div.pins", { onpointerdown: (event) => event.stopPropagation() }));
  let mistakes = [];
  function place() {
    mistakes.forEach(({ bbox }, index) => {
      const [x, y, width, height] = screenBox(viewport, bbox);
      const left = Math.min(x + width + 5, viewport.width - 52);
      pins.children[index].style.translate = `${left}px ${y + height / 2 - 10}px`;
    });
  }
  watch(["board", "surface", "mode", "layers", "peeking"], () => {
    const offered = store.mode === "teach" && isLoaded() && store.layers.labels && !store.peeking;
    const board = store.board?.key;
    mistakes = offered ? store.board.mistakes : [];
    fill(
      pins,
      mistakes.map((truth) =>
        button("Mend", () => showThings([{ board, ...truth }]), {
          title: `Show it as ${truth.name}, as the labels say`,
        }),
      ),
    );
    place();
  });
  return place;
}
