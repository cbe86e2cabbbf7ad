export const COMPRESSOR_NAMES = [
  "repeats",
  "search",
  "json",
  "log",
  "diff",
  "html",
  "table",
  "source",
  "prose",
  "blob",
] as const;
export type CompressorName = (typeof COMPRESSOR_NAMES)[number];

/** How much a view may leave out. */
export type Level = "lossless" | "balanced" | "aggressive";

/** The tool call that produced a result. */
export interface Call {
  name: string;
  /** The parsed arguments, or the raw text of a free-form call. */
  input: unknown;
  /** Where earlier commands have left the shell, if it keeps its folder from one call to the next. */
  shellFolder?: string;
}

/** Text that the model can already see, earlier in the same forwarded request. */
export interface Source {
  /** Names the source to the caller, who must keep it in the request while a view depends on it. */
  id: string;
  /** Whether the text is a call's result, or its own arguments (a file just written). */
  kind: "result" | "arguments";
  /** `fingerprintsOf(text())`, which lets most sources be ruled out without being decoded. */
  fingerprints: Uint32Array;
  call(): Call;
  /** The calls of the same tool that were made after that one, and before the one whose result is being shortened. */
  callsSince(): Call[];
  /** The text as it is forwarded. For arguments: every string value, joined by line feeds. */
  text(): string;
}

export interface CallContext {
  level: Level;
  call?: Call;
  /** The person's last message before the result. Rows that it names are kept. */
  userText?: string;
  /** Oldest first. Empty when the model has just asked for the same thing again. */
  earlier?: readonly Source[];
  disabled?: readonly CompressorName[];
  /** Results of these tools, or of calls that name a matching path, are left alone. Both take globs. */
  protect?: { tools: readonly string[]; paths: readonly string[] };
  /** Hears of a compressor that threw. The result is then handled as if that one had declined. */
  onFailure?(compressor: CompressorName, error: unknown): void;
}

/** What a compressor makes of an original. The router, not the compressor, attaches the ref. */
export type View = {
  text: string;
  /** The ids of the sources that the text refers back to. */
  dependsOn?: string[];
} & (
  | { loss: "none" }
  /** Each omission is a short phrase, such as "412 of 430 rows". */
  | { loss: "recoverable"; omitted: [string, ...string[]] }
);

export interface Compressor {
  readonly name: CompressorName;
  /** Returns nothing when the content is not of this kind. */
  compress(original: string, context: CallContext): View | undefined;
}

/** A finished view, marker included, that is known to save tokens. */
export interface Compressed {
  text: string;
  loss: View["loss"];
  /** The original's name. The text carries it only when information was left out. */
  ref: string;
  compressor: CompressorName;
  tokensBefore: number;
  tokensAfter: number;
  /** The ids of the sources that the text refers back to. */
  dependsOn: string[];
}
