import { stepBoard } from "./board/panel.js";
import { openDialog } from "./dialogs/dialog.js";
import { save } from "./dialogs/files.js";
import { h } from "./dom.js";
import { nextSamples, resizeBrush, showMap, splitNodes } from "./map/toolbar.js";
import { TOOLS } from "./map/tools.js";
import { chooseClass } from "./panels/sidebar.js";
import { enqueue, paint } from "./session.js";
import { set, store } from "./store.js";

const HELP = [
  ...Object.values(TOOLS).map(({ key, label }) => [key, label]),
  ["1 – 9", "Choose a class"],
  ["[ ]", "Smaller or larger brush"],
  ["Ctrl Z", "Undo"],
  ["Ctrl Shift Z", "Redo"],
  ["M", "The other map"],
  ["T", "Hold to hide the paint"],
  ["G", "One or four samples a node"],
  ["R", "Other samples"],
  [", .", "Previous or next image"],
  ["Arrows", "Move the pick on the map"],
  ["Enter", "Paint the picked nodes"],
  ["Esc", "Cancel a lasso, or pick nothing"],
  ["+ − 0", "Zoom in, out, or to fit"],
  ["Space", "Hold and drag to pan"],
  ["Ctrl S", "Save"],
  ["?", "These shortcuts"],
];

/** Opens the list of keys. */
export function openShortcuts() {
  openDialog("Shortcuts", [
    h(
      "dl.shortcuts",
      {},
      HELP.map(([keys, effect]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, effect)]),
    ),
    h("p.muted", {}, "On a touch screen, one finger paints and two pan and zoom."),
  ]);
}

/** A field for a whole number takes only digits, so that it swallows no shortcut. */
const isTyping = ({ target, key }) =>
  target.matches("input:not([type=range], [type=checkbox])") && (target.type !== "number" || /^\d$/.test(key));

/** Makes the keys work, except while a dialog is open or text is being typed. */
export function listenForShortcuts(mapViewport) {
  const plain = {
    ...Object.fromEntries(Object.entries(TOOLS).map(([tool, { key }]) => [key.toLowerCase(), () => set({ tool })])),
    ...Object.fromEntries(Array.from({ length: 9 }, (_, index) => [index + 1, () => chooseClass(index)])),
    "[": () => resizeBrush(store.brushSize - 1),
    "]": () => resizeBrush(store.brushSize + 1),
    m: () => showMap(store.map === "detection" ? "recognition" : "detection"),
    t: () => set({ peeking: true }),
    g: splitNodes,
    r: nextSamples,
    ",": () => stepBoard(-1),
    ".": () => stepBoard(1),
    escape: () => mapViewport.cancel() || set({ selection: new Set(), spot: null }),
    "+": () => mapViewport.zoom(1.4),
    "-": () => mapViewport.zoom(1 / 1.4),
    0: () => mapViewport.fit(),
    "?": openShortcuts,
  };
  const withControl = {
    z: (event) => enqueue({ type: event.shiftKey ? "redo" : "undo" }),
    y: () => enqueue({ type: "redo" }),
    s: save,
  };
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || isTyping(event)) return;
    if (event.key === "Enter" && event.target === document.body) return paint(store.selection);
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
