import { byId } from "../dom.js";
import { showNode } from "../session.js";
import { set, store, watch } from "../store.js";
import { beginPointing, drawOutline, hintAtGrip, mountMendButtons } from "../teach/pointing.js";
import { Viewport } from "../viewport.js";
import { drawFindings, drawOverview, drawPicture, isLoaded } from "./drawing.js";

const FINDINGS_LAYER = 1;
const OUTLINE_LAYER = 2;
const LONG = 2.5; // A board that is longer than this many times its width scrolls.

const isLong = () => Boolean(store.board) && store.board.height * store.recipe.stretch > LONG * store.board.width;

/** Returns the node of the shown map under a point of the board, or null. */
function nodeUnder(point) {
  if (!isLoaded() || store.board.detectionMap !== store.maps.detection.hash) return null;
  const { width, height, block, columns, candidates } = store.board;
  const [x, y] = [point.x, point.y / store.recipe.stretch];
  if (x < 0 || y < 0 || x >= width || y >= height) return null;
  if (store.map === "detection") {
    const node = store.surface.nodes[Math.floor(y / block) * columns + Math.floor(x / block)];
    return node < 0 ? null : node;
  }
  const around = candidates.filter(
    ({ bbox: [left, top, across, along] }) =>
      x >= left - 2 && y >= top - 2 && x <= left + across + 2 && y <= top + along + 2,
  );
  return around.sort((a, b) => a.bbox[2] * a.bbox[3] - b.bbox[2] * b.bbox[3])[0]?.node ?? null;
}

/** Builds the board's view and its overview, and returns the board's Viewport. */
export function mountBoard() {
  const viewport = new Viewport(byId("board"), [drawPicture, drawFindings, drawOutline], {
    maxScale: 12,
    fitWidth: isLong,
    moved() {
      overview.redraw(FINDINGS_LAYER);
      placeMendButtons();
    },
    begin: (point, event) => (store.mode === "teach" ? beginPointing(point, event, viewport) : null),
    hover(point) {
      hintAtGrip(point, viewport);
      if (store.mode === "maps") set({ hover: point && nodeUnder(point) });
    },
    tap(point) {
      if (store.mode !== "maps") return;
      showNode(store.map, nodeUnder(point));
      set({ tab: "samples", spot: null });
    },
  });
  const placeMendButtons = mountMendButtons(viewport);
  const scrollTo = ({ x, y }) => viewport.centre(x, y);
  const overview = new Viewport(
    byId("overview"),
    [drawPicture, (context) => drawOverview(context, overview, viewport)],
    {
      maxScale: 0,
      begin(point) {
        scrollTo(point);
        return { move: scrollTo };
      },
    },
  );

  function revealSpot() {
    const spot = store.spot ?? store.outline?.bbox;
    if (!spot || !isLoaded() || store.board.key !== store.boardKey) return;
    const [x, y, width, height] = spot;
    viewport.reveal(x + width / 2, (y + height / 2) * store.recipe.stretch);
  }

  let shown, stretch;
  watch(["surface", "board", "recipe"], () => {
    const surface = isLoaded() && store.surface;
    if (surface === shown && store.recipe.stretch === stretch) return;
    shown = surface;
    stretch = store.recipe.stretch;
    byId("board").dataset.key = surface ? surface.key : "";
    if (!surface) return viewport.redraw();
    byId("overview").hidden = !isLong();
    for (const each of [viewport, overview]) each.show(store.board.width, store.board.height * store.recipe.stretch);
    revealSpot();
  });
  watch(["spot", "outline"], revealSpot);
  watch(["outline", "dragged", "mode", "peeking"], () => viewport.redraw(OUTLINE_LAYER));
  watch(["board", "painting", "selection", "mode", "map", "layers", "spot", "peeking"], () => {
    for (const each of [viewport, overview]) each.redraw(FINDINGS_LAYER);
  });
  return viewport;
}
