// A piece's faces, one under the other with the leading end at the left. Places are in mm, which `--scale` turns into px.
import { address } from "../api.js";
import { colourOf } from "../classes.js";
import { h } from "../dom.js";
import { money, number } from "../format.js";

const NAMES_WIDTH = 64; // px, as in the style sheet
const SHORT = 3; // A piece is short up to so many times the width of all its faces, and then has the reasons beside it.
const TALLEST = { short: 0.6, long: 0.38 }; // of the window's height, for all faces together
const TICK_GAP = 70; // px, at least
const CLOSE_UP = 2; // px a mm, at most

const placed = ([start, across, length, width]) => ({
  "--start": start,
  "--across": across,
  "--length": length,
  "--width": width,
});

const lane = (name, track, selector = "div.lane") => h(selector, {}, h("span.name", { title: name }, name), track);

/**
 * Makes the strip of an explained piece. `onDefect` gets a defect that is clicked.
 * Returns its `element`, `fit` to show the whole piece, and `point` to close in on one place of a broken limit.
 */
export function pieceStrip({ faces, defects, parts, colours, scaled }, onDefect) {
  const unit = scaled ? "mm" : "px";
  const length = Math.max(...faces.map(({ box }) => box[0] + box[2]), 1);
  const width = faces.reduce((sum, { box }) => sum + box[3], 0);
  const shape = length < SHORT * width ? "short" : "long";
  const marks = defects.map((defect) =>
    h(`span.mark${defect.deciding ? ".deciding" : ""}`, {
      ...placed(defect.box),
      "--colour": colours?.[defect.name] ?? colourOf(defect.name),
      title: `${defect.name}, ${defect.size.map(number).join(" × ")} ${unit}`,
      onclick: () => onDefect(defect),
    }),
  );
  const ends = [0, ...parts.flatMap((part) => [part.start_mm, part.end_mm]), length];
  const offcuts = () =>
    parts.length > 0 &&
    [...parts, null].map((_, n) => h("span.offcut", placed([ends[2 * n], 0, ends[2 * n + 1] - ends[2 * n], 0])));
  const faceLane = ({ name, key, box }, face) =>
    lane(
      name,
      h(
        "div.track",
        placed(box),
        key ? h("img", { src: address("boards/picture", { key }), alt: "" }) : h("small", {}, "No image was kept"),
        offcuts(),
        marks.filter((_, index) => defects[index].face === face),
      ),
    );
  const partBar = ({ start_mm: start, end_mm: end, grade, value }) =>
    h(
      "span.part",
      { ...placed([start, 0, end - start, 0]), title: `${grade}: ${start} to ${end} mm, value ${money(value)}` },
      h("strong", {}, grade),
      ` ${end - start} mm · ${money(value)}`,
    );
  const ruler = h("div.track");
  const element = h(
    `div.strip.${shape}`,
    { "--whole": length },
    lane(unit, ruler, "div.lane.ruler"),
    faces.map(faceLane),
    parts.length > 0 && lane("parts", h("div.track", {}, parts.map(partBar)), "div.lane.parts"),
  );

  const room = () => element.clientWidth - NAMES_WIDTH;
  const tallest = () => (TALLEST[shape] * innerHeight) / width;
  function setScale(scale) {
    element.style.setProperty("--scale", `${scale}px`);
    const decade = 10 ** Math.floor(Math.log10(TICK_GAP / scale));
    const step = [1, 2, 5, 10].map((factor) => factor * decade).find((each) => each * scale >= TICK_GAP);
    const ticks = Array.from({ length: Math.max(Math.round(length / step), 1) }, (_, n) => n * step);
    ruler.replaceChildren(...ticks.map((place) => h("span", { "--start": place }, place.toLocaleString("en"))));
  }
  const light = (indices) => marks.forEach((mark, index) => mark.classList.toggle("pointed", indices.includes(index)));

  return {
    element,
    fit() {
      light([]);
      setScale(Math.min(room() / length, tallest()));
    },
    point({ start, end, defects: indices }) {
      light(indices);
      if (start === null) return;
      const scale = Math.min(CLOSE_UP, tallest(), Math.max((0.9 * room()) / (end - start), room() / length));
      setScale(scale);
      element.scrollLeft = (scale * (start + end) - room()) / 2;
    },
  };
}
