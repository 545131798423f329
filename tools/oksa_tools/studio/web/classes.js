// The classes of the map that is shown.
import { store } from "./store.js";

export const ZONES = [
  { name: "sound", colour: "#009e73", hint: "Good surface" },
  { name: "doubtful", colour: "#56b4e9", hint: "Only extends a defect" },
  { name: "suspect", colour: "#ee3377", hint: "Starts a defect" },
];
const UNKNOWN_COLOUR = "#ffffff";

export const classesOf = (map) => (map === "detection" ? ZONES : store.painting.classes);
export const currentPot = () => Math.min(store.pots[store.map], classesOf(store.map).length - 1);
export const colourOf = (name) => store.painting.classes.find((known) => known.name === name)?.colour ?? UNKNOWN_COLOUR;
export const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

/** The class of each node, wet paint included. */
export function nodeClasses(map) {
  const classes = store.painting[map];
  return map === store.map && store.wet.size ? classes.map((dry, node) => store.wet.get(node) ?? dry) : classes;
}
