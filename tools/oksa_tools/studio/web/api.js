// Calls to the server. Addresses are relative, because the page's own address holds the key to the studio.

/** An error whose message is for the user. */
export class Refusal extends Error {}

/** The server does not answer, or is a later run that does not know this page's key. */
export class Silence extends Refusal {}

/** Returns the URL of an API route. */
export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;

/** Fetches `url`, and reads the body with the Response's method named `form`. Any failure throws a Refusal. */
async function request(url, form, options) {
  let response, body;
  try {
    response = await fetch(url, options);
    if (response.status === 403) throw new Silence();
    body = await (response.ok ? response[form]() : response.text());
  } catch {
    throw new Silence("The studio has ended. Run oksa studio again; your work up to then is kept.");
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}

/** Fetches JSON. */
export const get = (path, query) => request(address(path, query), "json");

/** Sends JSON, and returns the JSON answer. */
export const post = (path, body = {}) =>
  request(address(path), "json", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

/** Fetches an ArrayBuffer. */
export const bytes = (path, query) => request(address(path, query), "arrayBuffer");

/** Fetches an ImageBitmap. */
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
