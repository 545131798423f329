// The station's latest pieces, and those to review.
import { Refusal, get, newest } from "../api.js";
import { colourOf } from "../classes.js";
import { button, byId, empty, gradeBadge, h } from "../dom.js";
import { clock, count, number, percent } from "../format.js";
import { showBoard } from "../session.js";
import { merge, set, store, watch } from "../store.js";

const POLL_MS = 1000;
const SKETCH = 100; // px

/** Fetches the station's status and latest pieces. The pieces stay in sight while it does not answer. */
export const refreshLine = newest(
  () => get("line"),
  (line) => merge({ line: line.unreachable ? { ...line, problems: [], pieces: store.line?.pieces ?? [] } : line }),
);

/** Fetches them every POLL_MS while the page is visible. */
export async function followLine() {
  try {
    if (!document.hidden && !store.ended) await refreshLine();
  } finally {
    setTimeout(followLine, POLL_MS);
  }
}

/** Shows a recorded piece's first face beside the map. */
export const showPiece = (piece) => showBoard(piece.boards[0], null, piece);

/** Draws the piece's defects from its record, so that no image has to leave the station for it. */
function sketch({ size, defects }) {
  const canvas = h("canvas", { width: SKETCH, height: SKETCH });
  const context = canvas.getContext("2d");
  const [across, along] = size?.map((mm) => SKETCH / mm) ?? [];
  for (const [name, [x, y, width, height]] of defects) {
    context.fillStyle = colourOf(name);
    context.fillRect(x * across - 2, y * along - 2, width * across + 4, height * along + 4);
  }
  return canvas;
}

/** Makes a piece's card. Its badge is what the line gave. */
const card = (piece, caption) =>
  button(
    [
      sketch(piece),
      h(
        "span",
        {},
        h("span.row", {}, gradeBadge(piece), h("span.name", {}, `#${piece.number}`)),
        h("small.name", {}, caption),
      ),
    ],
    () => showPiece(piece),
    { className: "piece", title: piece.reason },
  );

const cards = (pieces, caption, whenEmpty) =>
  pieces.length
    ? h(
        "div.pieces",
        {},
        pieces.map((piece) => card(piece, caption(piece))),
      )
    : empty(whenEmpty);

/** Counts the unknown defects if there are any, since those are the ones to teach. */
function describeDefects(defects) {
  const unknown = defects.filter(([name]) => name === "unknown").length;
  return unknown ? `${unknown} unknown` : count(defects.length, "defect");
}

let shownPiece;

export const piecesTab = {
  label: "Line",
  shown: () => store.station,
  identity() {
    if (!byId("drawer-body").querySelector(".piece:hover")) shownPiece = store.line?.pieces[0]?.id; // hold still under the pointer
    return [shownPiece, store.line?.unreachable, store.line?.problems];
  },
  body() {
    if (!store.line) return { element: empty("Waiting for the station…") };
    const { unreachable, problems, rate, pieces } = store.line;
    return {
      summary: unreachable
        ? "The station does not answer"
        : problems.map(({ text }) => text).join(" · ") || `${number(rate ?? 0)} pieces a minute`,
      element: cards(
        pieces,
        (piece) => `${clock(piece.time)} · ${describeDefects(piece.defects)}`,
        unreachable ?? "No piece has passed yet.",
      ),
    };
  },
};

/** The records that were judged in this tab, by operator. The station's list may be older than a verdict. */
const judged = new Map();
export const judgedBy = (operator) => judged.get(operator) ?? judged.set(operator, new Set()).get(operator);

/** Returns the pieces of the review queue that still wait for this operator. */
export const waitingPieces = () => (store.queue ?? []).filter(({ id }) => !judgedBy(store.operator).has(id));

const loadQueue = newest(async () => {
  try {
    return { queue: await get("line/review", { operator: store.operator }), queueProblem: null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { queue: null, queueProblem: error.message };
  }
}, set);

/** Fetches the queue anew behind the one in sight, so that no verdict waits for the station to sort its pieces. */
export const followQueue = () =>
  watch(["tab", "operator", "verdictReloads"], () => store.tab === "review" && loadQueue());

export const reviewTab = {
  label: "Review",
  shown: () => store.station,
  identity: () => [store.queueProblem, store.queue && waitingPieces().map(({ id, certainty }) => [id, certainty])],
  actions: () => button("Refresh", () => set({ verdictReloads: store.verdictReloads + 1 })),
  body() {
    if (!store.queue) return { element: empty(store.queueProblem ?? "Loading…") };
    const pieces = waitingPieces();
    const caption = ({ leansToAccept, certainty }) =>
      `leans to ${leansToAccept ? "accept" : "reject"}, ${percent(certainty, 0)}`;
    return { summary: "The least certain first", element: cards(pieces, caption, "Nothing is waiting for review.") };
  },
};
