/** The typed HTTP client, and helpers for its requests and responses. */
import createClient from "openapi-fetch";
import { ApiError } from "./error";
import type { paths } from "./schema";
import type { Page } from "./types";

export const api = createClient<paths>();

/** The options of a request whose only parameter is the `{id}` in its path. */
export const byId = (id: string) => ({ params: { path: { id } } });

/** Returns a response's body, or throws its problem document (RFC 9457) as an `ApiError`. */
export async function unwrap<T>(
  call: Promise<{ data?: T; error?: unknown; response: Response }>,
): Promise<T> {
  const { data, error, response } = await call.catch((cause: unknown) => {
    // `fetch` reports a network failure as a TypeError.
    throw cause instanceof TypeError ? ApiError.unreachable() : cause;
  });
  if (!response.ok) throw ApiError.of(response.status, error);
  return data as T;
}

/** Follows the cursor to the end. Only for lists whose length the caller knows to be bounded. */
export async function fetchAllPages<T>(page: (cursor: string | undefined) => Promise<Page<T>>): Promise<T[]> {
  let items: T[] = [];
  let cursor: string | undefined;
  do {
    const next = await page(cursor);
    items = items.concat(next.items);
    cursor = next.next_cursor ?? undefined;
  } while (cursor);
  return items;
}

/** Sends a file as it is. The spec can only describe such a body as a string. */
export const binaryBody = (file: Blob) => ({
  body: "",
  bodySerializer: () => file,
  headers: { "Content-Type": "application/octet-stream" },
});
