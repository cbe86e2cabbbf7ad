import { suitableNode } from "./node.mjs";

try {
  suitableNode();
} catch {
  // The library runs without it, and the command tries again when it is first used.
}
