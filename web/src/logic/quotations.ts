/** The service's messages quote what a file holds, such as its headings. A rewording must leave that as it is. */

/** In straight quotes with backslash escapes, as the service writes them, or in the dashboard's curly ones. */
const QUOTATION = /("(?:[^"\\]|\\.)*"|“[^”]*”)/;

export function rewordOutsideQuotations(text: string, reword: (text: string) => string): string {
  // The pattern's group puts the quotations at the odd indices.
  const pieces = text.split(QUOTATION);
  return pieces.map((piece, index) => (index % 2 === 0 ? reword(piece) : piece)).join("");
}
