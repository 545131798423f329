// Keeps the page and the server in step. The server holds the painting and its history.
import { Refusal, Silence, bytes, get, newest, picture, post } from "./api.js";
import { classesOf, currentClass } from "./classes.js";
import { byId, toast } from "./dom.js";
import { merge, set, store, watch } from "./store.js";

const BUSY_POLL_MS = 250;
const SCORE_DELAY_MS = 300;
const PULSE_MS = 1000;
const waiting = [];
let sending = false;
let poll;
let shownNotices = null;

async function adopt(state, changes = {}) {
  const hashes = state.recipe?.maps;
  if (hashes && Object.keys(hashes).some((map) => hashes[map] !== store.maps?.[map].hash)) {
    const [detection, recognition] = await Promise.all([get("maps/detection"), get("maps/recognition")]);
    set({ maps: { detection, recognition }, selection: new Set(), hover: null });
  }
  const { notices, noticeCount, ...values } = state;
  shownNotices = noticeCount;
  for (const [text, failed] of notices) toast(text, failed ? "error" : "info");
  merge(values);
  set(changes);
  clearTimeout(poll);
  if (state.job || state.data?.reading) poll = setTimeout(refresh, BUSY_POLL_MS);
}

/** Fetches the state, once the edits before it are answered. */
export const refresh = () => enqueue({ type: "look" });

/** Asks for something that changes the state, such as a save or a training run. It must not overtake an edit. */
export async function command(path, body) {
  await refresh();
  const answer = await post(path, body);
  await refresh();
  return answer;
}

/** Edits go one at a time and in order. Those of one gesture that wait their turn are sent as one. */
export function enqueue(edit) {
  const last = waiting.at(-1);
  if (edit.gesture && last?.edit.gesture === edit.gesture && last.edit.name === edit.name) {
    last.edit = { ...edit, nodes: edit.nodes && [...last.edit.nodes, ...edit.nodes] };
    return last.promise;
  }
  waiting.push({ edit, ...Promise.withResolvers() });
  const { promise } = waiting.at(-1);
  if (!sending) sendWaiting();
  return promise;
}

async function sendWaiting() {
  sending = true;
  while (waiting.length) {
    const { edit, resolve, reject } = waiting.shift();
    const key = edit.type !== "look" && store.board?.key === store.boardKey ? store.boardKey : null;
    const running = runningRevision();
    try {
      const { state, board } = await post("edit", { edit, board: key, notices: shownNotices });
      await adopt(state, board?.key === store.boardKey ? { board: { ...board, running } } : {});
      resolve();
    } catch (error) {
      reject(error);
    }
    if (store.pendingPaint.size && !waiting.some((next) => next.edit.type === "paint"))
      set({ pendingPaint: new Map() });
  }
  sending = false;
}

/** Makes a request about some nodes of the shown map. */
export const onShownMap = (type, nodes, details) => ({
  type,
  map: store.map,
  hash: store.maps[store.map].hash,
  nodes: [...nodes],
  ...details,
});

/** Paints nodes at once on the page, and queues the edit for the server. */
export function paint(nodes, gesture = crypto.randomUUID()) {
  const chosen = currentClass();
  if (!chosen) return toast("Choose a class to paint with.", "error");
  const value = classesOf(store.map).indexOf(chosen);
  const fresh = [...nodes].filter(
    (node) => (store.pendingPaint.get(node) ?? store.painting[store.map][node]) !== value,
  );
  if (!fresh.length) return;
  set({ pendingPaint: new Map([...store.pendingPaint, ...fresh.map((node) => [node, value])]) });
  enqueue(onShownMap("paint", fresh, { name: chosen.name, gesture }));
}

/** A station's piece is graded with what the station has learned, so its result depends on the revision that runs. */
const runningRevision = () => (store.boardKey?.startsWith("piece/") ? store.line?.revision : undefined);

const loadSurface = newest(
  async (key, identity) => {
    const [image, nodes] = await Promise.all([picture("boards/picture", { key }), bytes("boards/nodes", { key })]);
    return { key, identity, image, nodes: new Int16Array(nodes) };
  },
  (surface) => set({ surface }),
);

const loadBoard = newest(async (key) => {
  const running = runningRevision();
  try {
    return { board: { ...(await get("boards/result", { key })), running }, boardProblem: null };
  } catch (error) {
    return { board: null, boardProblem: error.message };
  }
}, set);

function followBoard() {
  if (!store.recipe) return;
  const { boardKey, board, data, painting } = store;
  const lost = !boardKey || !boardKey.startsWith(store.piece ? "piece/" : data?.prefix);
  if (lost) set({ boardKey: data && `${data.prefix}0`, board: null, piece: null });
  else if (board?.key !== boardKey || board.version !== painting.version || board.running !== runningRevision())
    loadBoard(boardKey);
}

let retriedKey;

/** Asks once more for a piece that had no image, since a station stores it a moment after the record. */
function followLateImage() {
  const { boardKey, boardProblem, line } = store;
  const stored = line?.pieces.some(({ hasImages, boards }) => hasImages && boards.includes(boardKey));
  if (boardProblem && stored && boardKey !== retriedKey) {
    retriedKey = boardKey;
    loadBoard(boardKey);
  }
}

function followSurface() {
  const identity = store.board && `${store.board.key} ${store.board.detectionMap}`;
  if (identity && identity !== store.surface?.identity) loadSurface(store.board.key, identity);
}

let scoreTimer;
const loadScore = newest(
  () => get("score"),
  (score) => score && set({ score }),
);

function followScore() {
  clearTimeout(scoreTimer);
  if (!store.recipe || !store.data?.labelled) set({ score: null });
  else if (!store.data.reading) scoreTimer = setTimeout(loadScore, SCORE_DELAY_MS);
}

let pulse;

/** Notices what another tab has changed, and that the studio has ended. */
async function followPulse() {
  try {
    if (!document.hidden) {
      const now = JSON.stringify(await get("pulse"));
      if (now !== pulse && !sending) await refresh().then(() => (pulse = now));
      set({ ended: false });
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    set({ ended: error instanceof Silence });
  } finally {
    setTimeout(followPulse, PULSE_MS);
  }
}

/** Loads the state, and from then on keeps it, the board and the error rates up to date. */
export async function connect() {
  await refresh();
  let running;
  watch(["line"], () => {
    if (store.line?.revision !== running) followBoard();
    running = store.line?.revision;
  });
  watch(["boardKey", "painting", "data"], followBoard);
  watch(["line", "boardProblem"], followLateImage);
  watch(["board"], followSurface);
  watch(["painting", "data"], followScore);
  addEventListener("focus", () => store.ended || refresh()); // another tab may have painted
  followPulse();
}

/** Shows a board. `spot` is a box to point out, [x, y, width, height] in px; `piece` is its record, if any. */
export function showBoard(boardKey, spot = null, piece = null) {
  // A piece can be slow to come, and nobody must take the board before for it.
  const gone = piece && boardKey !== store.boardKey ? { board: null, boardProblem: null } : {};
  set({ boardKey, spot, piece, ...gone });
}

/** Lets the arrow keys and Enter work on the picked nodes. */
export const focusMap = () => byId("map").focus({ preventScroll: true });

/** Shows a map, with one node picked or none. */
export function showNode(map, node) {
  set({ map, selection: new Set(node === null ? [] : [node]), hover: null, pendingPaint: new Map() });
  setTimeout(focusMap); // after the click that led here has moved the focus
}
