import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** A loopback server that records what it is sent, and answers with whatever `answer` holds. */
export async function startReceiver() {
  const requests = [];
  const answer = { status: 200, headers: {}, body: "" };
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request);
    requests.push({ path: request.url, headers: request.headers, body: bytes.toString(), bytes });
    response.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, answer, stop };
}
