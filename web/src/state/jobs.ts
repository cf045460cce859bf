import { skipToken, useMutation, useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { isActive } from "../logic/runs";
import { POLL_MS, SLOW_POLL_MS } from "./cache";

export const useJob = (id: string | null | undefined) =>
  useQuery({
    queryKey: ["jobs", id],
    queryFn: id ? () => body(api.GET("/api/v1/jobs/{id}", { params: { path: { id } } })) : skipToken,
    refetchInterval: ({ state }) => isActive(state.data?.status) && POLL_MS / 2,
  });

export const useRecentJobs = (process: string, isEager = false) =>
  useQuery({
    queryKey: ["jobs", "recent", process],
    queryFn: async () =>
      (await body(api.GET("/api/v1/jobs", { params: { query: { process, limit: 8 } } }))).items,
    refetchInterval: ({ state }) =>
      isEager || state.data?.some(({ status }) => isActive(status)) ? POLL_MS : SLOW_POLL_MS,
  });

export const useCancelJob = (id: string) =>
  useMutation({ mutationFn: () => body(api.POST("/api/v1/jobs/{id}/cancel", { params: { path: { id } } })) });
