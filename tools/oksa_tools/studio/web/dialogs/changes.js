// Pushes and rollbacks. Each is shown first, and the station refuses it if someone has made a change since.
import { Refusal, address, get } from "../api.js";
import { button, empty, field, fill, gradeBadge, h, table } from "../dom.js";
import { refreshLine, showPiece } from "../drawer/line.js";
import { count, dateAndTime, shortRevision } from "../format.js";
import { command, refresh } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

/** Describes a row of the history. */
const describe = ({ action, who, time, summary, note }) =>
  `the ${action === "learn" ? "change" : action} by ${who}, ${dateAndTime(time)} (${[summary, note].filter(Boolean).join(": ")})`;

function effectOnPieces({ compared, pieces }, close) {
  if (!compared)
    return h("p.advice", {}, "The station has no recent piece with an image, so the effect cannot be shown.");
  const turned = (accept) => pieces.filter((piece) => piece.accept !== accept && piece.then.accept === accept).length;
  const row = (piece) => [
    piece.hasImages && h("img", { src: address("boards/preview", { key: piece.boards[0] }), alt: "", loading: "lazy" }),
    button(
      `#${piece.number}`,
      () => {
        showPiece(piece);
        close();
      },
      { title: "Show it beside the map" },
    ),
    gradeBadge(piece),
    gradeBadge(piece.then),
    h("small", {}, piece.then.reason),
  ];
  return [
    h(
      "p.headline",
      {},
      h("strong", {}, `${pieces.length || "None"} of ${count(compared, "recent piece")}`),
      " would change grade.",
    ),
    turned(true) > 0 && h("p.advice", {}, `${count(turned(true), "rejected piece")} would be accepted.`),
    turned(false) > 0 && h("p.advice", {}, `${count(turned(false), "accepted piece")} would be rejected.`),
    pieces.length > 0 && h("div.scroll", {}, table(["", "Piece", "Was", "Would be", "Because"], pieces.map(row))),
  ];
}

/** Shows what a change would do. Its warnings have a box that must be ticked before the form can be sent. */
function effects(preview, close) {
  const { changes, kept, warnings } = preview;
  return [
    changes.length
      ? [h("p", {}, h("strong", {}, "It changes: "), changes.join(", "), "."), effectOnPieces(preview, close)]
      : h("p.headline", {}, "The station runs all of this already."),
    kept.length > 0 && h("p.muted", {}, `The station keeps its own ${kept.join(", ")}.`),
    warnings.length > 0 && [
      h(
        "ul.problem",
        {},
        warnings.map((text) => h("li", {}, `${text[0].toUpperCase()}${text.slice(1)}.`)),
      ),
      h(
        "label.check",
        {},
        h("input", { type: "checkbox", required: true }),
        "That is meant, and the mill is ready for it",
      ),
    ],
  ];
}

/** Loads a preview into `content`, and returns it. `draw` makes its elements. A refusal is shown, and gives null. */
async function showPreview(content, path, query, draw, preface) {
  fill(content, empty("Asking the station, and inspecting the latest pieces again…"));
  try {
    await refresh(); // after any strokes that are on their way
    const preview = await get(path, query);
    fill(content, preface && h("p.advice", { role: "alert" }, preface), draw(preview));
    return preview;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill(content, h("p.problem", {}, error.message));
    return null;
  }
}

const lookAgain = (outdated) => `${outdated} in the meantime, so nothing was done. This is how it stands now.`;

const conflict = ({ concerns, conflicts }) => [
  h("p.problem", { role: "alert" }, `This painting did not start from ${describe(concerns)}.`),
  h("p", {}, h("strong", {}, "You have both changed: "), conflicts.join("; "), "."),
  h(
    "p.muted",
    {},
    "Taking it in merges their change into your painting and saves that, for you to look at and push. Where you both changed the very same thing, theirs stays and yours is kept in a file.",
  ),
];

/** Shows what a push would change, and pushes once that is confirmed. */
export async function openPushDialog() {
  const content = h("div.chooser");
  const note = h("input", { maxLength: 500, placeholder: "Why this change?" });
  const noteField = field("Note for the history", note);
  const confirm = mainAction("Push", { value: "push" });
  const takeIn = mainAction("Take in their change", { value: "merge" });
  const replace = h("button.danger", { value: "replace" }, "Replace it");
  let preview, replacing;

  async function look(preface) {
    confirm.disabled = takeIn.hidden = replace.hidden = true;
    const draw = (shown) => (shown.conflicts.length ? conflict(shown) : effects(shown, () => dialog.close()));
    preview = await showPreview(content, "line/preview", replacing ? { replacing } : {}, draw, preface);
    const conflicts = preview?.conflicts.length > 0;
    confirm.disabled = !preview || conflicts;
    confirm.hidden = noteField.hidden = conflicts;
    takeIn.hidden = replace.hidden = !conflicts;
    return false;
  }

  const dialog = openDialog(
    `Push to ${store.station}`,
    [content, noteField],
    [confirm, takeIn, replace],
    async (action) => {
      if (action === "merge") return takeInStation();
      if (action === "replace") {
        replacing = preview.running;
        return look(`This replaces ${describe(preview.concerns)}.`);
      }
      const { revision, seen, warnings } = preview;
      const { outdated } = await command("line/push", {
        revision,
        seen,
        replacing,
        note: note.value,
        confirmed: warnings.length > 0,
      });
      if (!outdated) return void refreshLine();
      replacing = undefined;
      return look(lookAgain(outdated));
    },
  );
  dialog.classList.add("broad");
  look();
}

/** Merges what others have changed on the station into the painting. */
export async function takeInStation() {
  await command("line/merge");
  refreshLine();
}

/** Shows what a return to the revision `to` would do, or an undo of the last change by a person, and does it. */
export function openRollbackDialog(to = null) {
  const content = h("div.chooser");
  const confirm = mainAction(to ? "Return to it" : "Roll back");
  let preview;

  async function look(preface) {
    confirm.disabled = true;
    const draw = (shown) => [
      shown.concerns && h("p.headline", {}, `This undoes ${describe(shown.concerns)}.`),
      effects(shown, () => dialog.close()),
    ];
    preview = await showPreview(content, "line/rollback", to ? { to } : {}, draw, preface);
    confirm.disabled = !preview;
    return false;
  }

  const title = to ? `Return ${store.station} to revision ${shortRevision(to)}` : `Roll back ${store.station}`;
  const dialog = openDialog(title, content, [confirm], async () => {
    const { outdated } = await command("line/rollback", { to, seen: preview.seen });
    return outdated ? look(lookAgain(outdated)) : void refreshLine();
  });
  dialog.classList.add("broad");
  look();
}
