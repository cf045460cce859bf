import { createFinalURL, createQuerySerializer, defaultPathSerializer } from "openapi-fetch";
import type { paths } from "./schema";

type OperationParameters<P extends keyof paths, M extends "get" | "post"> = paths[P][M] extends {
  parameters: infer T;
}
  ? T
  : never;

/** The address of an operation, for what `fetch` does not do: links, event streams, uploads with progress. */
export function urlOf<P extends keyof paths, M extends "get" | "post">(
  _method: M,
  path: P,
  params: OperationParameters<P, M>,
): string {
  return createFinalURL(path, {
    baseUrl: "",
    params: params as Record<string, Record<string, unknown>>,
    querySerializer: createQuerySerializer(),
    pathSerializer: defaultPathSerializer,
  });
}

/** An artifact's path is the one parameter whose slashes must stay. */
export const artifactUrl = (id: string, path: string) =>
  urlOf("get", "/api/v1/runs/{id}/artifacts/{path}", { path: { id, path } }).replaceAll("%2F", "/");
