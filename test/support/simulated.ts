import { afterAll } from "vitest";
import { startSimulator } from "../../simulator/index.ts";
import { startGateway } from "./gateway.ts";

/** A gateway in front of a simulator, both stopped when the test file ends. */
export async function useSimulatedGateway() {
  const sim = await startSimulator();
  const gateway = await startGateway({ upstream: sim.url });
  afterAll(() => Promise.all([gateway.stop(), sim.stop()]));
  return { sim, gateway };
}
