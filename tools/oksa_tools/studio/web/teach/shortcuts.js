// The keys of Teach.
import { CLASS_KEYS } from "../classes.js";
import { store } from "../store.js";
import { forget, moreLike, toggleComplete } from "./actions.js";
import { namePointedAt, teachAnswers } from "./alike.js";
import { ask, skip } from "./asking.js";
import { nameOutline, openNewClassDialog } from "./naming.js";
import { closeOutline, exampleAtHand } from "./panel.js";

export const TEACH_HELP = [
  ["Click", "Outline a thing; drag for a box"],
  ["1 – 0, Q …", "Say what it is"],
  ["Enter", "Agree with the guess"],
  ["N", "Give it a new class"],
  ["Right click", "It is sound"],
  ["Shift click", "It is of the last class"],
  ["A", "Let Oksa ask"],
  ["S", "Skip the question"],
  ["L", "More like this"],
  ["Delete", "Remove the example"],
  ["C", "All its defects are marked"],
  ["T", "Hold to hide the outlines"],
  ["Esc", "Close the outline"],
  ["+ −", "Zoom the board"],
];

const name = (index) => (store.lesson === "alike" ? namePointedAt : nameOutline)(store.painting.classes[index]?.name);

/** Returns what each key does. A key that is held down answers only once. */
export const teachKeys = (board) => ({
  ...Object.fromEntries([...CLASS_KEYS].map((key, index) => [key, ({ repeat }) => repeat || name(index)])),
  enter: ({ repeat }) => repeat || (store.lesson === "alike" ? teachAnswers() : nameOutline(store.outline?.guess)),
  n: openNewClassDialog,
  a: ask,
  s: skip,
  l: () => exampleAtHand() && moreLike(exampleAtHand()),
  c: toggleComplete,
  delete: () => store.outline?.example && forget([store.outline.example]),
  escape: () => board.cancel() || closeOutline(),
  "+": () => board.zoom(1.4),
  "-": () => board.zoom(1 / 1.4),
});
