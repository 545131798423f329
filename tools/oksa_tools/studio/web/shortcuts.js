import { stepBoard } from "./board/panel.js";
import { openDialog } from "./dialogs/dialog.js";
import { save } from "./dialogs/files.js";
import { h } from "./dom.js";
import { nextSamples, resizeBrush, showMap, splitNodes } from "./map/toolbar.js";
import { TOOLS } from "./map/tools.js";
import { chooseClass } from "./panels/sidebar.js";
import { enqueue, paint } from "./session.js";
import { set, store } from "./store.js";
import { TEACH_HELP, teachKeys } from "./teach/shortcuts.js";

const MAP_HELP = [
  ...Object.values(TOOLS).map(({ key, label }) => [key, label]),
  ["1 – 9", "Choose a class"],
  ["[ ]", "Smaller or larger brush"],
  ["M", "The other map"],
  ["T", "Hold to hide the paint"],
  ["G", "One or four samples a node"],
  ["R", "Other samples"],
  ["Arrows", "Move the pick on the map"],
  ["Enter", "Paint the picked nodes"],
  ["Esc", "Cancel a lasso, or pick nothing"],
  ["+ − 0", "Zoom in, out, or to fit"],
  ["Space", "Hold and drag to pan"],
];
const HELP = [
  ["X", "Switch between Teach and Maps"],
  [", .", "Previous or next image"],
  ["Ctrl Z", "Undo"],
  ["Ctrl Shift Z", "Redo"],
  ["Ctrl S", "Save"],
  ["?", "These shortcuts"],
];

/** Opens the list of keys. */
export function openShortcuts() {
  openDialog("Shortcuts", [
    h(
      "dl.shortcuts",
      {},
      [...(store.mode === "teach" ? TEACH_HELP : MAP_HELP), ...HELP].map(([keys, effect]) => [
        h("dt", {}, h("kbd", {}, keys)),
        h("dd", {}, effect),
      ]),
    ),
    h("p.muted", {}, "On a touch screen, one finger paints or outlines, and two pan and zoom."),
  ]);
}

/** A field for a whole number takes only digits, so that it swallows no shortcut. */
const isTyping = ({ target, key }) =>
  target.matches("input:not([type=range], [type=checkbox])") && (target.type !== "number" || /^\d$/.test(key));

let clicked = null;
addEventListener("pointerdown", ({ target }) => (clicked = target.closest("button, select, input")), true);

/** Enter belongs to a control that the keyboard has led to, but not to one that has the focus from a click. */
const isTabbedTo = (target) =>
  target.matches("input[type=number]") || (target.matches("button, select, input") && target !== clicked);

/** Makes the keys work, except while a dialog is open or text is being typed. */
export function listenForShortcuts(mapViewport, boardViewport) {
  const common = {
    x: () => set({ mode: store.mode === "teach" ? "maps" : "teach" }),
    t: () => set({ peeking: true }),
    ",": () => stepBoard(-1),
    ".": () => stepBoard(1),
    "?": openShortcuts,
  };
  const maps = {
    ...Object.fromEntries(Object.entries(TOOLS).map(([tool, { key }]) => [key.toLowerCase(), () => set({ tool })])),
    ...Object.fromEntries(Array.from({ length: 9 }, (_, index) => [index + 1, () => chooseClass(index)])),
    "[": () => resizeBrush(store.brushSize - 1),
    "]": () => resizeBrush(store.brushSize + 1),
    m: () => showMap(store.map === "detection" ? "recognition" : "detection"),
    g: splitNodes,
    r: nextSamples,
    escape: () => mapViewport.cancel() || set({ selection: new Set(), spot: null }),
    "+": () => mapViewport.zoom(1.4),
    "-": () => mapViewport.zoom(1 / 1.4),
    0: () => mapViewport.fit(),
  };
  const plainKeys = { maps: { ...common, ...maps }, teach: { ...common, ...teachKeys(boardViewport) } };
  const withControl = {
    z: (event) => enqueue({ type: event.shiftKey ? "redo" : "undo" }),
    y: () => enqueue({ type: "redo" }),
    s: save,
  };
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || isTyping(event)) return;
    if (event.key === "Enter" && store.mode === "maps" && event.target === document.body) return paint(store.selection);
    if (event.key === "Enter" && isTabbedTo(event.target)) return;
    const plain = plainKeys[store.mode];
    // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const action = ((event.ctrlKey && !event.altKey) || event.metaKey ? withControl : plain)[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    if (event.target.type === "number") event.target.blur();
    action(event);
  });
  addEventListener("blur", () => set({ peeking: false }));
  addEventListener("keyup", (event) => event.key.toLowerCase() === "t" && set({ peeking: false }));
}
