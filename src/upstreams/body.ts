// A rewritten request is mostly stretches of the client's own bytes. A large one is sent from those
// stretches, because joining them would hold the body twice for as long as the provider takes to answer.

/** Up to this size, joining is quicker than streaming. */
export const MAX_JOINED_BYTES = 1024 * 1024;
