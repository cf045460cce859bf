import { useMutation, useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "../api/client";
import type { Schemas } from "../api/types";
import { landingProcess } from "../logic/demo";
import { cache, MOST, NO_REFETCH } from "./cache";

const processes = {
  queryKey: ["processes"],
  queryFn: () =>
    everyPage((cursor) => body(api.GET("/api/v1/processes", { params: { query: { cursor, limit: MOST } } }))),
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
        cache.fetchQuery(processes),
        body(api.GET("/api/v1/datasets")),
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
      body(api.PUT("/api/v1/processes/{name}", { params: { path: { name } }, body: {} })),
  });

export const useChangeProcess = (name: string) =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: (change: Schemas["ProcessSettings"]) =>
      body(api.PATCH("/api/v1/processes/{name}", { params: { path: { name } }, body: change })),
    // The form shows the stored settings again as soon as this ends.
    onSuccess: () => cache.invalidateQueries({ queryKey: processes.queryKey }),
  });

export const useDeleteProcess = (name: string) =>
  useMutation({
    mutationFn: (query: { force: boolean }) =>
      body(api.DELETE("/api/v1/processes/{name}", { params: { path: { name }, query } })),
  });

export const useRemoveDemo = () =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => body(api.DELETE("/api/v1/demo")),
    onSuccess: () => cache.invalidateQueries({ queryKey: processes.queryKey }),
  });
