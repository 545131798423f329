// Under a station's piece: what the line did with it, and the operator's own verdict.
import { post } from "../api.js";
import { button, byId, fill, gradeBadge, h, select, toast } from "../dom.js";
import { showPiece } from "../drawer/line.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { showBoard } from "../session.js";
import { remember, set, store, watch } from "../store.js";

const CONFIDENCES = [
  [1, "Sure"],
  [0.6, "Fairly sure"],
  [0.2, "Unsure"],
];

/** Builds the bar in which an operator judges the shown piece. */
export function mountOverrule() {
  remember("operator", localStorage);
  const operator = h("input", {
    placeholder: "Your name",
    maxLength: 64,
    value: store.operator,
    onchange: () => set({ operator: operator.value }),
  });
  const confidence = select(CONFIDENCES, { "aria-label": "Confidence" });

  async function giveVerdict(verdict) {
    const { piece, queue, tab } = store;
    const { warning, verdict: stored } = await post("line/feedback", {
      record: piece.id,
      operator: operator.value.trim(),
      confidence: Number(confidence.value),
      ...verdict,
    });
    toast(
      warning ?? `Stored: ${stored.operator} ${stored.accept ? "accepts" : "rejects"} piece ${piece.number}.`,
      warning ? "error" : "info",
    );
    confidence.selectedIndex = 0;
    set({ verdictReloads: store.verdictReloads + 1 });
    const next = tab === "review" && queue.find(({ id }) => id !== piece.id);
    if (next) showPiece(next);
  }

  watch(["piece", "boardKey"], () => {
    const { piece, boardKey } = store;
    byId("overrule").hidden = !piece;
    fill(
      byId("overrule"),
      piece && [
        h(
          "div.row",
          {},
          h("span.muted", {}, `At ${clock(piece.time)} the line gave`),
          h("span", { title: piece.reason }, gradeBadge(piece)),
          operator,
          piece.boards.length > 1 &&
            h(
              "div.segments",
              {},
              piece.boards.map((key, face) =>
                button(`Face ${face + 1}`, () => showBoard(key, null, piece), { ariaPressed: key === boardKey }),
              ),
            ),
        ),
        h(
          "div.row",
          {},
          confidence,
          h("span.grow"),
          button([icon("accept"), "Accept"], () => giveVerdict({ accept: true })),
          button([icon("reject"), "Reject"], () => giveVerdict({ accept: false })),
          select([["", "Grade"], ...store.recipe.grades.map((grade) => [grade, grade])], {
            "aria-label": "Give a grade",
            onchange: ({ target }) => target.value && giveVerdict({ grade: target.value }),
          }),
        ),
      ],
    );
  });
}
