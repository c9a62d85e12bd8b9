// Talking to the server. The token lives in localStorage, which unlike a cookie is for one port.

const INFO_FRESH_MILLISECONDS = 30_000;

let lastInfo;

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

async function request(path, params, { headers, ...options }) {
  const authorization = `Bearer ${localStorage.getItem("token")}`;
  const response = await fetch(`/api/${path}${query(params)}`, {
    ...options,
    headers: { authorization, ...headers },
  }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("imgsom does not answer. Start it again with: imgsom serve");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `imgsom failed with status ${response.status}. See its terminal.`);
}

export async function get(path, params = {}, signal = undefined) {
  return (await request(path, params, { signal })).json();
}

/** Counting a large library takes a while, so the answer is not asked for again at every click. */
export async function libraryInfo() {
  if (!lastInfo || Date.now() - lastInfo.at > INFO_FRESH_MILLISECONDS) {
    lastInfo = { info: await get("info"), at: Date.now() };
  }
  return lastInfo.info;
}

export async function send(method, path, data = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, {}, { method, headers, body: JSON.stringify(data) })).json();
}

export function upload(path, file, params = {}, signal = undefined) {
  const headers = { "content-type": "application/octet-stream" };
  return request(path, params, { method: "POST", headers, body: file, signal });
}

export function jpegUrl(picture, size) {
  return `/api/pictures/${picture.id}/jpeg/${size}?token=${localStorage.getItem("token")}`;
}
