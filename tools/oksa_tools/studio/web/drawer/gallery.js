import { address, get } from "../api.js";
import { button, empty, h } from "../dom.js";

/** Makes a button that shows a box on a board, with some surface around it, at the size that the camera saw. */
export function crop({ board, bbox, window: [left, top, width, height] }, stretch, caption, onclick) {
  const [x, y, across, along] = bbox;
  const share = (part, whole) => `${(100 * part) / whole}%`;
  return h(
    "button.crop",
    { type: "button", onclick },
    h(
      "span.picture",
      { "--width": `${width * Math.max(1 / stretch, 1)}px`, "--ratio": width / (height * stretch) },
      h("img", { src: address("boards/crop", { key: board, left, top, width, height }), alt: "", loading: "lazy" }),
      h("span.box", {
        "--x": share(x - left, width),
        "--y": share(y - top, height),
        "--across": share(across, width),
        "--along": share(along, height),
      }),
    ),
    caption && h("small", {}, caption),
  );
}

/** Loads a list a page at a time. Returns its first page, with an element that shows it. */
export async function gallery(load, draw, whenEmpty) {
  const element = h("div.gallery");
  let offset = 0;
  async function extend() {
    const page = await load(offset);
    offset += page.items.length;
    const more = button(`Show more (${page.total - offset})`, () => {
      more.remove();
      extend();
    });
    element.append(...page.items.map(draw), ...(offset < page.total ? [more] : []));
    return page;
  }
  const page = await extend();
  return { ...page, element: page.total ? element : empty(whenEmpty) };
}

/** Returns a function that fetches the page of a list from an offset on. */
export const pagesOf = (path, query) => (offset) => get(path, { ...query, offset });
