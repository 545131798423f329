import { button, byId, fill, h, iconButton } from "../dom.js";
import { enqueue } from "../session.js";
import { set, store, watch } from "../store.js";
import { TOOLS } from "./tools.js";

const MAPS = { detection: "Detection", recognition: "Recognition" };
const LARGEST_BRUSH = 9;

export const showMap = (map) =>
  map !== store.map && set({ map, selection: new Set(), hover: null, pendingPaint: new Map() });
export const resizeBrush = (size) => set({ brushSize: Math.min(Math.max(size, 1), LARGEST_BRUSH) });
export const splitNodes = () => set({ split: store.split === 1 ? 2 : 1 });
export const nextSamples = () => set({ turn: store.turn + 1 });

/** Builds the bar above the map. */
export function mountToolbar(viewport) {
  const maps = Object.entries(MAPS).map(([map, label]) => button(label, () => showMap(map), { value: map }));
  const tools = Object.entries(TOOLS).map(([tool, { label, key }]) =>
    iconButton(tool, `${label} (${key})`, () => set({ tool }), { value: tool }),
  );
  const size = h("input.brush-size", {
    type: "range",
    min: 1,
    max: LARGEST_BRUSH,
    title: "Brush size ([ and ])",
    oninput: () => resizeBrush(size.valueAsNumber),
  });
  const undo = iconButton("undo", "Undo (Ctrl+Z)", () => enqueue({ type: "undo" }));
  const redo = iconButton("redo", "Redo (Ctrl+Shift+Z)", () => enqueue({ type: "redo" }));
  const split = iconButton("split", "Four samples a node (G)", splitNodes);
  const hide = iconButton("hide", "Hide the paint (hold T)", () => set({ peeking: !store.peeking }));
  fill(
    byId("toolbar"),
    h("div.segments", {}, maps),
    h("div.segments", {}, tools),
    size,
    h("span.grow"),
    h("div.group", {}, undo, redo),
    h(
      "div.group",
      {},
      hide,
      split,
      iconButton("shuffle", "Other samples (R)", nextSamples),
      iconButton("fit", "Fit the map (0)", () => viewport.fit()),
    ),
  );

  watch(["map", "tool", "brushSize", "split", "painting", "peeking"], () => {
    for (const choice of [...maps, ...tools]) choice.ariaPressed = [store.map, store.tool].includes(choice.value);
    Object.assign(size, { value: store.brushSize, disabled: store.tool !== "brush" });
    undo.disabled = !store.painting.canUndo;
    redo.disabled = !store.painting.canRedo;
    hide.ariaPressed = store.peeking;
    split.ariaPressed = store.split > 1;
  });
}
