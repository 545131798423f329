// Where operators disagree, and how well the learned decision follows them.
import { get } from "../api.js";
import { mainAction, openDialog } from "../dialogs/dialog.js";
import { button, empty, gradeBadge, h, table } from "../dom.js";
import { count, percent } from "../format.js";
import { command } from "../session.js";
import { set, store } from "../store.js";
import { showPiece } from "./line.js";

const reload = () => set({ verdictReloads: store.verdictReloads + 1 });

function confirmMode(sort) {
  const effect = sort
    ? "From the next piece, what the operators taught decides. It never passes a piece that breaks a hard rule."
    : "From the next piece, the grading rules alone decide.";
  openDialog(
    sort ? "Let the learned decision sort" : "Back to shadow mode",
    h("p", {}, effect),
    [mainAction("Switch")],
    async () => {
      await command("line/mode", { sort });
      reload();
    },
  );
}

function standing({ mode, agreement: { pieces, learned, rules, objection } }) {
  const sorting = mode === "sort";
  return (
    mode !== "none" &&
    h(
      "div.row.standing",
      {},
      h("span.tag", {}, sorting ? "Sorting" : "In shadow"),
      h(
        "span.grow",
        {},
        `Over ${count(pieces, "verdict")}, the learned decision agrees with operators on ${percent(learned, 0)}, and the rules on ${percent(rules, 0)}. `,
        !sorting && objection && h("span.muted", {}, `It may not sort yet: ${objection}.`),
      ),
      button(sorting ? "Back to shadow" : "Let it sort", () => confirmMode(!sorting), {
        disabled: !sorting && Boolean(objection),
      }),
    )
  );
}

export const operatorsTab = {
  label: "Operators",
  shown: () => store.station,
  identity: () => [store.verdictReloads],
  actions: () => button("Refresh", reload),
  async body() {
    const answer = await get("line/operators");
    const { operators, pairs, disputes } = answer.disagreement;
    if (!operators.length)
      return { element: [standing(answer), empty("No operator has judged a piece yet. Start with the Review tab.")] };
    const visit = async (id) => showPiece(await get("line/piece", { id }));
    return {
      element: [
        standing(answer),
        h(
          "div.columns",
          {},
          table(
            ["Operator", "Verdicts", "Rejected", "Overruled the line"],
            operators.map(({ name, verdicts, rejected, overruled }) => [
              name,
              verdicts,
              percent(rejected / verdicts, 0),
              overruled,
            ]),
          ),
          pairs.length > 0 &&
            table(
              ["Pair", "Differed", "Expected to differ"],
              pairs.map(({ first, second, both_judged, differed, predicted }) => [
                `${first} and ${second}`,
                `${differed} of ${both_judged}`,
                percent(predicted, 0),
              ]),
            ),
          disputes.length > 0 &&
            table(
              ["Disputed piece", "Verdicts"],
              disputes.map((verdicts) => [
                button(`#${verdicts[0].plc_id || verdicts[0].piece}`, () => visit(verdicts[0].record)),
                h(
                  "div.gallery",
                  {},
                  verdicts.map(({ operator, accept }) => gradeBadge({ grade: operator, accept })),
                ),
              ]),
            ),
        ),
      ],
    };
  },
};
