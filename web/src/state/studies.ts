/** Studies: sets of runs, with tables of their results. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, byId, unwrap } from "../api/client";
import type { StudyRequest } from "../api/types";
import { isActive } from "../logic/runs";
import { POLL_MS, SLOW_POLL_MS, usePaged } from "./cache";

export const useStudies = (process: string) =>
  usePaged(
    ["studies", "list", process],
    (cursor) => unwrap(api.GET("/api/v1/studies", { params: { query: { process, cursor } } })),
    { pollMs: (studies) => (studies.some(({ status }) => isActive(status)) ? POLL_MS : SLOW_POLL_MS) },
  );

export const useStudy = (id: string) =>
  useQuery({
    queryKey: ["studies", id],
    queryFn: () => unwrap(api.GET("/api/v1/studies/{id}", byId(id))),
    refetchInterval: ({ state }) => isActive(state.data?.status) && POLL_MS,
  });

/**
 * The request is built inside the mutation, so that an error in the form is shown like one from the service.
 */
export const useStartStudy = (process: string) =>
  useMutation({
    mutationFn: async (request: () => StudyRequest) =>
      await unwrap(api.POST("/api/v1/studies", { params: { query: { process } }, body: request() })),
  });

export const useCancelStudy = (id: string) =>
  useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/studies/{id}/cancel", byId(id))),
  });
