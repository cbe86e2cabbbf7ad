/** Source that no compressor shortens and that repeats no other file. */
export function sourceFile(n: number, functions = 40): string {
  const one = (i: number) =>
    `export function handle${n}x${i}(input: Order): number {\n  return input.total * ${n * 997 + i} - fee(${i}, ${n});\n}`;
  return Array.from({ length: functions }, (_, i) => one(i)).join("\n");
}

export const read = (n: number) => ({ name: "read_file", input: { path: `src/part${n}.ts` } });
export const bash = (command: string) => ({ name: "bash", input: { command } });
