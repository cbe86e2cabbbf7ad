import { networkInterfaces } from "node:os";

/** Stops a suite that was started outside offline.sh. */
export function requireOffline(script: string) {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some(({ internal }) => !internal)) {
    throw new Error(`This suite must have no network but loopback. Start it with "npm run ${script}".`);
  }
}
