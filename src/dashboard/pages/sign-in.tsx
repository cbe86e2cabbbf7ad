import type { FC } from "hono/jsx";
import { Alert } from "../ui/basics.tsx";
import { Solo } from "../ui/frame.tsx";

export const SignIn: FC<{ problem?: string }> = ({ problem }) => (
  <Solo title="Sign in">
    {problem && (
      <Alert tone="bad" title="You are not signed in">
        {problem}
      </Alert>
    )}
    <form method="post">
      <div class="stack">
        <label for="token">Trimtab key or operator token</label>
        <input
          id="token"
          name="token"
          type="password"
          placeholder="tt_…"
          autocomplete="current-password"
          required
          autofocus
        />
        <p class="muted">Your admin can make you a key. A local gateway prints one when it starts.</p>
      </div>
      <div class="buttons">
        <button type="submit" class="primary">
          Sign in
        </button>
      </div>
    </form>
  </Solo>
);
