/** The dashboard's own addresses. */

export type ViewValue = string | number | boolean | readonly string[] | null | undefined;
export type ViewChange = Record<string, ViewValue>;

/** Applies a change to a query string. Null, undefined, false and the empty text remove a key. */
export function changed(search: string, change: ViewChange): string {
  const query = new URLSearchParams(search);
  for (const [key, value] of Object.entries(change)) {
    query.delete(key);
    if (typeof value === "object" && value !== null) value.forEach((item) => query.append(key, item));
    else if (value != null && value !== false && value !== "") query.set(key, String(value));
  }
  // A slash is legal in a query, and metrics' names are full of them.
  const text = query.toString().replaceAll("%2F", "/");
  return text && `?${text}`;
}

export const address = (path: readonly (string | number)[], view: ViewChange) =>
  `/${path.map(encodeURIComponent).join("/")}${changed("", view)}`;
