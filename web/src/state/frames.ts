/** The frames of a porosity dataset, their pixels and their labels. */
import { keepPreviousData, queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, fetchAllPages, unwrap } from "../api/client";
import type { Dataset, Frame, Schemas } from "../api/types";
import { validRange } from "../logic/pool";
import { IMMUTABLE, MAX_PAGE_SIZE, queryClient } from "./cache";
import { datasetParams, type DatasetRef } from "./datasets";
import { useProcessSettings } from "./processes";

const framesQuery = ({ process, name }: DatasetRef) =>
  queryOptions({
    queryKey: ["frames", process, name],
    queryFn: () =>
      fetchAllPages((cursor) =>
        unwrap(
          api.GET("/api/v1/datasets/{dataset}/frames", {
            params: { path: { dataset: name }, query: { process, cursor, limit: MAX_PAGE_SIZE } },
          }),
        ),
      ),
    refetchOnWindowFocus: false,
  });

export const useFrames = (ref: DatasetRef) => useQuery(framesQuery(ref));

export const frameParams = (ref: DatasetRef, frame: number) => ({
  ...datasetParams(ref),
  path: { dataset: ref.name, frame },
});

const fetchPixels = (ref: DatasetRef, id: number, signal: AbortSignal) =>
  unwrap(
    api.GET("/api/v1/datasets/{dataset}/frames/{frame}/pixels", { params: frameParams(ref, id), signal }),
  );

/** A frame's pixels and its melt pool. They are fetched again when the isotherm or a scale changes. */
export function useFramePixels(dataset: Dataset, frame: Frame) {
  const process = useProcessSettings(dataset.process);
  const scales = [frame.temperature_scale, dataset.settings.temperature_scale, process?.temperature_scale];
  return useQuery({
    ...IMMUTABLE,
    queryKey: ["pixels", frame.id, scales, process?.melting_isotherm_c],
    queryFn: ({ signal }) => fetchPixels(dataset, frame.id, signal),
    // Stepping through a wall must not flicker.
    placeholderData: keepPreviousData,
  });
}

/** A run's predictions know a frame only by name. Null if it has since left its dataset. */
export const namedFrameQuery = (ref: DatasetRef, name: string) =>
  queryOptions({
    ...IMMUTABLE,
    queryKey: ["pixels", ref.process, ref.name, name],
    queryFn: async ({ signal }) => {
      const params = { ...datasetParams(ref), query: { process: ref.process, name } };
      const { items } = await unwrap(api.GET("/api/v1/datasets/{dataset}/frames", { params, signal }));
      const id = items.find((frame) => frame.name === name)?.id;
      if (id === undefined) return null;
      const found = await fetchPixels(ref, id, signal);
      return { id, ...found, range: validRange(found.rows) };
    },
  });

export const useRelabel = (ref: DatasetRef, id: number) =>
  useMutation({
    mutationFn: (change: Schemas["Relabelling"]) =>
      unwrap(
        api.PATCH("/api/v1/datasets/{dataset}/frames/{frame}", {
          params: frameParams(ref, id),
          body: change,
        }),
      ),
    onSuccess: (changed) =>
      queryClient.setQueryData(framesQuery(ref).queryKey, (frames) =>
        frames?.map((frame) => (frame.id === id ? changed : frame)),
      ),
  });

export const useDeleteFrame = (ref: DatasetRef, id: number) =>
  useMutation({
    mutationFn: () =>
      unwrap(api.DELETE("/api/v1/datasets/{dataset}/frames/{frame}", { params: frameParams(ref, id) })),
  });
