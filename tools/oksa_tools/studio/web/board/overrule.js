// Under a station's piece: what the line did with it, and the operators' verdicts.
import { get, newest, post } from "../api.js";
import { button, byId, fill, gradeBadge, h, select, toast } from "../dom.js";
import { judgedBy, showPiece, waitingPieces } from "../drawer/line.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { showBoard } from "../session.js";
import { remember, set, store, watch } from "../store.js";
import { isLoaded } from "./drawing.js";

const CONFIDENCES = [
  [1, "Sure"],
  [0.6, "Fairly sure"],
  [0.2, "Unsure"],
];
const LOOK_MS = 500; // A piece is in sight this long before it takes a verdict, which outlasts a double click.

/** Tells whether the page shows this piece's picture, or says that the station kept none. */
const isInSight = (piece) =>
  piece.boards.includes(store.boardKey) &&
  (store.board ? store.board.key === store.boardKey && isLoaded() : store.boardProblem && !piece.hasImages);

const reloadVerdicts = () => set({ verdictReloads: store.verdictReloads + 1 });

async function withdraw(piece, operator) {
  await post("line/withdraw", { record: piece.id, operator });
  for (const name of [operator, store.operator]) judgedBy(name).delete(piece.id);
  toast(`Withdrawn: the verdict of ${operator} on piece ${piece.number}.`);
  set({ lastVerdict: null });
  showPiece(piece);
  reloadVerdicts();
}

const verdictNote = (piece, { operator, accept, grade }, naming) =>
  h(
    "div.row",
    {},
    h(
      "small.grow",
      {},
      `${operator} ${grade ? `gave ${grade} to` : accept ? "accepted" : "rejected"} ${naming ? `piece ${piece.number}` : "it"}`,
    ),
    button("Withdraw", () => withdraw(piece, operator), { className: "plain" }),
  );

/** Builds the bar in which an operator judges the shown piece. */
export function mountOverrule() {
  remember("operator", localStorage);
  const operator = h("input", {
    placeholder: "Your name",
    maxLength: 64,
    value: store.operator,
    onchange: () => set({ operator: operator.value.trim() }),
  });
  const confidence = select(CONFIDENCES, { "aria-label": "Confidence" });
  const grade = select([], { "aria-label": "Grade", onchange: enable });
  const verdictButton = (label, verdict) => button(label, ({ detail }) => detail < 2 && giveVerdict(verdict()));
  const accept = verdictButton([icon("accept"), "Accept"], () => ({ accept: true }));
  const reject = verdictButton([icon("reject"), "Reject"], () => ({ accept: false }));
  const give = verdictButton("Give", () => ({ grade: grade.value }));
  const [heading, faces, verdicts] = [h("span.row"), h("div.segments"), h("div.verdicts")];
  fill(
    byId("overrule"),
    faces,
    h("div.row", {}, heading, h("span.grow"), operator, confidence),
    h("div.row", {}, accept, reject, h("span.grow"), grade, give),
    verdicts,
  );

  let seen = null; // the piece that has been in sight for LOOK_MS
  let sending = false;
  let timer, timedPiece;

  function enable() {
    accept.disabled = reject.disabled = sending || !store.piece || seen !== store.piece.id;
    give.disabled = accept.disabled || !grade.value;
  }

  async function giveVerdict(verdict) {
    const { piece } = store;
    set({ operator: operator.value.trim() });
    sending = true;
    enable();
    try {
      const request = { record: piece.id, operator: store.operator, confidence: Number(confidence.value), ...verdict };
      const { warning, verdict: stored } = await post("line/feedback", request);
      if (warning) toast(`Stored, but ${warning}.`, "error");
      judgedBy(store.operator).add(piece.id);
      confidence.selectedIndex = grade.selectedIndex = 0;
      set({ lastVerdict: { piece, verdict: stored } });
      reloadVerdicts();
      const [next] = store.tab === "review" && store.piece === piece ? waitingPieces() : [];
      if (next) showPiece(next);
    } finally {
      sending = false;
      enable();
    }
  }

  watch(["piece", "boardKey", "board", "surface", "boardProblem"], () => {
    const inSight = store.piece && isInSight(store.piece) ? store.piece.id : null;
    if (inSight !== timedPiece) {
      clearTimeout(timer);
      [timedPiece, seen] = [inSight, null];
      timer = setTimeout(() => {
        seen = inSight;
        enable();
      }, LOOK_MS);
    }
    enable();
  });

  let grades;
  watch(["line"], () => {
    if (!store.line?.grades || grades === (grades = JSON.stringify(store.line.grades))) return;
    fill(grade, ...select([["", "Grade"], ...store.line.grades.map((name) => [name, name])]).children);
    grade.selectedIndex = 0;
  });

  watch(["piece", "boardKey"], () => {
    const { piece, boardKey } = store;
    byId("overrule").hidden = !piece;
    if (!piece) return;
    fill(
      heading,
      h("span.muted", {}, "The line gave"),
      h("span", { title: `${clock(piece.time)}: ${piece.reason}` }, gradeBadge(piece)),
    );
    faces.hidden = piece.boards.length < 2;
    fill(
      faces,
      piece.boards.map((key, face) =>
        button(`Face ${face + 1}`, () => showBoard(key, null, piece), { ariaPressed: key === boardKey }),
      ),
    );
  });

  const drawVerdicts = (piece, stored) => {
    const last = store.lastVerdict;
    const own = stored.length || last?.piece.id !== piece.id ? stored : [last.verdict];
    fill(
      verdicts,
      own.map((verdict) => verdictNote(piece, verdict, false)),
      last && last.piece.id !== piece.id && verdictNote(last.piece, last.verdict, true),
    );
  };
  const loadVerdicts = newest(
    async (piece) => [piece, await get("line/verdicts", { id: piece.id }).catch(() => [])],
    (answer) => drawVerdicts(...answer),
  );
  watch(["piece", "verdictReloads"], () => {
    if (!store.piece) return;
    drawVerdicts(store.piece, []);
    loadVerdicts(store.piece);
  });
}
