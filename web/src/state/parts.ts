/** Printed parts, and the alarms that live streams raised in them. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "../api/client";
import type { Alarm, PartResult, Query, Schemas } from "../api/types";
import { MOST, SLOW_POLL_MS, usePaged } from "./cache";

export interface PartRef {
  process: string;
  job?: string | null;
  part: string;
}

const paramsOf = ({ process, job, part }: PartRef) => ({
  path: { part },
  query: { process, job: job ?? undefined },
});

export const useParts = (filter: Query<"/api/v1/parts">) =>
  usePaged(
    ["parts", filter],
    (cursor) => body(api.GET("/api/v1/parts", { params: { query: { ...filter, cursor } } })),
    { pollMs: () => SLOW_POLL_MS },
  );

/** A part's result with all its evidence, fetched together so that a printed report agrees with itself. */
export const usePartReport = (ref: PartRef) =>
  useQuery({
    queryKey: ["part-report", ref],
    queryFn: async () => {
      const query = { ...paramsOf(ref).query, part: ref.part, limit: MOST };
      const [result, verdicts, alarms] = await Promise.all([
        body(api.GET("/api/v1/parts/{part}", { params: paramsOf(ref) })),
        everyPage((cursor) =>
          body(api.GET("/api/v1/porosity/predictions", { params: { query: { ...query, cursor } } })),
        ),
        everyPage((cursor) => body(api.GET("/api/v1/alarms", { params: { query: { ...query, cursor } } }))),
      ]);
      // The lists cannot be asked for what has no job.
      const isOwn = ({ job }: Pick<PartRef, "job">) => (job ?? "") === (ref.job ?? "");
      return {
        result,
        verdicts: verdicts.filter(isOwn).reverse(),
        alarms: alarms.filter(isOwn).reverse(),
        at: new Date().toISOString(),
      };
    },
  });

export const useClosePart = (part: PartResult) =>
  useMutation({
    mutationFn: (expected_frames: number) =>
      body(api.POST("/api/v1/parts/{part}/close", { params: paramsOf(part), body: { expected_frames } })),
  });

export const useAlarms = (filter: Query<"/api/v1/alarms">) =>
  usePaged(
    ["alarms", filter],
    (cursor) => body(api.GET("/api/v1/alarms", { params: { query: { ...filter, cursor } } })),
    { pollMs: () => SLOW_POLL_MS },
  );

export const useDisposeAlarm = ({ id }: Alarm) =>
  useMutation({
    mutationFn: (ruling: Schemas["Ruling"]) =>
      body(api.POST("/api/v1/alarms/{id}/dispositions", { params: { path: { id } }, body: ruling })),
  });
