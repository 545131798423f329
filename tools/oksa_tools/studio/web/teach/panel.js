// The panel beside the board in Teach: naming an outline, questions, look-alikes, and what the last example did.
import { get } from "../api.js";
import { openLearnDialog } from "../dialogs/learn.js";
import { button, byId, empty, fill, h, iconButton } from "../dom.js";
import { count, percent } from "../format.js";
import { enqueue } from "../session.js";
import { merge, set, store, watch } from "../store.js";
import { moreLike } from "./actions.js";
import { alikeCard } from "./alike.js";
import { ask, describeBenefit, followUndo } from "./asking.js";
import { keyed, namingCard } from "./naming.js";
import { describeEffects, describeOutcome, describeVerdicts } from "./wording.js";

const SEARCH_POLL_MS = 500;
const STEPS = [
  ["Show it", "Click a thing on the board, or drag a box around it. Then say what it is, or that it is sound."],
  ["Or let Oksa ask", "It picks what would teach it most. Each answer is one key."],
  ["Learn", "Examples act at once. Learn trains on them, so that their like is found everywhere."],
];

/** Returns the key of the example that More like this would start from. */
export const exampleAtHand = () => store.outline?.example ?? store.outcome?.examples?.at(-1).key;

function guide() {
  const steps = STEPS.map(([title, text]) => h("li", {}, h("strong", {}, title), h("p", {}, text)));
  return h("div.guide", {}, h("ol.steps", {}, steps), keyed("A", "Let Oksa ask", ask, { className: "primary" }));
}

/** Returns what stands in for a question while there is none. */
function pause() {
  if (!store.benefit?.exhausted) return empty("Looking for a question…");
  return empty(
    store.data?.labelled
      ? "Nothing is left to ask: the labels answer for these images. Mend their errors from the galleries."
      : "Nothing is left to ask about these images.",
  );
}

function drawOutcome(element) {
  const { outcome, effects } = store;
  if (!outcome) return fill(element);
  const [headline, detail] = describeOutcome(outcome);
  const waits = outcome.examples?.some((example) => example.waits);
  const awaitsEffects = outcome.examples || outcome.removed;
  element.classList.toggle("waits", Boolean(waits));
  fill(
    element,
    h("p", {}, h("strong", {}, headline), " ", detail),
    awaitsEffects &&
      h(
        "small",
        {},
        effects ? describeEffects(effects).join(" ") : "Looking at what else changed…",
        " ",
        effects && h("span.caution", {}, describeVerdicts(effects).join(" ")),
      ),
    h(
      "div.row",
      {},
      outcome.examples &&
        store.lesson !== "alike" &&
        keyed("L", "More like this", () => moreLike(outcome.examples.at(-1).key)),
      effects?.total > 0 && button("See what changed", () => set({ tab: "changes" })),
      waits && button("Learn now", openLearnDialog),
    ),
  );
}

/** Has the server search the images for candidates while Teach is open, and follows it until it is done. */
function followSearch() {
  let timer;
  async function poll() {
    clearTimeout(timer);
    if (store.mode !== "teach" || store.job) return;
    const search = await get("teach/search");
    merge({ search });
    clearTimeout(timer);
    if (search.job) timer = setTimeout(poll, SEARCH_POLL_MS);
  }
  watch(["mode", "maps", "data", "job", "lesson"], poll);
}

function describeSearch() {
  if (!store.search) return "";
  const { job, images, ofTheLine } = store.search;
  if (job) return `${job.stage}: ${percent(job.share, 0)}`;
  return `Oksa draws on ${count(images, "image")}${ofTheLine ? `, ${ofTheLine} of them the line's` : ""}.`;
}

/** Builds the panel. */
export function mountTeachPanel() {
  const lessons = [
    button("Show", () => set({ lesson: "show", outline: null }), { value: "show" }),
    button("Oksa asks", ask, { value: "ask", title: "Let Oksa ask (A)" }),
    button("Look-alikes", () => exampleAtHand() && moreLike(exampleAtHand()), { value: "alike" }),
  ];
  const undo = iconButton("undo", "Undo (Ctrl+Z)", () => enqueue({ type: "undo" }));
  const redo = iconButton("redo", "Redo (Ctrl+Shift+Z)", () => enqueue({ type: "redo" }));
  fill(byId("teach-bar"), h("div.segments", {}, lessons), h("span.grow"), h("div.group", {}, undo, redo));
  const [idle, naming, alike, benefit] = [h("div.idle"), namingCard(), alikeCard(), h("div")];
  const outcome = h("div.taught", { role: "status" });
  fill(byId("teach-body"), idle, naming, alike, benefit, outcome);

  let asked = false; // the card holds a question, which stays until the next one has come
  watch(["lesson", "outline", "benefit"], () => {
    const { lesson, outline } = store;
    asked = lesson === "ask" && !store.benefit?.exhausted && (asked || Boolean(outline));
    naming.hidden = lesson === "alike" || !(outline || asked);
    alike.hidden = lesson !== "alike";
    idle.hidden = !naming.hidden || !alike.hidden;
    fill(idle, lesson === "ask" ? pause() : guide());
    fill(benefit, lesson === "ask" && describeBenefit());
  });
  watch(["lesson", "outline", "outcome", "painting"], () => {
    for (const choice of lessons) choice.ariaPressed = choice.value === store.lesson;
    lessons[2].disabled = store.lesson !== "alike" && !exampleAtHand();
    [undo.disabled, redo.disabled] = [!store.painting.canUndo, !store.painting.canRedo];
  });
  watch(["outcome", "effects", "lesson"], () => drawOutcome(outcome));
  watch(["search"], () => fill(byId("teach-note"), h("span", {}, describeSearch())));
  watch(["painting"], () => store.painting.version > store.outcome?.version && set({ outcome: null, effects: null }));
  watch(["boardKey"], () => store.outline && store.outline.board !== store.boardKey && closeOutline());
  watch(["maps"], () => set({ lesson: "show", outline: null, benefit: null }));
  followSearch();
  followUndo();
}

/** Closes the open outline, and with it the questions or the look-alikes. */
export const closeOutline = () => set({ outline: null, spot: null, lesson: "show" });
