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

export const useSaveProcess = () =>
  useMutation({
    mutationFn: ({ name, settings }: { name: string; settings: Schemas["ProcessSettings"] }) =>
      body(api.PUT("/api/v1/processes/{name}", { params: { path: { name } }, body: settings })),
  });

export const useRemoveDemo = () =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => body(api.DELETE("/api/v1/demo")),
    onSuccess: () => cache.invalidateQueries({ queryKey: processes.queryKey }),
  });
