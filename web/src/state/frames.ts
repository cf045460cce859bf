import { keepPreviousData, queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "../api/client";
import type { Frame, Schemas } from "../api/types";
import { validRange } from "../logic/pool";
import { cache, IMMUTABLE, MOST } from "./cache";
import { at, type DatasetRef } from "./datasets";

const framesQuery = ({ process, name }: DatasetRef) =>
  queryOptions({
    queryKey: ["frames", process, name],
    queryFn: () =>
      everyPage((cursor) =>
        body(
          api.GET("/api/v1/datasets/{dataset}/frames", {
            params: { path: { dataset: name }, query: { process, cursor, limit: MOST } },
          }),
        ),
      ),
    refetchOnWindowFocus: false,
  });

export const useFrames = (ref: DatasetRef) => useQuery(framesQuery(ref));

export const frameAt = (ref: DatasetRef, frame: number) => ({
  ...at(ref),
  path: { dataset: ref.name, frame },
});

const pixels = (ref: DatasetRef, id: number, signal: AbortSignal) =>
  body(api.GET("/api/v1/datasets/{dataset}/frames/{frame}/pixels", { params: frameAt(ref, id), signal }));

export const useFramePixels = (ref: DatasetRef, frame: Frame) =>
  useQuery({
    ...IMMUTABLE,
    queryKey: ["pixels", frame.id, frame.temperature_scale],
    queryFn: ({ signal }) => pixels(ref, frame.id, signal),
    // Stepping through a wall must not flicker.
    placeholderData: keepPreviousData,
  });

/** A run's predictions know a frame only by name. Null if it has since left its dataset. */
export const namedFrameQuery = (ref: DatasetRef, name: string) =>
  queryOptions({
    ...IMMUTABLE,
    queryKey: ["pixels", ref.process, ref.name, name],
    queryFn: async ({ signal }) => {
      const params = { ...at(ref), query: { process: ref.process, name } };
      const { items } = await body(api.GET("/api/v1/datasets/{dataset}/frames", { params, signal }));
      const id = items.find((frame) => frame.name === name)?.id;
      if (id === undefined) return null;
      const found = await pixels(ref, id, signal);
      return { id, ...found, range: validRange(found.rows) };
    },
  });

export const useRelabel = (ref: DatasetRef, id: number) =>
  useMutation({
    mutationFn: (change: Schemas["Relabelling"]) =>
      body(
        api.PATCH("/api/v1/datasets/{dataset}/frames/{frame}", { params: frameAt(ref, id), body: change }),
      ),
    onSuccess: (changed) =>
      cache.setQueryData(framesQuery(ref).queryKey, (frames) =>
        frames?.map((frame) => (frame.id === id ? changed : frame)),
      ),
  });
