// Oksa asks: one question after another, and how much the answers still help.
import { newest, post } from "../api.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { set, store, watch } from "../store.js";
import { passed, visit } from "./actions.js";

const FULL_METER = 0.4; // the share of changed guesses at which the meter is full
const answered = []; // each question that was answered, with the hash of the examples before that

async function present(question) {
  set({ outline: null });
  await visit(question.board);
  set({ outline: question });
}

const fetchQuestion = newest(
  () => post("teach/ask", { passed }),
  ({ question, ...benefit }) => {
    if (store.lesson !== "ask") return;
    set({ benefit: { ...benefit, exhausted: !question } });
    if (question) return present(question);
  },
);

/** Starts the questions, or goes on to the next. */
export function ask() {
  set({ lesson: "ask", outline: null, spot: null });
  return fetchQuestion();
}

/** Passes over the open question. */
export function skip() {
  if (store.lesson !== "ask" || !store.outline) return;
  if (store.outline.place) passed.push(store.outline.place);
  return ask();
}

/** Notes that a question was answered while the examples had this hash, so that Undo can put it again. */
export const noteAnswer = (question, hash) => answered.push({ question, hash });

/** Puts a question again when Undo has taken its answer back. */
export function followUndo() {
  watch(["painting"], () => {
    const { canRedo, examples } = store.painting;
    if (store.lesson === "ask" && canRedo && answered.length && answered.at(-1).hash === examples.hash)
      present(answered.pop().question);
  });
}

/** Returns what says whether more answers are worth giving. */
export function describeBenefit() {
  if (!store.benefit) return null;
  const { answers, recent, recent_change: change, settled } = store.benefit;
  const verdict = settled
    ? "More answers have stopped helping. It is time to Learn."
    : !recent
      ? "This will show how much your answers help."
      : `The last ${recent} changed its guess on ${percent(change, 0)} of the findings.`;
  return h(
    `div.benefit${settled ? ".settled" : ""}`,
    {},
    h(
      "div.row",
      {},
      h("strong", {}, count(answers, "new example")),
      h("span.meter.grow", { "--share": Math.min(change / FULL_METER, 1) }),
    ),
    h("small", {}, verdict),
  );
}
