// What the page shows. Panels change it with `set` and redraw from `watch`; they do not call each other.
export const store = {
  // From the server
  ended: false, // it no longer answers
  recipe: undefined, // null before the first training
  painting: null,
  data: null,
  job: null,
  station: null,
  maps: null, // the layout of "detection" and "recognition"
  board: null, // the shown board's result
  boardProblem: null, // why it cannot be shown
  surface: null, // its picture, and the node of each block
  score: null, // the error rates against the labels
  line: null, // the station's status and its latest pieces

  // Teaching
  lesson: "show", // or "ask", or "alike"
  outline: null, // the thing that waits for its name
  dragged: null, // the box under a drag
  outcome: null, // of the latest change to the examples
  effects: null, // what else that changed
  lastShown: null, // the class of the latest example
  likeKey: null, // the example whose look-alikes are shown
  listedClass: null, // whose examples are listed
  benefit: null, // of the latest answers
  search: null, // how far the images have been searched for candidates

  // The user's choices
  mode: "teach", // or "maps"
  map: "detection",
  tool: "brush",
  brushSize: 1,
  chosenClass: { detection: "suspect", recognition: null }, // for each map, the name of the class to paint with
  view: "samples",
  split: 1, // a node shows split x split thumbnails
  turn: 0, // which set of its thumbnails
  peeking: false, // the paint is hidden
  layers: { blocks: true, defects: true, labels: true },
  tab: "samples",
  boardKey: null,
  spot: null, // a box to point out on the board
  piece: null, // the station's record, when the board is one of its pieces
  queue: null, // the pieces that wait for review
  queueProblem: null, // why they cannot be had
  operator: "",
  lastVerdict: null, // the latest that was given in this tab, with its piece
  verdictReloads: 0, // counts up to reload the tabs that show operators' verdicts
  selection: new Set(),
  hover: null,
  pendingPaint: new Map(), // node -> class: painted here, and not yet confirmed by the server
  shading: null, // a value for each node, in views other than "samples"
};

const watchers = [];
const due = new Set();

/** Changes values, and wakes each of their watchers once, in a microtask. */
export function set(changes) {
  const changed = Object.keys(changes).filter((key) => store[key] !== changes[key]);
  Object.assign(store, changes);
  for (const { keys, react } of watchers) {
    if (!keys.some((key) => changed.includes(key)) || due.has(react)) continue;
    due.add(react);
    queueMicrotask(() => due.delete(react) && react());
  }
}

/** Like `set`, for plain data: a value that equals the stored one wakes no watcher. */
export function merge(changes) {
  set(
    Object.fromEntries(
      Object.entries(changes).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(store[key])),
    ),
  );
}

/** Calls `react` now, and whenever one of these keys changes. */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/** Makes the browser keep one of the store's values over a reload. */
export function remember(key, storage = sessionStorage) {
  if (key in storage) set({ [key]: JSON.parse(storage[key]) });
  watch([key], () => storage.setItem(key, JSON.stringify(store[key])));
}
