// Replies that are a numbered list of blocks and a stop reason, as Anthropic's and Converse's are.
import { parseExact, parseObject } from "../json/exact.ts";
import type { ReportedUsage } from "../tokens/usage.ts";
import type { BodySplicer, Frame, Round, SpliceOptions, StreamSplicer } from "./protocol.ts";

interface Said<Block> {
  blocks: Block[];
  stop: string | undefined;
  usage: ReportedUsage | undefined;
}

export interface BlockFormat<Block, Reply, Event = unknown> {
  /** The tool's name, if the block is a call for the client to run. */
  toolOf(block: Block): string | undefined;
  /** Leaves out the blocks that the provider may send, but refuses in a request. */
  forHistory(blocks: Block[]): Block[];
  textBlock(text: string): Block;
  /** Builds a streamed block from its events so far. */
  blockOf(events: Event[]): Block;
  read(reply: Reply): Said<Block>;
  write(reply: Reply, blocks: Block[], stop: string | undefined): Reply;
}

type Inspector<Block> = Pick<BlockFormat<Block, unknown>, "toolOf" | "forHistory">;

function roundOf<Block>(
  format: Inspector<Block>,
  { blocks, stop, usage }: Said<Block>,
  ended: boolean,
): Round {
  return {
    messages: [{ role: "assistant", content: format.forHistory(blocks) }],
    usage,
    state: !ended ? "open" : stop === "tool_use" || stop === "end_turn" ? "finished" : "cut",
  };
}

const isHidden = (tool: string | undefined, { hiddenTools }: SpliceOptions): boolean =>
  tool !== undefined && hiddenTools.includes(tool);

/** A client must not be told to run tools when every call was hidden from it. */
function shownStop<Block>(
  format: Inspector<Block>,
  { blocks, stop }: Said<Block>,
  options: SpliceOptions,
): string | undefined {
  const tools = blocks.flatMap((block) => format.toolOf(block) ?? []);
  const allHidden = tools.length > 0 && tools.every((tool) => isHidden(tool, options));
  return allHidden && stop === "tool_use" ? "end_turn" : stop;
}

export function blockBody<Block, Reply extends object>(
  format: BlockFormat<Block, Reply>,
  options: SpliceOptions,
): BodySplicer {
  const blocks: Block[] = [];
  let last = {} as Reply;
  return {
    push(body) {
      last = parseObject<Reply>(body, parseExact) ?? ({} as Reply);
      const said = format.read(last);
      blocks.push(...said.blocks);
      return roundOf(format, said, true);
    },
    close(remark) {
      const shown = blocks.filter((block) => !isHidden(format.toolOf(block), options));
      if (shown.length === blocks.length) return undefined;
      if (remark) shown.push(format.textBlock(remark));
      return JSON.stringify(format.write(last, shown, shownStop(format, format.read(last), options)));
    },
  };
}

/** One envelope for all rounds, with blocks numbered straight through: SDKs accept nothing else. */
export abstract class BlockStream<Block, Event, Reply extends object> implements StreamSplicer {
  protected rounds = 1;
  protected shown = 0;
  protected failed = false;
  protected stopped = false;
  /** What this round has said of its stop reason and usage. */
  protected ending = {} as Reply;
  protected held: Frame[] = [];
  readonly #format: BlockFormat<Block, Reply, Event>;
  readonly #options: SpliceOptions;
  #blocks = new Map<number, { events: Event[]; shownAs: number | undefined }>();

  constructor(format: BlockFormat<Block, Reply, Event>, options: SpliceOptions) {
    this.#format = format;
    this.#options = options;
  }

  abstract push(frame: Frame): Uint8Array[];
  abstract close(remark?: string): Uint8Array[];

  protected abstract renumbered(frame: Frame, index: number): Uint8Array;

  round(): Round {
    const round = roundOf(this.#format, this.#said(), this.stopped);
    return this.failed ? { ...round, state: "failed" } : round;
  }

  nextRound(): void {
    this.rounds++;
    this.#blocks = new Map();
    this.ending = {} as Reply;
    this.held = [];
    this.stopped = false;
  }

  protected shownStop(): string | undefined {
    return shownStop(this.#format, this.#said(), this.#options);
  }

  protected pushBlockEvent(index: number, event: Event, frame: Frame): Uint8Array[] {
    const block = this.#blocks.get(index) ?? {
      events: [],
      shownAs: isHidden(this.#format.toolOf(this.#format.blockOf([event])), this.#options)
        ? undefined
        : this.shown++,
    };
    this.#blocks.set(index, block);
    block.events.push(event);
    if (block.shownAs === undefined) return [];
    const inPlace = block.shownAs === index || this.#options.hiddenTools.length === 0;
    return [inPlace ? frame.bytes : this.renumbered(frame, block.shownAs)];
  }

  #said(): Said<Block> {
    const blocks = [...this.#blocks.values()].map(({ events }) => this.#format.blockOf(events));
    const { stop } = this.#format.read(this.ending);
    return this.#format.read(this.#format.write(this.ending, blocks, stop));
  }
}
