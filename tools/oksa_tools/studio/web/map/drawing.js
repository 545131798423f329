// The map's layers: thumbnails, paint and the pointer.
import { classesOf, colourOf, currentClass, nodeClasses } from "../classes.js";
import { store } from "../store.js";
import { corner } from "./geometry.js";
import { shade } from "./shading.js";

const TINT = 0.15;
const SHADE = 0.75;

/** Returns the cells' edges, [xs, ys], in whole screen pixels, so that tints meet without seams. */
const edges = ({ columns, rows }, { left, top, scale }) => [
  Array.from({ length: columns + 1 }, (_, column) => Math.round(left + column * scale)),
  Array.from({ length: rows + 1 }, (_, row) => Math.round(top + row * scale)),
];

function nodeBoxes(layout, viewport) {
  const [xs, ys] = edges(layout, viewport);
  return (node) => {
    const [column, row] = corner(layout, node);
    return [xs[column], ys[row], xs[column + 1] - xs[column], ys[row + 1] - ys[row]];
  };
}

/** Visits each run of cells in a row that have one value, other than 0. `values` has one for each cell. */
function eachRun({ columns, rows }, values, visit) {
  for (let row = 0; row < rows; row++) {
    for (let first = 0, end = 1; first < columns; end++) {
      const value = values[row * columns + first];
      if (end < columns && values[row * columns + end] === value) continue;
      if (value) visit(value, row, first, end);
      first = end;
    }
  }
}

/** Outlines each patch of one value on its inside, in `colourOfValue(value)` with a dark edge. */
function outline(context, layout, [xs, ys], values, thickness, colourOfValue) {
  for (const [inset, colour] of [
    [thickness + 1, () => "#000a"],
    [thickness, colourOfValue],
  ]) {
    eachRun(layout, values, (value, row, first, end) => {
      const [top, bottom] = [ys[row], ys[row + 1]];
      context.fillStyle = colour(value);
      context.fillRect(xs[first], top, inset, bottom - top);
      context.fillRect(xs[end] - inset, top, inset, bottom - top);
      for (let column = first; column < end; column++) {
        const width = xs[column + 1] - xs[column];
        if (values[(row - 1) * layout.columns + column] !== value) context.fillRect(xs[column], top, width, inset);
        if (values[(row + 1) * layout.columns + column] !== value)
          context.fillRect(xs[column], bottom - inset, width, inset);
      }
    });
  }
}

/** Draws each node's thumbnails from the mosaic, an ImageBitmap of the whole map. */
export function drawMosaic(context, viewport, mosaic) {
  if (!mosaic) return;
  const layout = store.maps[store.map];
  const boxOf = nodeBoxes(layout, viewport);
  const tile = mosaic.width / layout.columns;
  const gap = viewport.scale > 20 ? 2 * store.split - 1 : 0;
  context.imageSmoothingQuality = "medium";
  for (const node of layout.cells.keys()) {
    const [column, row] = corner(layout, node);
    const [x, y, width, height] = boxOf(node);
    context.drawImage(mosaic, column * tile, row * tile, tile, tile, x, y, width - gap, height - gap);
  }
}

/** Draws the classes' tints or the view's shading, the boundaries, the weights and the examples. */
export function drawPaint(context, viewport) {
  if (store.peeking) return;
  const layout = store.maps[store.map];
  const classes = nodeClasses(store.map);
  const palette = classesOf(store.map);
  const values = layout.owners.map((node) => classes[node]);
  const [xs, ys] = edges(layout, viewport);
  const boxOf = nodeBoxes(layout, viewport);
  if (store.shading?.hash === layout.hash) {
    context.globalAlpha = SHADE;
    for (const node of layout.cells.keys()) {
      context.fillStyle = shade(store.shading, node);
      context.fillRect(...boxOf(node));
    }
  } else {
    context.globalAlpha = TINT;
    eachRun(layout, values, (value, row, first, end) => {
      context.fillStyle = palette[value].colour;
      context.fillRect(xs[first], ys[row], xs[end] - xs[first], ys[row + 1] - ys[row]);
    });
  }
  context.globalAlpha = 1;
  outline(context, layout, [xs, ys], values, viewport.scale > 24 ? 3 : 2, (value) => palette[value].colour);
  drawWeights(context, boxOf);
  drawExamples(context, boxOf, layout.cells.length);
}

/** Draws a dot on a node for each class of which it has examples. */
function drawExamples(context, boxOf, nodes) {
  const drawn = new Map();
  for (const [node, name] of store.painting.examples[store.map].filter(([node]) => node < nodes)) {
    const [x, y, width, height] = boxOf(node);
    const radius = Math.min(Math.max(width / 7, 2.5), 7);
    const before = drawn.get(node) ?? 0;
    drawn.set(node, before + 1);
    const dot = new Path2D();
    dot.arc(x + width - (1.7 + 1.3 * Math.min(before, 3)) * radius, y + height - 1.7 * radius, radius, 0, 2 * Math.PI);
    Object.assign(context, { lineWidth: 3.5, strokeStyle: "#000a" }).stroke(dot);
    Object.assign(context, { fillStyle: colourOf(name) }).fill(dot);
    Object.assign(context, { lineWidth: 1.5, strokeStyle: "#fff" }).stroke(dot);
  }
}

function drawWeights(context, boxOf) {
  context.font = "600 10px system-ui, sans-serif";
  for (const [node, weight] of Object.entries(store.painting.weights[store.map])) {
    const [x, y] = boxOf(node);
    context.fillStyle = "#000c";
    context.fillRect(x, y, context.measureText(`×${weight}`).width + 4, 13);
    context.fillStyle = "#fff";
    context.fillText(`×${weight}`, x + 2, y + 10);
  }
}

/** Draws the picked nodes, the node under the pointer, the brush and the lasso's trace. */
export function drawPointer(context, viewport, { pointer, trace }) {
  const layout = store.maps[store.map];
  outline(
    context,
    layout,
    edges(layout, viewport),
    layout.owners.map((node) => store.selection.has(node)),
    3,
    () => "#fff",
  );
  const path = new Path2D();
  if (store.hover !== null) {
    const [x, y, width, height] = nodeBoxes(layout, viewport)(store.hover);
    path.rect(x, y, width, height);
    if (store.map === "detection" && width > 24) path.rect(x + width / 3, y + height / 3, width / 3, height / 3); // the block itself
  }
  if (pointer && store.tool === "brush" && store.brushSize > 1) {
    const radius = (store.brushSize * viewport.scale) / 2;
    path.moveTo(pointer.screenX + radius, pointer.screenY);
    path.arc(pointer.screenX, pointer.screenY, radius, 0, 2 * Math.PI);
  }
  if (trace) {
    const loop = new Path2D(`M${trace.map(({ x, y }) => viewport.toScreen(x, y)).join("L")}Z`);
    context.fillStyle = store.tool === "pick" || !currentClass() ? "#ffffff30" : `${currentClass().colour}60`;
    context.fill(loop, "evenodd");
    path.addPath(loop);
  }
  for (const [width, colour] of [
    [3, "#0009"],
    [1.25, "#fff"],
  ]) {
    Object.assign(context, { lineWidth: width, strokeStyle: colour });
    context.stroke(path);
  }
}
