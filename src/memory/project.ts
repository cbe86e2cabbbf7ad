import * as z from "zod";

export const DEFAULT_PROJECT = "default";
const MAX_PROJECT_CHARS = 100;

/** Agents spell one project's name in different cases, and must still meet in one store. */
export const projectSchema = z
  .string()
  .max(MAX_PROJECT_CHARS)
  .refine((name) => !/\p{Cc}/u.test(name), "A project's name cannot hold control characters")
  .overwrite((name) => name.toWellFormed().normalize("NFC").trim().toLowerCase());

/** A project is named after its folder, which is the same in everybody's checkout. */
export function projectOfFolder(folder: string | undefined): string {
  const name = folder?.split(/[\\/]/).findLast((part) => part.trim());
  return projectSchema.safeParse(name).data || DEFAULT_PROJECT;
}

/** The working folder, as Claude Code, Codex and Gemini CLI each announce it to the model. */
const WORKING_FOLDER =
  /(?:[Ww]orking directory: |<cwd>|working in the directory: |Workspace Directories:\W{1,12}?)((?:\/|[A-Za-z]:\\)[^\n<]{1,500})/;

export function folderIn(opening: string): string | undefined {
  return WORKING_FOLDER.exec(opening)?.[1];
}
