import type { Command } from "commander";
import { wholeNumber } from "../arguments.ts";
import { DEFAULT_PORT } from "../connect.ts";

export function addDemo(program: Command): void {
  program
    .command("demo")
    .description("play agent conversations through a local gateway to a simulated provider")
    .option("--port <n>", "the port, or 0 for a free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .action(async ({ port }: { port: number }, command: Command) => {
      const { runDemo } = await import("../demo/index.ts");
      await runDemo(port, command);
    });
}
