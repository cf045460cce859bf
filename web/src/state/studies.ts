import { useMutation, useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import type { StudyRequest } from "../api/types";
import { isActive } from "../logic/runs";
import { POLL_MS, SLOW_POLL_MS, usePaged } from "./cache";

export const useStudies = (process: string) =>
  usePaged(
    ["studies", "list", process],
    (cursor) => body(api.GET("/api/v1/studies", { params: { query: { process, cursor } } })),
    { pollMs: (studies) => (studies.some(({ status }) => isActive(status)) ? POLL_MS : SLOW_POLL_MS) },
  );

export const useStudy = (id: string) =>
  useQuery({
    queryKey: ["studies", id],
    queryFn: () => body(api.GET("/api/v1/studies/{id}", { params: { path: { id } } })),
    refetchInterval: ({ state }) => isActive(state.data?.status) && POLL_MS,
  });

/** The request is built inside the mutation, so that a fault in the form shows as the service's do. */
export const useStartStudy = (process: string) =>
  useMutation({
    mutationFn: async (request: () => StudyRequest) =>
      await body(api.POST("/api/v1/studies", { params: { query: { process } }, body: request() })),
  });

export const useCancelStudy = (id: string) =>
  useMutation({
    mutationFn: () => body(api.POST("/api/v1/studies/{id}/cancel", { params: { path: { id } } })),
  });
