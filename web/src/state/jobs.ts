/** Background jobs of the service: imports, training runs, studies and evaluations. */
import { skipToken, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, byId, unwrap } from "../api/client";
import { type Connection, subscribeToEvents } from "../api/events";
import type { Event } from "../api/types";
import { isActive } from "../logic/runs";
import { POLL_MS, queryClient, SLOW_POLL_MS } from "./cache";

export const useJob = (id: string | null | undefined) =>
  useQuery({
    queryKey: ["jobs", id],
    queryFn: id ? () => unwrap(api.GET("/api/v1/jobs/{id}", byId(id))) : skipToken,
    refetchInterval: ({ state }) => isActive(state.data?.status) && POLL_MS / 2,
  });

const RECENT_JOBS = 8;

/** `isEager` polls as if a job were active, for a list that is about to get one. */
export const useRecentJobs = (process: string, isEager = false) =>
  useQuery({
    queryKey: ["jobs", "recent", process],
    queryFn: async () => {
      const query = { process, limit: RECENT_JOBS };
      const page = await unwrap(api.GET("/api/v1/jobs", { params: { query } }));
      return page.items;
    },
    refetchInterval: ({ state }) => {
      const hasActiveJob = state.data?.some(({ status }) => isActive(status));
      return isEager || hasActiveJob ? POLL_MS : SLOW_POLL_MS;
    },
  });

export const useCancelJob = (id: string) =>
  useMutation({ mutationFn: () => unwrap(api.POST("/api/v1/jobs/{id}/cancel", byId(id))) });

/** Fetches what is on screen again whenever a job of `process` finishes, whoever started it. */
export function useRefreshAfterJobs(process: string) {
  useEffect(() => {
    const refresh = () => void queryClient.invalidateQueries();
    const onEvent = ({ kind, data }: Event) => {
      if (kind === "job" && data.status === "finished") refresh();
    };
    // A hidden tab has no stream, so it has missed events when the stream opens again.
    let mayHaveMissedEvents = false;
    const onConnection = (connection: Connection) => {
      if (connection === "open" && mayHaveMissedEvents) refresh();
      mayHaveMissedEvents = true;
    };
    return subscribeToEvents(process, onEvent, onConnection);
  }, [process]);
}
