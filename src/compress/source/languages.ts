import type { Parser } from "@lezer/common";
import * as grammars from "./grammars.cjs";

export interface Language {
  extensions: RegExp;
  parser(): Parser;
  /** The names of the syntax nodes whose last child is a function's body. */
  functions: string[];
  /** Steps around a fault of the grammar, without moving any character. */
  respell?(code: string): string;
}

const SCRIPT_FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunction", "MethodDeclaration"];

const LANGUAGES: Language[] = [
  { extensions: /\.[cm]?jsx?$/, parser: grammars.javascript, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.[cm]?ts$/, parser: grammars.typescript, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.tsx$/, parser: grammars.tsx, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.py$/, parser: grammars.python, functions: ["FunctionDefinition"] },
  {
    extensions: /\.go$/,
    parser: grammars.go,
    functions: ["FunctionDecl", "MethodDecl"],
    // The grammar does not end a statement at a line break after these, as it does after any other name.
    respell: (code) => code.replace(/\b(?:true|false)\b/g, (word) => word.toUpperCase()),
  },
  { extensions: /\.rs$/, parser: grammars.rust, functions: ["FunctionItem"] },
  {
    extensions: /\.java$/,
    parser: grammars.java,
    functions: ["MethodDeclaration", "ConstructorDeclaration"],
  },
  { extensions: /\.(?:c|cc|cpp|cxx|h|hh|hpp)$/, parser: grammars.cpp, functions: ["FunctionDefinition"] },
];

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ extensions }) => extensions.test(path));
}
