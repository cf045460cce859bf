/** Builds the dashboard's own addresses: a path, and a query string that holds the view's state. */

export type ViewValue = string | number | boolean | readonly string[] | null | undefined;
export type ViewChange = Record<string, ViewValue>;

/** Applies a change to a query string. Null, undefined, false and the empty text remove a key. */
export function withQueryChanges(search: string, change: ViewChange): string {
  const query = new URLSearchParams(search);
  for (const [key, value] of Object.entries(change)) {
    query.delete(key);
    if (value == null || value === false || value === "") continue;
    if (typeof value === "object") {
      for (const item of value) query.append(key, item);
    } else {
      query.set(key, String(value));
    }
  }
  // A slash is legal in a query, and metrics' names are full of them.
  const text = query.toString().replaceAll("%2F", "/");
  return text === "" ? "" : `?${text}`;
}

export function address(path: readonly (string | number)[], view: ViewChange): string {
  const segments = path.map(encodeURIComponent);
  return `/${segments.join("/")}${withQueryChanges("", view)}`;
}
