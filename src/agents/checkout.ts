/** The git working copy that an agent runs in. */
export interface Checkout {
  /** Such as github.com/acme/shop, or the folder's name where there is no remote. */
  repo?: string;
  branch?: string;
}

/** git's short form for SSH, `user@host:path`. A host of one letter is a Windows drive. */
const SHORT_SSH = /^(?:[^/]*@)?([^/\\:@]{2,}):(?!\/\/)(.*)$/;

/**
 * Names a repository by its host and path, so that its SSH and HTTPS remotes agree and no credential is
 * kept. A path on disk gives only its last folder, since the rest names the user.
 */
export function repoOf(remote: string): string | undefined {
  // A password can hold characters that would end the host early, so it goes before anything is parsed.
  const address = remote.trim().replace(/:\/\/.*@/s, "://");
  const url = URL.parse(address.replace(SHORT_SSH, "ssh://$1/$2"));
  const name = url?.hostname
    ? `${url.hostname}${url.pathname}`.toLowerCase().replace(/\/+/g, "/")
    : address.split(/[\\/]/).findLast((folder) => folder && folder !== ".git");
  return name?.replace(/(?:\.git)?\/?$/, "") || undefined;
}

/** For a name that a caller gives. Scripts take it from `git remote`, whose address can hold a token. */
export function cleanRepo(given: string): string {
  return /[:@]/.test(given) ? (repoOf(given) ?? "") : given;
}
