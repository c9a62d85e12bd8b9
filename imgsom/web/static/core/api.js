// Talking to the server. The token lives in localStorage, which unlike a cookie is for one port.

export function adoptToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return;
  localStorage.setItem("token", given);
  history.replaceState(null, "", "#/map");
}

/** A query string in which an array repeats its key, and null or undefined leaves it out. */
export function query(params) {
  const pairs = Object.entries(params).flatMap(([key, given]) =>
    [given ?? []].flat().map((value) => [key, value]),
  );
  const text = String(new URLSearchParams(pairs)).replaceAll("%2C", ",");
  return text && `?${text}`;
}

/** An error `isPassing` if the same request may well work a moment later. */
async function request(path, params, { headers, ...options }) {
  const authorization = `Bearer ${localStorage.getItem("token")}`;
  const response = await fetch(`/api/${path}${query(params)}`, {
    ...options,
    headers: { authorization, ...headers },
  }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw failure("imgsom does not answer. Start it again with: imgsom serve", 503);
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `imgsom failed with status ${response.status}. See its terminal.`;
  throw failure(message, response.status);
}

const failure = (message, status) =>
  Object.assign(new Error(message), { status, isPassing: status > 500 || status === 401 });

export const ids = (pictures) => pictures.map(({ id }) => id);

export const get = (path, params = {}, signal = undefined) => request(path, params, { signal });

/** `data` is a file's bytes, or else goes as JSON. */
export function send(method, path, data = {}, params = {}, signal = undefined) {
  const isFile = data instanceof ArrayBuffer;
  const headers = { "content-type": `application/${isFile ? "octet-stream" : "json"}` };
  const body = isFile ? data : JSON.stringify(data);
  return request(path, params, { method, headers, body, signal });
}

/** For an <img>, which can send no header. */
export function imageUrl(path, params = {}) {
  return `/api/${path}${query({ ...params, token: localStorage.getItem("token") })}`;
}
