import type { Parser } from "@lezer/common";
import * as grammars from "./grammars.cjs";

export interface Language {
  extensions: RegExp;
  parser(): Parser;
  /** The names of the syntax nodes whose last child is a function's body. */
  functions: string[];
}

const SCRIPT_FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunction", "MethodDeclaration"];

const LANGUAGES: Language[] = [
  { extensions: /\.[cm]?jsx?$/, parser: grammars.javascript, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.[cm]?ts$/, parser: grammars.typescript, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.tsx$/, parser: grammars.tsx, functions: SCRIPT_FUNCTIONS },
  { extensions: /\.py$/, parser: grammars.python, functions: ["FunctionDefinition"] },
  { extensions: /\.go$/, parser: grammars.go, functions: ["FunctionDecl", "MethodDecl"] },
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
