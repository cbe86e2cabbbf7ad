/** A half-open range of offsets into a text. */
export interface LineRange {
  start: number;
  end: number;
}

/** Translates between offsets and the 1-based lines and columns that a model uses. */
export class Lines {
  readonly text: string;
  readonly #starts: number[] = [0];

  constructor(text: string) {
    this.text = text;
    for (let at = text.indexOf("\n"); at !== -1 && at + 1 < text.length; at = text.indexOf("\n", at + 1))
      this.#starts.push(at + 1);
  }

  get count(): number {
    return this.#starts.length;
  }

  /** Where a line starts. Lines before the first start at 0, and those after the last at the end. */
  startOf(line: number): number {
    return this.#starts[Math.max(0, line - 1)] ?? this.text.length;
  }

  /** Where a line ends, line break included. */
  endOf(line: number): number {
    return this.startOf(line + 1);
  }

  lineAt(offset: number): number {
    let [low, high] = [1, this.count];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.startOf(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Moves an offset back, if it would split a surrogate pair. */
  whole(offset: number): number {
    return (this.text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
  }

  /** A span in the notation of `lines`, such as "3-9" or "1:4001-1:8000". */
  name({ start, end }: LineRange): string {
    const [first, last] = [this.lineAt(start), this.lineAt(end - 1)];
    const from = start === this.startOf(first) ? first : `${first}:${start - this.startOf(first) + 1}`;
    const to = end === this.endOf(last) ? last : `${last}:${end - this.startOf(last)}`;
    return `${from}-${to}`;
  }

  /** Reads "120-180", "120", "120-" or "1:4001-1:8000". Returns the fault in words if it cannot. */
  parse(range: string): LineRange | string {
    const parts = /^(\d+)(?::(\d+))?(?:(-|–|\.\.|,|to)(?:(\d+)(?::(\d+))?|end)?)?$/.exec(
      range.toLowerCase().replace(/\s|lines?|l(?=\d)/g, ""),
    );
    if (!parts) return 'lines must be a range such as "120-180", "120-" or "120"';
    const [, first, firstColumn = 1, dash, last = dash ? this.count : first, lastColumn] = parts;
    const [from, to] = [Math.max(1, Number(first)), Number(last)];
    if (from > this.count) return `the original has only ${this.count} line${this.count === 1 ? "" : "s"}`;
    const at = (line: number, column: number): number =>
      this.whole(Math.min(this.startOf(line) + Math.max(0, column), this.endOf(line)));
    const start = at(from, Number(firstColumn) - 1);
    const end = lastColumn === undefined ? this.endOf(to) : at(to, Number(lastColumn));
    return start < end ? { start, end } : "that range is empty: it must start before it ends";
  }
}
