// Which nodes a tool touches. Points are in cells. `layout.owners` names the nearest node of every cell, empty or not.

/** Returns the [column, row] of a node's cell. */
export const corner = (layout, node) => [
  layout.cells[node] % layout.columns,
  Math.floor(layout.cells[node] / layout.columns),
];

/** Returns the middle of a node's cell. */
export function centre(layout, node) {
  const [x, y] = corner(layout, node);
  return { x: x + 0.5, y: y + 0.5 };
}

/** Returns the node under a point, or null outside the map. */
export function nodeAt({ columns, rows, owners }, { x, y }) {
  return x >= 0 && y >= 0 && x < columns && y < rows ? owners[Math.floor(y) * columns + Math.floor(x)] : null;
}

const nodesWhere = (layout, test) => [...layout.cells.keys()].filter((node) => test(centre(layout, node)));

/** Returns the nodes under a round brush, `size` cells wide, that moves from one point to another. */
export function brushed(layout, from, to, size) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const steps = Math.ceil(4 * Math.hypot(dx, dy)) || 1;
  const onThePath = Array.from({ length: steps + 1 }, (_, step) =>
    nodeAt(layout, { x: from.x + (dx * step) / steps, y: from.y + (dy * step) / steps }),
  );
  const beside = nodesWhere(layout, ({ x, y }) => {
    const along = Math.min(Math.max(((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return Math.hypot(x - from.x - along * dx, y - from.y - along * dy) <= size / 2;
  });
  return new Set([...onThePath.filter((node) => node !== null), ...beside]);
}

/** Returns the nodes whose centres lie inside a polygon, by counting the sides that a ray from them crosses. */
export const enclosed = (layout, polygon) =>
  nodesWhere(
    layout,
    ({ x, y }) =>
      polygon.filter((a, index) => {
        const b = polygon.at(index - 1);
        return a.y > y !== b.y > y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y);
      }).length % 2,
  );

/** Returns the nodes that join `start` without a change of class. */
export function patch(layout, classes, start) {
  const found = new Set([start]);
  for (const node of found) {
    for (const neighbour of layout.neighbours[node]) if (classes[neighbour] === classes[start]) found.add(neighbour);
  }
  return found;
}
