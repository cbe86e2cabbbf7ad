export { Account, type Bill, type Rules } from "./account.ts";
export { Agent, AgentError, type AgentOptions, type Turn } from "./agent.ts";
export type { Exchange } from "./exchange.ts";
export { DEFAULT_MODELS, type Rates } from "./models.ts";
export { Provider, type ProviderOptions, SERVICE_ACCOUNT_TOKEN } from "./provider.ts";
export { Rejection } from "./rejection.ts";
export type { Fault, Reply, Script } from "./script.ts";
export { Simulator, type SimulatorOptions, startSimulator } from "./server.ts";
export * from "./shape.ts";
