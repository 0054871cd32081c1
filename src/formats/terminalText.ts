/** A file name, source line or key may hold control characters, which a terminal would obey. */
export function inert(text: string): string {
  return text.replaceAll("\t", "    ").replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}
