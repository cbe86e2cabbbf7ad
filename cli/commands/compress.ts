import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { type Command, Option } from "commander";
import type { Shortened } from "../../src/originals/schema.ts";
import { connect } from "../connect.ts";
import { Failure, messageOf } from "../failure.ts";
import { note, print, wantsJson } from "../output.ts";

interface Options {
  mode?: string;
  command?: string;
  focus?: string;
}

/** The gateway's own limit. Past it, input is streamed through instead of being held. */
const MAX_BYTES = 8 * 1024 * 1024;

export function addCompress(program: Command): void {
  program
    .command("compress")
    .description("shorten a command's output before it reaches a context: some-command | trimtab compress")
    .argument("[file]", "read this instead of standard input")
    .addOption(
      new Option("--mode <mode>", "instead of the policy's").choices(["lossless", "balanced", "aggressive"]),
    )
    .option("--command <text>", "the command that printed it, as a hint")
    .option("--focus <text>", "what you are looking for: rows that it names are kept")
    .action(compress);
}

/** A pipe cannot be read twice, so whatever goes wrong, the input comes out. */
async function compress(file: string | undefined, options: Options, command: Command): Promise<void> {
  const fromPipe = file === undefined || file === "-";
  if (fromPipe && process.stdin.isTTY) throw new Failure("Pipe some text in, or name a file.", "usage");
  const passOn = async (bytes: Buffer): Promise<void> => {
    if (!wantsJson(command) && !process.stdout.write(bytes)) await once(process.stdout, "drain");
  };
  const input = await readUpToLimit(fromPipe ? process.stdin : createReadStream(file), passOn);
  try {
    if (!isUtf8(input)) throw new Failure("The input is not UTF-8 text.");
    const body = { text: input.toString(), ...options };
    const result = (await connect(command).call("POST /api/compress", { body })) as Shortened;
    if (wantsJson(command)) return print(command, result, "");
    process.stdout.write(result.text);
    if (result.notice) note(result.notice);
    if (process.stdout.isTTY) note(`\n${result.tokensBefore} tokens → ${result.tokensAfter}`);
  } catch (error) {
    await passOn(input);
    if (error instanceof Failure && !wantsJson(command))
      error.message += " The input was passed on unchanged.";
    throw error;
  }
}

async function readUpToLimit(
  source: AsyncIterable<Buffer>,
  passOn: (bytes: Buffer) => Promise<void>,
): Promise<Buffer> {
  const held: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      held.push(chunk);
      size += chunk.length;
      if (size > MAX_BYTES) await passOn(Buffer.concat(held.splice(0)));
    }
  } catch (error) {
    throw new Failure(`Cannot read the input: ${messageOf(error)}`);
  }
  if (size > MAX_BYTES) throw new Failure("The input is over 8 MB, so it was not compressed.");
  return Buffer.concat(held);
}
