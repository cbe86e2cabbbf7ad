// Each request of a test gets a connection of its own. workerd closes a connection 15 s after its last
// response. If a busy machine keeps it from running until then, it also resets connections on which a
// request has been waiting, and `fetch` fails although nothing is wrong with the gateway.
const pooledFetch = globalThis.fetch;

globalThis.fetch = (input, init) => {
  const headers = new Headers(init?.headers ?? input.headers);
  headers.set("connection", "close");
  return pooledFetch(input, { ...init, headers });
};
