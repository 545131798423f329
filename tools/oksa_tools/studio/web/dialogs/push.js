import { Refusal, address, get } from "../api.js";
import { button, empty, field, fill, gradeBadge, h, table } from "../dom.js";
import { refreshLine, showPiece } from "../drawer/line.js";
import { count, dateAndTime, shortRevision } from "../format.js";
import { command, refresh } from "../session.js";
import { store } from "../store.js";
import { mainAction, openDialog } from "./dialog.js";

const revision = (hash) => h("code", {}, shortRevision(hash));

function effects({ compared, changes, runsAlready }, close) {
  if (runsAlready) return h("p.headline", {}, "The station runs this painting already.");
  if (!compared)
    return h("p.advice", {}, "The station has no recent piece with an image, so the effect cannot be shown.");
  const turned = (accept) => changes.filter((piece) => piece.accept !== accept && piece.then.accept === accept).length;
  return [
    h(
      "p.headline",
      {},
      h("strong", {}, `${changes.length || "None"} of ${count(compared, "recent piece")}`),
      " would change grade.",
    ),
    changes.length > 0 && [
      turned(true) > 0 && h("p.advice", {}, `${count(turned(true), "rejected piece")} would be accepted.`),
      turned(false) > 0 && h("p.advice", {}, `${count(turned(false), "accepted piece")} would be rejected.`),
      h(
        "div.scroll",
        {},
        table(
          ["", "Piece", "Was", "Would be", "Because"],
          changes.map((piece) => [
            piece.hasImages &&
              h("img", { src: address("boards/preview", { key: piece.boards[0] }), alt: "", loading: "lazy" }),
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
          ]),
        ),
      ),
    ],
  ];
}

/** Shows what a push would change, and pushes once that is confirmed. */
export async function openPushDialog() {
  const content = h("div.chooser", {}, empty("Inspecting the latest pieces again…"));
  const note = h("input", { maxLength: 500, placeholder: "Why this change?" });
  const confirm = mainAction("Push", { disabled: true });
  let preview, replacing;
  const dialog = openDialog(
    `Push to ${store.station}`,
    [content, field("Note for the history", note)],
    [confirm],
    async () => {
      const { conflict } = await command("line/push", { revision: preview.revision, note: note.value, replacing });
      if (!conflict) return refreshLine();
      replacing = conflict.revision;
      confirm.textContent = "Replace it";
      throw new Refusal(
        `The station runs a revision that this painting did not start from: ${conflict.action} by ${conflict.who}, ${dateAndTime(conflict.time)} (${conflict.summary}). Nothing was pushed.`,
      );
    },
  );
  try {
    await refresh(); // after any strokes that are on their way
    preview = await get("line/preview");
    fill(
      content,
      effects(preview, () => dialog.close()),
      h(
        "small",
        {},
        "Revision ",
        revision(preview.revision),
        " replaces ",
        revision(preview.running),
        " between two pieces.",
      ),
    );
    confirm.disabled = false;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill(content, h("p.problem", {}, error.message));
  }
}

/** Shows the station's changes of revision, with buttons to roll back. */
export async function openHistory() {
  const changes = await get("line/history");
  const [latest] = changes;
  const rows = changes.map((change) => [
    dateAndTime(change.time),
    change.who,
    [`${change.action}: ${change.summary}`, h("small", {}, change.note)],
    revision(change.revision),
    change === latest
      ? h("span.tag", {}, "Running")
      : change.revision !== latest.revision &&
        change.number === latest.number &&
        h("button", { value: change.revision }, "Return to this"),
  ]);
  const dialog = openDialog(
    `History of ${store.station}`,
    h("div.scroll", {}, table(["When", "Who", "What", "Revision", ""], rows)),
    [h("button.danger", { value: "", disabled: latest.undo === null }, "Roll back the last change")],
    async (to) => {
      await command("line/rollback", { to: to || null });
      await refreshLine();
    },
    "Close",
  );
  dialog.querySelector(".actions [type=button]").focus();
}
