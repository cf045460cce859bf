/** Processes and their settings. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, fetchAllPages, unwrap } from "../api/client";
import type { Schemas } from "../api/types";
import { landingProcess } from "../logic/demo";
import { MAX_PAGE_SIZE, NO_REFETCH, queryClient } from "./cache";

const processes = {
  queryKey: ["processes"],
  queryFn: () =>
    fetchAllPages((cursor) =>
      unwrap(api.GET("/api/v1/processes", { params: { query: { cursor, limit: MAX_PAGE_SIZE } } })),
    ),
};

export const useProcesses = () => useQuery(processes);

export const useProcessSettings = (name: string) =>
  useProcesses().data?.find((process) => process.name === name)?.settings;

export const useLandingProcess = () =>
  useQuery({
    queryKey: ["landing"],
    gcTime: 0,
    queryFn: async () => {
      const [all, datasets] = await Promise.all([
        queryClient.fetchQuery(processes),
        unwrap(api.GET("/api/v1/datasets")),
      ]);
      return landingProcess(
        all.map(({ name }) => name),
        datasets.items,
      );
    },
  });

export const useCreateProcess = () =>
  useMutation({
    mutationFn: (name: string) =>
      unwrap(api.PUT("/api/v1/processes/{name}", { params: { path: { name } }, body: {} })),
  });

export const useChangeProcess = (name: string) =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: (change: Schemas["ProcessSettings"]) =>
      unwrap(api.PATCH("/api/v1/processes/{name}", { params: { path: { name } }, body: change })),
    // The form shows the stored settings again as soon as this ends.
    onSuccess: () => queryClient.invalidateQueries({ queryKey: processes.queryKey }),
  });

export const useDeleteProcess = (name: string) =>
  useMutation({
    mutationFn: (query: { force: boolean }) =>
      unwrap(api.DELETE("/api/v1/processes/{name}", { params: { path: { name }, query } })),
  });

export const useRemoveDemo = () =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => unwrap(api.DELETE("/api/v1/demo")),
    onSuccess: () => queryClient.invalidateQueries({ queryKey: processes.queryKey }),
  });
