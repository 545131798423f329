// Addresses are relative: the page's own address holds the key to the studio.
export class Refusal extends Error {}

export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal("The studio does not answer. Run oksa studio again; your strokes are kept.");
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const get = async (path, query) => (await request(address(path, query))).json();

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return (await request(address(path), options)).json();
}

export const picture = async (path, query) => createImageBitmap(await (await request(address(path, query))).blob());

/** Wraps `load` so that only its newest call reaches `use`. */
export function newest(load, use) {
  let calls = 0;
  return async (...args) => {
    const call = ++calls;
    const answer = await load(...args);
    if (call === calls) use(answer);
  };
}
