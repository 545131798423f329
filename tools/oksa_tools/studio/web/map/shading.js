// Views that colour each node by a number.
import { get, newest } from "../api.js";
import { channels } from "../classes.js";
import { set, store, watch } from "../store.js";

// Viridis: even in lightness, and readable with any colour vision.
export const RAMP = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];
const COUNTS = ["hits", "live"];

/** Lists a map's views as [name, label]. */
export function viewsOf(layout) {
  return [
    ["samples", "Samples"],
    ["hits", "Hits in training"],
    ...(store.station ? [["live", "Live hits on the line"]] : []),
    ["distances", "Distance to neighbours"],
    ["suspicion", "Suspicion"],
    ...layout.features.map((name, index) => [`feature-${index}`, name]),
  ];
}

/** Returns a node's CSS colour on the ramp. */
export function shade({ values, low, high, logarithmic }, node) {
  if (logarithmic && !values[node]) return "#101216";
  const scale = logarithmic ? Math.log1p : (value) => value;
  const position = ((RAMP.length - 1) * (scale(values[node]) - scale(low))) / (scale(high) - scale(low) || 1);
  const stop = Math.min(Math.floor(position), RAMP.length - 2);
  const [from, to] = [channels(RAMP[stop]), channels(RAMP[stop + 1])];
  return `rgb(${from.map((level, channel) => level + (to[channel] - level) * (position - stop))})`;
}

/** Returns each node's count of recent hits, if the station runs the shown map. */
export const liveHits = () => store.line?.hits?.[store.maps[store.map].hash];

async function load() {
  const { map, view } = store;
  const layout = store.maps[map];
  if (view === "samples") return null;
  const values = view === "live" ? liveHits() : await get(`maps/${map}/values`, { view });
  return (
    values && {
      hash: layout.hash,
      values,
      low: Math.min(...values),
      high: Math.max(...values),
      logarithmic: COUNTS.includes(view),
    }
  );
}

/** Keeps `store.shading` in step with the chosen view. */
export function followShading() {
  const reload = newest(load, (shading) => set({ shading }));
  watch(["map", "maps", "view"], () => {
    if (viewsOf(store.maps[store.map]).some(([view]) => view === store.view)) reload();
    else set({ view: "samples" });
  });
  watch(["line"], () => store.view === "live" && reload());
}
