import { address, newest, picture } from "../api.js";
import { classesOf, nodeClasses } from "../classes.js";
import { byId, fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { paint } from "../session.js";
import { set, store, watch } from "../store.js";
import { Viewport } from "../viewport.js";
import { drawMosaic, drawPaint, drawPointer } from "./drawing.js";
import { centre, nodeAt } from "./geometry.js";
import { followShading } from "./shading.js";
import { TOOLS } from "./tools.js";

const PAINT_LAYER = 1;
const POINTER_LAYER = 2;
const LOUPE_DELAY_MS = 450;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const layout = () => store.maps[store.map];

/** Builds the map's view, and returns its Viewport. */
export function mountMap() {
  const element = byId("map");
  const cursor = { pointer: null, trace: null };
  const loupe = h("img.loupe", { hidden: true, alt: "" });
  let mosaic, loupeTimer, panning;

  const viewport = new Viewport(
    element,
    [
      (context) => drawMosaic(context, viewport, mosaic?.hash === layout().hash && mosaic.image),
      drawPaint,
      (context) => drawPointer(context, viewport, cursor),
    ],
    {
      begin(point, event) {
        hideLoupe();
        element.focus({ preventScroll: true });
        if (panning) return null;
        return TOOLS[event.button === 2 ? "pick" : store.tool].begin(point, event, (trace) => {
          cursor.trace = trace;
          viewport.redraw(POINTER_LAYER);
        });
      },
      hover(point, event) {
        cursor.pointer = point;
        set({ hover: point && nodeAt(layout(), point) });
        viewport.redraw(POINTER_LAYER);
        hideLoupe();
        if (store.hover !== null && !event.buttons)
          loupeTimer = setTimeout(showLoupe, LOUPE_DELAY_MS, store.hover, point);
      },
    },
  );
  element.append(loupe);

  function hideLoupe() {
    clearTimeout(loupeTimer);
    loupe.hidden = true;
  }

  function showLoupe(node, { screenX, screenY }) {
    loupe.src = address(`maps/${store.map}/loupe`, { node, hash: layout().hash });
    loupe.style.translate = `${screenX > viewport.width / 2 ? "calc(-100% - 28px)" : "28px"} ${screenY > viewport.height / 2 ? "-100%" : "0"}`;
    Object.assign(loupe.style, { left: `${screenX}px`, top: `${screenY}px` });
    loupe.hidden = false;
  }

  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter") return paint(store.selection);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key];
    const from = [...store.selection].at(-1) ?? 0;
    let { x, y } = centre(layout(), from);
    let node = from;
    // Step over the empty cells that belong to this node.
    while (node === from) {
      x += dx;
      y += dy;
      node = nodeAt(layout(), { x, y });
    }
    set({ selection: new Set([...(event.shiftKey ? store.selection : []), node ?? from]) });
  });
  for (const type of ["keydown", "keyup"]) {
    addEventListener(type, (event) => {
      if (event.key !== " ") return;
      panning = type === "keydown";
      element.classList.toggle("panning", panning);
    });
  }

  const loadMosaic = newest(
    async () => {
      const { hash } = layout();
      return { hash, image: await picture(`maps/${store.map}/mosaic`, { hash, split: store.split, turn: store.turn }) };
    },
    (loaded) => {
      mosaic = loaded;
      element.dataset.mosaic = loaded.hash;
      viewport.redraw();
    },
  );

  watch(["map", "maps"], () => {
    hideLoupe();
    viewport.show(layout().columns, layout().rows);
  });
  watch(["map", "maps", "split", "turn"], loadMosaic);
  watch(["painting", "pendingPaint", "shading", "peeking"], () => viewport.redraw(PAINT_LAYER));
  watch(["hover", "tool", "brushSize"], () => viewport.redraw(POINTER_LAYER));
  watch(["selection"], () => {
    if (store.selection.size === 1) viewport.reveal(...Object.values(centre(layout(), ...store.selection)));
    viewport.redraw(POINTER_LAYER);
  });
  watch(["hover", "tool", "map", "painting", "shading"], describeHover);
  followShading();
  return viewport;
}

function describeHover() {
  const { hover, map, shading } = store;
  const { columns, rows, hits, hash } = layout();
  const facts =
    hover === null
      ? [map === "detection" ? "Look at the middle of each picture" : `${columns} × ${rows} nodes`]
      : [
          `Node ${hover}`,
          classesOf(map)[nodeClasses(map)[hover]].name,
          shading?.hash === hash ? number(shading.values[hover]) : count(hits[hover], "hit"),
          ...store.painting.examples[map]
            .filter(([node]) => node === hover)
            .map(([, name, n]) => count(n, `${name} example`)),
        ];
  fill(byId("map-note"), h("span.grow", {}, TOOLS[store.tool].hint), h("span.figures", {}, facts.join(" · ")));
}
