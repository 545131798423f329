const PATHS = {
  pick: "M5 3l14 8-6 2-3 6z",
  brush: "M20 4l-9 9M11 13c-3-1-5 1-5 3s-1 3-3 3c4 3 11 1 9-5",
  lasso: "M7 14c-2-1-4-3-3-5 1-3 5-5 9-5s8 2 7 6-7 6-11 5M7 14a1.500 1.500 0 1 0 1 2c1 3-1 5-3 5",
  fill: "M5 12l7-7 7 7-6 6a1.500 1.500 0 0 1-2 0zM5 12h14M9 2l3 3M20 16c2 3 1 4 0 4s-2-1 0-4",
  undo: "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  fit: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  shuffle: "M20 11a8 8 0 0 0-14-4L4 9M4 4v5h5M4 13a8 8 0 0 0 14 4l2-2M20 20v-5h-5",
  split: "M4 4h16v16H4zM12 4v16M4 12h16",
  hide: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12zM12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  add: "M12 5v14M5 12h14",
  edit: "M4 20l1-4L16 5l3 3L8 19z",
  push: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  folder: "M3 6h6l2 2h10v11H3z",
  alike: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  help: "M9 9a3 3 0 1 1 4.500 2.600C12.500 12.200 12 13 12 14M12 18v.01",
  accept: "M5 13l4 4L19 7",
  reject: "M6 6l12 12M18 6L6 18",
};

/** Makes the SVG element of a named icon. */
export function icon(name) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(create("path")).setAttribute("d", PATHS[name]);
  return svg;
}
