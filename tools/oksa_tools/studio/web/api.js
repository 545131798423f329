// Addresses are relative: the page's own address holds the key to the studio.
export class Refusal extends Error {}

export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;

/** `form` names the Response's method that reads the body. The studio may end in the middle of that too. */
async function request(url, form, options) {
  let response, body;
  try {
    response = await fetch(url, options);
    body = await (response.ok ? response[form]() : response.text());
  } catch {
    throw new Refusal("The studio does not answer. Run oksa studio again; your strokes are kept.");
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}

export const get = (path, query) => request(address(path, query), "json");

export const post = (path, body = {}) =>
  request(address(path), "json", { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

export const bytes = (path, query) => request(address(path, query), "arrayBuffer");

export const picture = async (path, query) => createImageBitmap(await request(address(path, query), "blob"));

/** Wraps `load` so that only its newest call reaches `use`. */
export function newest(load, use) {
  let calls = 0;
  return async (...args) => {
    const call = ++calls;
    const answer = await load(...args);
    if (call === calls) use(answer);
  };
}
