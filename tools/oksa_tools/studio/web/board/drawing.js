// The board's layers. Its units are pixels across; rows are stretched so that round knots look round.
import { ZONES, channels, colourOf, nodeClasses } from "../classes.js";
import { store } from "../store.js";

const BLOCK_ALPHA = [0, 70, 60];
const PICKED = [255, 255, 255, 170];
const MOST_CAPTIONS = 30; // with more defects in sight, captions would hide the surface
const FONT = "600 11px Inter, system-ui, sans-serif";
const blocks = document.createElement("canvas");

/** Tells whether the picture and the block nodes belong to the board's result. */
export const isLoaded = () =>
  store.board && store.surface?.identity === `${store.board.key} ${store.board.detectionMap}`;

/** Converts a box in px of the image to CSS px of the viewport. */
export function screenBox(viewport, [x, y, width, height]) {
  const { stretch } = store.recipe;
  return [...viewport.toScreen(x, y * stretch), width * viewport.scale, height * stretch * viewport.scale];
}

/** Draws the board's image. */
export function drawPicture(context, viewport) {
  context.imageSmoothingQuality = "medium";
  if (isLoaded())
    context.drawImage(store.surface.image, ...screenBox(viewport, [0, 0, store.board.width, store.board.height]));
}

/** Tints the blocks in sight. Each is one pixel of a scaled image, so the time does not depend on their zones. */
function drawBlocks(context, viewport) {
  const { columns, block } = store.board;
  const { nodes } = store.surface;
  const rowAt = (screenY) => (screenY - viewport.top) / (viewport.scale * store.recipe.stretch * block);
  const first = Math.max(Math.floor(rowAt(0)), 0);
  const rows = Math.min(Math.ceil(rowAt(viewport.height)), nodes.length / columns) - first;
  if (!(rows > 0)) return; // not a number until the view has a size
  const word = (rgba) => new Uint32Array(Uint8Array.from(rgba).buffer)[0];
  const zoneWords = ZONES.map(({ colour }, zone) =>
    word([...channels(colour), store.layers.blocks ? BLOCK_ALPHA[zone] : 0]),
  );
  const words = nodeClasses("detection").map((zone) => zoneWords[zone]);
  for (const node of store.selection) words[node] = word(PICKED);
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let index = 0; index < pixels.length; index++) pixels[index] = words[nodes[first * columns + index]] ?? 0;
  Object.assign(blocks, { width: columns, height: rows }).getContext("2d").putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(blocks, ...screenBox(viewport, [0, first * block, columns * block, rows * block]));
}

/** Draws a box, given in CSS px, with a dark edge. */
export function frame(context, box, colour, { width = 2, dash = [], margin = 0 } = {}) {
  const grown = [box[0] - margin, box[1] - margin, box[2] + 2 * margin, box[3] + 2 * margin];
  context.setLineDash(dash);
  for (const [lineWidth, strokeStyle] of [
    [width + 1.5, "#0006"],
    [width, colour],
  ]) {
    Object.assign(context, { lineWidth, strokeStyle }).strokeRect(...grown);
  }
}

/** Draws polygons, given in px of the image. */
export function trace(context, viewport, polygons, colour, width) {
  const corners = (polygon) => polygon.map(([x, y]) => screenBox(viewport, [x + 0.5, y + 0.5, 0, 0]).slice(0, 2));
  const path = new Path2D(polygons.map((polygon) => `M${corners(polygon).join("L")}Z`).join(""));
  context.setLineDash([]);
  Object.assign(context, { lineWidth: width + 1, strokeStyle: "#0003" }).stroke(path);
  Object.assign(context, { lineWidth: width, strokeStyle: colour }).stroke(path);
}

/** Draws an example. One that is found as a defect needs no box and no caption of its own. */
function drawExample(context, viewport, { box, polygons, name, waits }, captions) {
  const colour = colourOf(name);
  trace(context, viewport, polygons, colour, 1);
  if (!waits && name !== "sound") return;
  frame(context, box, colour, { width: 1.5, dash: [3, 3], margin: waits ? 4 : 0 });
  captions.push({ box, text: waits ? `${name}, after Learn` : `✓ ${name}`, colour });
}

const CAPTION_ROW = 17; // px

/** Tells whether two boxes share any area. */
export const overlap = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];

/**
 * Finds room for a caption `width` px wide: beside its box or a few rows off, and clear of the captions in `taken`.
 * It also keeps off the other `boxes` if it can. Returns [x, y, width, height], or undefined if there is no room.
 */
export function placeCaption([x, y, across, along], width, view, taken, boxes = []) {
  const left = Math.max(Math.min(x - 1, view.width - width), 0);
  const places = [0, 1, 2, 3, 4]
    .flatMap((row) => [
      [left, y - (row + 1) * CAPTION_ROW - 1],
      [left, y + along + 4 + row * CAPTION_ROW],
      [x + across + 4, y + row * CAPTION_ROW],
      [x - width - 4, y + row * CAPTION_ROW],
      [left + 3, Math.max(y, 0) + 3 + row * CAPTION_ROW], // within a box that fills the view
    ])
    .map((corner) => [...corner, width, CAPTION_ROW - 1])
    .filter(([left, top]) => left >= 0 && top >= 0 && left + width <= view.width && top + CAPTION_ROW <= view.height)
    .filter((place) => !taken.some((other) => overlap(place, other)));
  return places.slice(0, 8).find((place) => !boxes.some((box) => overlap(place, box))) ?? places[0];
}

/** Draws captions {box, text, colour} so that none hides another. A line leads from each to its box. */
function drawCaptions(context, viewport, captions) {
  const boxes = captions.map(({ box }) => box);
  const placed = [];
  context.setLineDash([]);
  for (const { box, text, colour } of captions) {
    const taken = placed.map(({ place }) => place);
    const place = placeCaption(box, context.measureText(text).width + 10, viewport, taken, boxes);
    if (!place) continue;
    placed.push({ place, text, colour });
    const [x, y] = [place[0] + 6, place[1] + 8];
    const nearest = (value, start, size) => Math.min(Math.max(value, start), start + size);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 });
    context.stroke(new Path2D(`M${x} ${y}L${nearest(x, box[0], box[2])} ${nearest(y, box[1], box[3])}`));
  }
  for (const { place, text, colour } of placed) {
    const [red, green, blue] = channels(colour);
    context.fillStyle = colour;
    context.beginPath();
    context.roundRect(...place, 3);
    context.fill();
    context.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#000" : "#fff";
    context.fillText(text, place[0] + 5, place[1] + 12);
  }
}

/** Draws the blocks, labels, candidates, defects and examples over the board. */
export function drawFindings(context, viewport) {
  if (!isLoaded() || store.board.detectionMap !== store.maps.detection.hash || store.peeking) return;
  const { board, layers, spot } = store;
  const inSight = (items) =>
    items
      .map((item) => ({ ...item, box: screenBox(viewport, item.bbox) }))
      .filter(({ box }) => box[1] + box[3] > 0 && box[1] < viewport.height);
  context.font = FONT;
  context.beginPath();
  context.save();
  context.rect(...screenBox(viewport, [0, 0, board.width, board.height]));
  context.clip();
  const map = store.mode === "maps" && store.map;
  if (map === "detection") drawBlocks(context, viewport);
  context.restore();
  const captions = [];
  for (const label of layers.labels ? inSight(board.labels) : []) {
    frame(context, label.box, "#fff", { width: 1, dash: [4, 3], margin: 3 });
    if (label.escaped) captions.push({ box: label.box, text: `escaped: ${label.name}`, colour: "#ffffff" });
  }
  for (const { box, node, dismissed } of map === "recognition" ? inSight(board.candidates) : []) {
    if (dismissed && layers.defects)
      frame(context, box, store.painting.classes[0].colour, { width: 1.5, dash: [3, 3] });
    if (store.selection.has(node)) frame(context, box, "#fff", { margin: 4 });
  }
  const defects = layers.defects ? inSight(board.defects) : [];
  for (const { box, name } of defects) frame(context, box, colourOf(name));
  const examples = layers.defects ? inSight(board.examples) : [];
  for (const example of examples) drawExample(context, viewport, example, captions);
  const tick = ({ box, name }) => (examples.some((each) => each.name === name && overlap(each.box, box)) ? "✓ " : "");
  if (spot) frame(context, screenBox(viewport, spot), "#fff", { margin: 7 });
  if (defects.length <= MOST_CAPTIONS)
    captions.push(
      ...defects.map((each) => ({ box: each.box, text: tick(each) + each.name, colour: colourOf(each.name) })),
    );
  drawCaptions(context, viewport, captions.slice(0, 2 * MOST_CAPTIONS));
}

/** Draws a mark for each defect of a long board, and frames the stretch that the `main` viewport shows. */
export function drawOverview(context, viewport, main) {
  if (!isLoaded()) return;
  for (const { bbox, name } of store.board.defects) {
    const [x, y, width, height] = screenBox(viewport, bbox);
    context.fillStyle = colourOf(name);
    context.fillRect(x - 1, y - 1, width + 2, height + 2);
  }
  const ratio = viewport.scale / main.scale;
  const top = viewport.top - main.top * ratio;
  frame(context, [1, top, viewport.width - 2, main.height * ratio], "#fff", { width: 1.5 });
}
