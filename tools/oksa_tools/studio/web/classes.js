// The classes of the map that is shown.
import { store } from "./store.js";

export const ZONES = [
  { name: "sound", colour: "#009e73", hint: "Good surface" },
  { name: "doubtful", colour: "#56b4e9", hint: "Only extends a defect" },
  { name: "suspect", colour: "#ee3377", hint: "Starts a defect" },
];
export const CLASS_KEYS = "1234567890qweryuiop"; // in Teach
const UNKNOWN_COLOUR = "#ffffff";

/** Returns what a map can be painted with: the zones, or the recipe's classes. */
export const classesOf = (map) => (map === "detection" ? ZONES : store.painting.classes);

/** Returns the class that the tools paint with on the shown map. It is undefined if the chosen one is gone. */
export const currentClass = () => classesOf(store.map).find(({ name }) => name === store.chosenClass[store.map]);

/** Returns the colour of a class name. */
export const colourOf = (name) => store.painting.classes.find((known) => known.name === name)?.colour ?? UNKNOWN_COLOUR;

/** Splits "#rrggbb" into [red, green, blue], each 0 to 255. */
export const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

/** Returns each node's class index, with the paint that the server has yet to confirm. */
export function nodeClasses(map) {
  const classes = store.painting[map];
  return map === store.map && store.pendingPaint.size
    ? classes.map((confirmed, node) => store.pendingPaint.get(node) ?? confirmed)
    : classes;
}
