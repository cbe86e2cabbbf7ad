import { once } from "node:events";
import type { LocalGateway } from "../../cli/local/gateway.ts";

export type Inspect = <Result>(method: string, params?: object) => Promise<Result>;

/** Speaks the DevTools protocol to the gateway's isolate. */
export async function inspect({ miniflare }: LocalGateway): Promise<Inspect> {
  const socket = new WebSocket(new URL("/core:user:trimtab", await miniflare.getInspectorURL()));
  await once(socket, "open");
  const waiting = new Map<number, (result: never) => void>();
  socket.onmessage = ({ data }) => {
    const { id, result } = JSON.parse(data);
    waiting.get(id)?.(result as never);
  };
  return (method, params) =>
    new Promise((resolve) => {
      const id = waiting.size + 1;
      waiting.set(id, resolve);
      socket.send(JSON.stringify({ id, method, params }));
    });
}
