import createClient from "openapi-fetch";
import { ApiError } from "./error";
import type { paths } from "./schema";
import type { Page } from "./types";

export const api = createClient<paths>();

export const byId = (id: string) => ({ params: { path: { id } } });

/** The body of an answer, or its problem document as an `ApiError`. */
export async function body<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch((cause: unknown) => {
    throw cause instanceof TypeError ? ApiError.unreachable() : cause;
  });
  if (!response.ok) throw ApiError.of(response.status, error);
  return data as T;
}

/** Follows the cursor to the end. Only for lists whose length the caller knows to be bounded. */
export async function everyPage<T>(page: (cursor: string | undefined) => Promise<Page<T>>): Promise<T[]> {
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
export const raw = (file: Blob) => ({
  body: "",
  bodySerializer: () => file,
  headers: { "Content-Type": "application/octet-stream" },
});
