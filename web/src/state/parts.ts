/** Printed parts and their results. */
import { useMutation } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import type { Query, Schemas } from "../api/types";
import { SLOW_POLL_MS, usePaged } from "./cache";

export interface PartRef {
  process: string;
  job?: string | null;
  part: string;
}

/** The path and query parameters of a request about a part. */
export const partParams = ({ process, job, part }: PartRef) => ({
  path: { part },
  query: { process, job: job ?? undefined },
});

export const useParts = (filter: Query<"/api/v1/parts">) =>
  usePaged(
    ["parts", filter],
    (cursor) => unwrap(api.GET("/api/v1/parts", { params: { query: { ...filter, cursor } } })),
    { pollMs: () => SLOW_POLL_MS },
  );

/** The jobs of the latest parts that match `search`. */
export function useJobNames(process: string, search: string | undefined): string[] {
  const parts = useParts({ process, search }).data ?? [];
  return [...new Set(parts.flatMap(({ job }) => job ?? []))];
}

export const useClosePart = (ref: PartRef) =>
  useMutation({
    mutationFn: (declaration: Schemas["PartDeclaration"]) =>
      unwrap(api.POST("/api/v1/parts/{part}/close", { params: partParams(ref), body: declaration })),
  });
