/** The command's exit codes. Scripts depend on them, so they never change meaning. */
export const EXIT = { failed: 1, usage: 2, denied: 3, unreachable: 4 } as const;

/** A failure that the user can act on. It is printed without a stack, and names the cause and the cure. */
export class Failure extends Error {
  readonly exitCode: number;
  /** A stable, machine-readable name: the gateway's own where it refused, otherwise the exit code's. */
  readonly code: string;

  constructor(message: string, kind: keyof typeof EXIT = "failed", code: string = kind) {
    super(message);
    this.exitCode = EXIT[kind];
    this.code = code;
  }
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A `catch` handler that lets one expected refusal pass. */
export function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Failure && error.code === code)) throw error;
  };
}
