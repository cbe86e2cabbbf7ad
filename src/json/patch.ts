import { Buffer } from "node:buffer";
import type { Json } from "./node.ts";

/** JSON source text. */
export type Piece = string | Uint8Array;

interface Edit {
  removed?: true;
  replacement?: Piece[];
  wrapper?: [open: string, close: string];
  before: Piece[];
  after: Piece[];
  appended: Piece[];
}

/** Changes to one document. Every byte that they do not touch is copied as it came. */
export class Patch {
  readonly #root: Json;
  readonly #edits = new Map<number, Edit>();

  constructor(root: Json) {
    this.#root = root;
  }

  get isEmpty(): boolean {
    return this.#edits.size === 0;
  }

  replacementOf(node: Json): Piece[] | undefined {
    return this.#edits.get(node.id)?.replacement;
  }

  /** Edits inside a replaced value have no effect. */
  replace(node: Json, ...pieces: Piece[]): void {
    this.#edit(node).replacement = pieces;
  }

  /** Puts text around a value, replaced or not. */
  wrap(node: Json, open: string, close: string): void {
    this.#edit(node).wrapper = [open, close];
  }

  /** Removes an array's element, or an object's field by its value. */
  remove(node: Json): void {
    this.#edit(node).removed = true;
  }

  insertBefore(element: Json, ...values: Piece[]): void {
    this.#edit(element).before.push(...values);
  }

  insertAfter(element: Json, ...values: Piece[]): void {
    this.#edit(element).after.push(...values);
  }

  append(array: Json, ...values: Piece[]): void {
    this.#edit(array).appended.push(...values);
  }

  set(object: Json, name: string, value: unknown): void {
    const present = object.member(name);
    if (present) this.replace(present, JSON.stringify(value));
    else this.#edit(object).appended.push(`${JSON.stringify(name)}:${JSON.stringify(value)}`);
  }

  render(): Uint8Array {
    return this.isEmpty ? this.#root.source : this.#output().join();
  }

  /** The same bytes as `render` gives, with none of the document's copied. */
  stretches(): Uint8Array[] {
    return this.isEmpty ? [this.#root.source] : this.#output().stretches();
  }

  #output(): Output {
    const { source, start, end } = this.#root;
    const output = new Output(source, this.#edits);
    output.copy(0, start);
    output.value(this.#root);
    output.copy(end, source.length);
    return output;
  }

  #edit(node: Json): Edit {
    let edit = this.#edits.get(node.id);
    if (!edit) {
      edit = { before: [], after: [], appended: [] };
      this.#edits.set(node.id, edit);
    }
    return edit;
  }
}

class Output {
  readonly #source: Uint8Array;
  readonly #edits: ReadonlyMap<number, Edit>;
  readonly #editedIds: Uint32Array;
  readonly #pieces: Piece[] = [];
  /** Values are visited in document order, so the search for the next edit only moves forward. */
  #cursor = 0;
  #from = 0;
  #to = 0;

  constructor(source: Uint8Array, edits: ReadonlyMap<number, Edit>) {
    this.#source = source;
    this.#edits = edits;
    this.#editedIds = Uint32Array.from(edits.keys()).sort();
  }

  copy(from: number, to: number): void {
    if (from !== this.#to) {
      this.#flush();
      this.#from = from;
    }
    this.#to = to;
  }

  value(node: Json): void {
    const edit = this.#edits.get(node.id);
    if (edit?.wrapper) this.#write(edit.wrapper[0]);
    if (edit?.replacement) for (const piece of edit.replacement) this.#write(piece);
    else if (edit?.appended.length || this.#isEditedInside(node)) this.#container(node, edit?.appended ?? []);
    else this.copy(node.start, node.end);
    if (edit?.wrapper) this.#write(edit.wrapper[1]);
  }

  stretches(): Uint8Array[] {
    this.#flush();
    return this.#pieces.map((piece) => (typeof piece === "string" ? Buffer.from(piece) : piece));
  }

  join(): Uint8Array {
    this.#flush();
    const sizeOf = (piece: Piece): number =>
      typeof piece === "string" ? Buffer.byteLength(piece) : piece.length;
    const joined = Buffer.allocUnsafeSlow(this.#pieces.reduce((sum, piece) => sum + sizeOf(piece), 0));
    let at = 0;
    for (const piece of this.#pieces) {
      if (typeof piece === "string") at += joined.write(piece, at);
      else {
        joined.set(piece, at);
        at += piece.length;
      }
    }
    return joined;
  }

  #container(node: Json, appended: Piece[]): void {
    const members =
      node.type === "object" ? node.entries() : node.items().map((item) => [item, item] as const);
    const inside = members[0]?.[0].start ?? node.end - 1;
    let previousEnd = inside;
    let written = 0;
    const add = (pieces: Piece[] = []): void => {
      for (const piece of pieces) {
        if (written++) this.#write(",");
        this.#write(piece);
      }
    };
    this.copy(node.start, inside);
    for (const [head, value] of members) {
      const edit = this.#edits.get(value.id);
      add(edit?.before);
      if (!edit?.removed) {
        // The client's own separator is kept, wherever there was one.
        if (written && head.start === inside) this.#write(",");
        this.copy(written++ ? previousEnd : head.start, value.start);
        this.value(value);
      }
      add(edit?.after);
      previousEnd = value.end;
    }
    add(appended);
    this.copy(previousEnd, node.end);
  }

  #isEditedInside(node: Json): boolean {
    while ((this.#editedIds[this.#cursor] ?? Infinity) <= node.id) this.#cursor++;
    return (this.#editedIds[this.#cursor] ?? Infinity) < node.nextId;
  }

  #write(piece: Piece): void {
    this.#flush();
    this.#pieces.push(piece);
  }

  #flush(): void {
    if (this.#to > this.#from) this.#pieces.push(this.#source.subarray(this.#from, this.#to));
    this.#from = this.#to;
  }
}
