const SECRET_NAME =
  "(?:secret|token|passw(?:or)?d|passphrase|pwd|api[_-]?key|access[_-]?key|private[_-]?key)";

/** Each pattern matches the secret alone, so that what stands around it survives redaction. */
const CREDENTIALS = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}KEY-----|$)/g,
  /\b(?:sk|rk|tt|gh[pousr]|github_pat|glpat|xox[abprs]|npm|pypi|hf)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{20,}/g,
  /\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\bAIza[\w-]{30,}|\bya29\.[\w-]{20,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=\b(?:Bearer|Basic) )(?=[\w.~+/=-]{0,80}[\d=])[\w.~+/=-]{12,}/g,
  /(?<=:\/\/[^\s/:@]{0,80}:)(?![$<{*])[^\s/@]+(?=@)/g,
  // A value that names a variable or is a plain word, as in "token: required", is not a secret.
  new RegExp(
    String.raw`(?<=${SECRET_NAME}\\?["']?(?: ?[=:] ?| is )\\?["']?)(?=[^\s"'&]{0,80}\d)(?![$<{/~])[^\s"'&\\]{6,}`,
    "gi",
  ),
];

/** These also catch harmless text, which costs little in evidence, and too much in a fact. */
const SUSPECTS = [
  new RegExp(String.raw`(?<=${SECRET_NAME}\\?["']?(?:=|\\?": ?)\\?["']?)(?![$<{[])[^\s"'&\\]+`, "gi"),
  new RegExp(String.raw`(?<=--[\w-]{0,20}${SECRET_NAME} ["']?)(?![-$<[])[^\s"']+`, "gi"),
  /(?<=(?:^|\s)(?:-u|--user) ["']?[^\s:]{1,80}:)[^\s"']+|(?<=\b(?:mysql\w*|sshpass)\b[^\n]{0,200} -p ?)\S+/g,
  /\b[\da-f]{32,}\b|\b(?=[a-z\d]{0,80}[A-Z])(?=[A-Z\d]{0,80}[a-z])(?=[A-Za-z]{0,80}\d)[A-Za-z\d]{24,}/g,
];

/** Whether text holds what is surely a credential. */
export function holdsCredential(text: string): boolean {
  return CREDENTIALS.some((pattern) => text.search(pattern) !== -1);
}

/** Blanks whatever might be a credential. */
export function redact(text: string): string {
  return [...CREDENTIALS, ...SUSPECTS].reduce((rest, pattern) => rest.replace(pattern, "[secret]"), text);
}
