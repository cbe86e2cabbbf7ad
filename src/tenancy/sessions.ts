import type { Env } from "../env.ts";
import { hashOf, newToken } from "./ids.ts";

export const SESSION_COOKIE = "trimtab_session";
const SESSION_SECONDS = 12 * 60 * 60;

function cookie(request: Request, value: string, seconds: number): string {
  const secure = request.url.startsWith("https:") ? "; Secure" : "";
  return `${SESSION_COOKIE}=${value}; Path=/; Max-Age=${seconds}; HttpOnly; SameSite=Strict${secure}`;
}

/** Trades a token that has been checked for a `Set-Cookie` value, so that no page has to keep it. */
export async function openSession(env: Env, request: Request, token: string): Promise<string> {
  const session = newToken("tts");
  await env.DB.prepare("INSERT INTO sessions (hash, token_hash, expires_at) VALUES (?, ?, ?)")
    .bind(hashOf(session), hashOf(token), Date.now() + SESSION_SECONDS * 1000)
    .run();
  return cookie(request, session, SESSION_SECONDS);
}

/** Returns the `Set-Cookie` value that clears the cookie. */
export async function closeSession(env: Env, request: Request, session: string | undefined): Promise<string> {
  if (session) await env.DB.prepare("DELETE FROM sessions WHERE hash = ?").bind(hashOf(session)).run();
  return cookie(request, "", 0);
}

export function tokenHashOfSession(env: Env, session: string): Promise<string | null> {
  return env.DB.prepare("SELECT token_hash FROM sessions WHERE hash = ? AND expires_at > ?")
    .bind(hashOf(session), Date.now())
    .first<string>("token_hash");
}

export async function sweepSessions(env: Env, now: number): Promise<void> {
  await env.DB.prepare("DELETE FROM sessions WHERE expires_at <= ?").bind(now).run();
}
