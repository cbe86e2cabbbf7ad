import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { type Handled, Provider, type ProviderOptions } from "./provider.ts";

export interface SimulatorOptions extends ProviderOptions {
  port?: number | undefined;
}

/** The provider on a loopback socket. */
export class Simulator extends Provider {
  url = "";
  readonly #stalled = new Set<() => void>();
  /** Responses that the simulator broke itself, which are not hang-ups. */
  readonly #dropped = new WeakSet<ServerResponse>();
  // With no idle timeout, a caller never races the server to reuse a connection.
  readonly #server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    this.#serve(request, response).catch((error: unknown) => {
      if (!response.headersSent) response.writeHead(500, { "content-type": "text/plain" });
      response.end(`The simulator or its script failed: ${error instanceof Error ? error.stack : error}`);
    });
  });

  async listen(port = 0): Promise<void> {
    await once(this.#server.listen(port, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Lets every stalled response go on. */
  release(): void {
    for (const resume of this.#stalled) resume();
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const incoming = {
      method: request.method ?? "GET",
      path: request.url ?? "/",
      headers: Object.fromEntries(
        Object.entries(request.headers).map(([name, value]) => [name, String(value)]),
      ),
      bytes: await buffer(request),
    };
    const handled = await this.handle(incoming, (exchange) => {
      response.once("close", () => {
        exchange.hungUp = !response.writableEnded && !this.#dropped.has(response);
      });
    });
    await this.#send(handled, response);
  }

  async #send({ status, headers, chunks, fault }: Handled, response: ServerResponse): Promise<void> {
    const write = (bytes: Uint8Array): Promise<unknown> => new Promise((done) => response.write(bytes, done));
    const breaks = fault?.type === "stall" || fault?.type === "reset";
    const breakAt = breaks ? Math.min(fault.afterEvents ?? -1, chunks.length - 1) : undefined;
    if (breakAt === -1) {
      if (fault?.type === "stall") await this.#stall(response, fault.ms);
      else return this.#drop(response);
    }
    response.writeHead(status, headers);
    if (fault) response.flushHeaders();
    for (const [index, chunk] of chunks.entries()) {
      if (index === breakAt && fault?.type === "stall") await this.#stall(response, fault.ms);
      if (response.destroyed) return;
      if (index === breakAt && fault?.type === "reset") {
        await write(chunk.subarray(0, chunk.length >> 1));
        return this.#drop(response);
      }
      if (fault?.type !== "trickle") response.write(chunk);
      else for (const byte of chunk) await write(Uint8Array.of(byte)).then(() => setImmediate());
    }
    response.end();
  }

  #drop(response: ServerResponse): void {
    this.#dropped.add(response);
    response.destroy();
  }

  #stall(response: ServerResponse, ms: number | undefined): Promise<void> {
    return new Promise((resolve) => {
      const resume = (): void => {
        clearTimeout(timer);
        this.#stalled.delete(resume);
        resolve();
      };
      const timer = ms === undefined ? undefined : setTimeout(resume, ms);
      this.#stalled.add(resume);
      response.once("close", resume);
    });
  }
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const simulator = new Simulator(options);
  await simulator.listen(options.port);
  return simulator;
}
