// The map's layers: thumbnails, paint and the pointer.
import { classesOf, currentPot, nodeClasses } from "../classes.js";
import { store } from "../store.js";
import { corner } from "./geometry.js";
import { shade } from "./shading.js";

const TINT = 0.15;
const SIDES = [[0, -1], [1, 0], [0, 1], [-1, 0]];

/** A cell's box in whole screen pixels, so that tints meet without seams. */
function cellBox(viewport, column, row) {
  const [left, top] = viewport.toScreen(column, row).map(Math.round);
  const [right, bottom] = viewport.toScreen(column + 1, row + 1).map(Math.round);
  return [left, top, right - left, bottom - top];
}

function eachCell({ columns, owners }, visit) {
  owners.forEach((node, cell) => visit(node, cell % columns, Math.floor(cell / columns)));
}

/** For each value but 0, the sides of its cells that face another value, `inset` pixels inside them. */
function borders(layout, viewport, valueOf, inset) {
  const paths = new Map();
  eachCell(layout, (node, column, row) => {
    const value = valueOf(node);
    if (!value) return;
    if (!paths.has(value)) paths.set(value, new Path2D());
    const [x, y, width, height] = cellBox(viewport, column, row);
    for (const [dx, dy] of SIDES) {
      const inside = column + dx >= 0 && column + dx < layout.columns && row + dy >= 0 && row + dy < layout.rows;
      if (inside && valueOf(layout.owners[(row + dy) * layout.columns + column + dx]) === value) continue;
      paths.get(value).rect(dx > 0 ? x + width - inset : x, dy > 0 ? y + height - inset : y, dx ? inset : width, dy ? inset : height);
    }
  });
  return paths;
}

export function drawMosaic(context, viewport, mosaic) {
  const layout = store.maps[store.map];
  const gap = viewport.scale > 12 ? 1 : 0;
  const tile = mosaic && mosaic.width / layout.columns;
  for (const node of layout.cells.keys()) {
    const [column, row] = corner(layout, node);
    const [x, y, width, height] = cellBox(viewport, column, row);
    if (mosaic) context.drawImage(mosaic, column * tile, row * tile, tile, tile, x, y, width - gap, height - gap);
  }
}

export function drawPaint(context, viewport) {
  if (store.peeking) return;
  const layout = store.maps[store.map];
  const classes = nodeClasses(store.map);
  const pots = classesOf(store.map);
  const shading = store.shading?.hash === layout.hash ? store.shading : null;
  eachCell(layout, (node, column, row) => {
    if (shading ? layout.cells[node] !== row * layout.columns + column : !classes[node]) return;
    context.globalAlpha = shading ? 0.82 : TINT;
    context.fillStyle = shading ? shade(shading, node) : pots[classes[node]].colour;
    context.fillRect(...cellBox(viewport, column, row));
  });
  const thickness = viewport.scale > 24 ? 3 : 2;
  context.globalAlpha = 0.6;
  context.fillStyle = "#000";
  for (const path of borders(layout, viewport, (node) => classes[node], thickness + 1).values()) context.fill(path);
  context.globalAlpha = 1;
  for (const [value, path] of borders(layout, viewport, (node) => classes[node], thickness)) {
    context.fillStyle = pots[value].colour;
    context.fill(path);
  }
  drawWeights(context, viewport, layout);
}

function drawWeights(context, viewport, layout) {
  context.font = "600 10px system-ui, sans-serif";
  for (const [node, weight] of Object.entries(store.painting.weights[store.map])) {
    const [x, y] = cellBox(viewport, ...corner(layout, node));
    context.fillStyle = "#000c";
    context.fillRect(x, y, context.measureText(`×${weight}`).width + 4, 13);
    context.fillStyle = "#fff";
    context.fillText(`×${weight}`, x + 2, y + 10);
  }
}

export function drawPointer(context, viewport, { pointer, trace }) {
  const layout = store.maps[store.map];
  for (const [inset, colour] of [[4, "#000"], [2, "#fff"]]) {
    context.fillStyle = colour;
    for (const path of borders(layout, viewport, (node) => store.selection.has(node), inset).values()) context.fill(path);
  }
  const path = new Path2D();
  if (store.hover !== null) path.rect(...cellBox(viewport, ...corner(layout, store.hover)));
  if (pointer && store.tool === "brush" && store.brushSize > 1) {
    const radius = (store.brushSize * viewport.scale) / 2;
    path.moveTo(pointer.screenX + radius, pointer.screenY);
    path.arc(pointer.screenX, pointer.screenY, radius, 0, 2 * Math.PI);
  }
  if (trace) {
    const loop = new Path2D(`M${trace.map(({ x, y }) => viewport.toScreen(x, y)).join("L")}Z`);
    context.fillStyle = store.tool === "pick" ? "#ffffff30" : `${classesOf(store.map)[currentPot()].colour}60`;
    context.fill(loop, "evenodd");
    path.addPath(loop);
  }
  for (const [width, colour] of [[3, "#0009"], [1.25, "#fff"]]) {
    Object.assign(context, { lineWidth: width, strokeStyle: colour });
    context.stroke(path);
  }
}
