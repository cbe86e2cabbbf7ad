/** Headers of one hop, or of an encoding that the runtime has already undone. */
const HOP = /^(?:connection|keep-alive|transfer-encoding|te|trailer|upgrade|proxy-\w+|content-length)$/;
/** Cookies on this host are the dashboard's or Cloudflare Access's, and no business of a provider. */
const OURS =
  /^(?:x-trimtab-.*|cf-.*|mf-.*|cdn-loop|x-forwarded-.*|x-real-ip|forwarded|host|cookie|expect|accept-encoding)$/;
const NOT_RELAYED = /^(?:x-trimtab-.*|set-cookie|content-encoding|alt-svc|strict-transport-security)$/;

function without(headers: Headers, unwanted: RegExp): Headers {
  const kept = new Headers();
  for (const [name, value] of headers) if (!HOP.test(name) && !unwanted.test(name)) kept.append(name, value);
  return kept;
}

export function headersForUpstream(headers: Headers): Headers {
  return without(headers, OURS);
}

export function headersForClient(headers: Headers): Headers {
  const kept = without(headers, NOT_RELAYED);
  // Whatever an upstream sends is served from the dashboard's origin, where it must not run as a page.
  kept.set("content-security-policy", "sandbox; default-src 'none'");
  return kept;
}
