// Addresses are relative, so each carries the page's token.

export async function request(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is leafjax review still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const call = async (path, body) => (await request(path, body)).json();

export const loadImage = async (path) =>
  createImageBitmap(await (await request(`${path}/image`)).blob());
