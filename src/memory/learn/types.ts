/** A tool call and its result. */
export interface ObservedCall {
  name: string;
  input: unknown;
  result: string;
  /** The client flagged the result as an error. Many clients never do. */
  failed: boolean;
}

export const LESSON_KINDS = ["command", "flag", "path", "argument", "order", "loop"] as const;
export type LessonKind = (typeof LESSON_KINDS)[number];

/**
 * What a failure teaches. Its wording is one of our own sentences, filled in with names from the
 * agent's calls. A tool's result can choose the sentence, but never adds a word to it.
 */
export interface Lesson {
  kind: LessonKind;
  /** The same for every sighting of the lesson. `{subjects}` stands for the subjects of them all. */
  wording: string;
  subject?: string;
}

/** Short quotations, with secrets blanked. */
export interface Quotes {
  failedCall: string;
  error: string;
  /** The calls that led to success. A loop has none. */
  fix: string[];
}

/** One failure, and what it teaches. */
export interface Finding {
  lesson: Lesson;
  quotes: Quotes;
  /** The step at which the lesson became known. */
  index: number;
  /** The tokens of the failed call, and of its result. */
  callTokens: number;
  resultTokens: number;
}
