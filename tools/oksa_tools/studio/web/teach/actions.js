// What teaching does: outlining a thing, showing it as a class, and telling what came of it.
import { get, newest, post } from "../api.js";
import { toast } from "../dom.js";
import { command, showBoard } from "../session.js";
import { set, store } from "../store.js";
import { describeEffects, describeOutcome, describeVerdicts } from "./wording.js";

const EFFECTS_DELAY_MS = 200; // so that a run of quick answers waits for none of them
const MANY_FINDINGS = 15; // from which marking an image as complete takes a second or more

/** Shows a board of the folder or of the line, and points out a box on it. */
export async function visit(board, spot = null) {
  const id = board.match(/^piece\/(\d+)/)?.[1];
  showBoard(board, spot, id ? (String(store.piece?.id) === id ? store.piece : await get("line/piece", { id })) : null);
}

/** Returns the thing at a `point` or in a `box` of a board. */
export const findThing = (board, place) => post("teach/outline", { board, ...place });

/** Outlines the thing in a place, for the user to name. `more` overrides what the server says of it. */
export const outlineThing = newest(
  async (board, place, more = {}) => ({ ...(await findThing(board, place)), ...more }),
  (outline) =>
    outline.board === store.boardKey && set({ outline, spot: null, lesson: store.lesson === "ask" ? "ask" : "show" }),
);

/** Goes to a thing of a gallery. In Teach it is outlined, ready to be named. */
export async function visitThing({ board, bbox }, more = {}) {
  await visit(board, bbox);
  if (store.mode === "teach") await outlineThing(board, { box: bbox }, more);
}

let effectsTimer;

/** Says what a change to the examples did, and a moment later what else it changed. */
function report(outcome) {
  set({ outcome, effects: null });
  if (store.mode !== "teach") toast(describeOutcome(outcome).join(" "));
  clearTimeout(effectsTimer);
  effectsTimer = setTimeout(async () => {
    const effects = await get("teach/effects", { version: outcome.version });
    if (!effects || store.outcome !== outcome) return;
    set({ effects });
    if (store.mode !== "teach") toast([...describeEffects(effects), ...describeVerdicts(effects)].join(" "));
  }, EFFECTS_DELAY_MS);
}

/** Makes examples of things {board, bbox, polygons, name}. One Undo takes them all back. */
export async function showThings(things, newClass = false) {
  const sent = things.map(({ board, bbox, polygons, name }) => ({ board, bbox, polygons, name }));
  const outcome = await command("teach/show", { things: sent, newClass });
  set({ lastShown: things.at(-1).name, spot: null });
  report(outcome);
}

/** Removes the examples with these keys. */
export async function forget(keys) {
  const { version } = await command("teach/forget", { keys });
  if (keys.includes(store.outline?.example)) set({ outline: null });
  report({ version, removed: keys.length });
}

/** Marks the shown image as complete, or takes that back. */
export async function toggleComplete() {
  if (!store.board) return;
  const complete = !store.board.complete;
  if (complete && store.board.defects.length > MANY_FINDINGS) toast("Making examples of its findings…");
  const { confirmed } = await command("teach/complete", { board: store.board.key, complete });
  set({ outcome: { version: store.painting.version, complete, confirmed }, effects: null });
}

/** Opens the grid of an example's look-alikes. */
export const moreLike = (key) => set({ mode: "teach", lesson: "alike", likeKey: key, outline: null });

/** The places of the candidates that were skipped or denied in this tab, which are not offered again. */
export const passed = [];
