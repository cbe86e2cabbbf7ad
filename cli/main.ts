import { CommanderError } from "commander";
import { Refusal } from "../src/refusal.ts";
import { codeOf, EXIT, Failure } from "./failure.ts";
import { note, plain, wantsJson } from "./output.ts";
import { program } from "./program.ts";

// A reader such as `head` may leave before the output ends.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}

function report(error: unknown): number {
  // Commander has already printed its help or its complaint.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  if (error instanceof Refusal) return report(new Failure(error.message, "usage"));
  if (!(error instanceof Failure)) throw error;
  const { code, message } = error;
  const text = `error: ${message.split("\n").map(plain).join("\n")}`;
  note(wantsJson(program) ? JSON.stringify({ error: { code, message } }) : text);
  return error.exitCode;
}
