// What the page says of a change to the examples. Each function returns a list of sentences.
import { count } from "../format.js";

const MOST_KINDS = 3;

/** Says whether new examples act already, or what else was done. The first sentence is a headline. */
export function describeOutcome({ examples, removed, complete, confirmed }) {
  if (removed) return [`Removed ${count(removed, "example")}.`];
  if (!examples)
    return complete
      ? [
          "This image is complete.",
          `${confirmed ? `${count(confirmed, "finding")} became examples. ` : ""}Learn takes all the rest of it as sound.`,
        ]
      : ["This image is no longer complete.", "Its examples say nothing about the rest of it."];
  const waiting = examples.filter(({ waits }) => waits).length;
  if (examples.length > 1)
    return [
      `${count(examples.length, "example")} added.`,
      waiting ? `${waiting} of them will act only after Learn.` : "They all act now.",
    ];
  const [{ name }] = examples;
  return waiting
    ? [`Shown as ${name}, but it waits for Learn.`, "The maps cannot take this one at once."]
    : [`Shown as ${name}.`, "It acts now."];
}

/** Says how many pieces' verdicts have changed, if any. */
export const describeVerdicts = ({ nowAccepted, nowRejected }) =>
  [
    nowAccepted > 0 && `${count(nowAccepted, "rejected piece is", "rejected pieces are")} now accepted.`,
    nowRejected > 0 && `${count(nowRejected, "accepted piece is", "accepted pieces are")} now rejected.`,
  ].filter(Boolean);

/** Says how the other findings have changed. */
export function describeEffects({ images, total, kinds }) {
  if (!images) return ["No images are open, to see what else changed."];
  if (!total) return [`Nothing else changed on ${count(images, "image")}.`];
  const listed = kinds.slice(0, MOST_KINDS).map(([was, now, n]) => `${n} ${was} → ${now}`);
  return [
    `${count(total, "other finding")} changed on ${count(images, "image")}:`,
    `${listed.join(", ")}${kinds.length > MOST_KINDS ? ", and more" : ""}.`,
  ];
}
