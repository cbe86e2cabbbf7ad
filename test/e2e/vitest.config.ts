import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

/** Suites that take minutes or install from npm. Each has its own npm script. */
export default defineConfig({
  test: {
    ...base.test,
    include: ["test/e2e/**/*.e2e.ts"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    fileParallelism: false,
  },
});
