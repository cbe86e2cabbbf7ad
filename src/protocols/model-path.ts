/** Where a path names the model. The pattern's groups are all that is before it, and the model itself. */
export class ModelPath {
  readonly #pattern: RegExp;
  readonly #plainEnding: string;

  /** `plainEnding` follows the model in the path of an unstreamed request. */
  constructor(pattern: RegExp, plainEnding: string) {
    this.#pattern = pattern;
    this.#plainEnding = plainEnding;
  }

  readonly modelIn = (path: string): string => {
    const spelled = this.#pattern.exec(path)?.[2] ?? "";
    try {
      return decodeURIComponent(spelled);
    } catch {
      return spelled;
    }
  };

  /** The path of an unstreamed request to `model`, at the same place as `path`. */
  plain(path: string, model: string): string {
    const query = new URLSearchParams(path.split("?")[1]);
    query.delete("alt");
    const name = encodeURIComponent(model).replaceAll("%40", "@");
    return `${this.#pattern.exec(path)?.[1] ?? ""}${name}${this.#plainEnding}${query.size ? `?${query}` : ""}`;
  }
}
