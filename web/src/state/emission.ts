/** An emission dataset, a layer at a time: a whole build has more than half a million sections. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "../api/client";
import { MOST, usePaged } from "./cache";
import { at, type DatasetRef } from "./datasets";

export interface LayerRef extends DatasetRef {
  part: string;
  layer: number;
}

const SAMPLED_READINGS = 20_000;

export const useLayers = (ref: DatasetRef) =>
  useQuery({
    queryKey: ["layers", ref.process, ref.name],
    queryFn: () => body(api.GET("/api/v1/datasets/{dataset}/layers", { params: at(ref) })),
  });

export const usePlate = (ref: DatasetRef) =>
  useQuery({
    queryKey: ["plate", ref.process, ref.name],
    queryFn: () => body(api.GET("/api/v1/datasets/{dataset}/parts", { params: at(ref) })),
  });

export const useRecordings = (ref: DatasetRef, pollMs?: number) =>
  useQuery({
    queryKey: ["recordings", ref.process, ref.name],
    queryFn: () => body(api.GET("/api/v1/datasets/{dataset}/recordings", { params: at(ref) })),
    refetchInterval: pollMs,
  });

export const useSections = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["sections", process, name, part, layer],
    queryFn: ({ signal }) =>
      everyPage((cursor) => {
        const params = { path: { dataset: name }, query: { process, part, layer, cursor, limit: MOST } };
        return body(api.GET("/api/v1/datasets/{dataset}/sections", { params, signal }));
      }),
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });

export const useReadings = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["readings", process, name, part, layer],
    queryFn: ({ signal }) => {
      const params = { path: { dataset: name, part, layer }, query: { process, count: SAMPLED_READINGS } };
      return body(
        api.GET("/api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/readings", { params, signal }),
      );
    },
    placeholderData: keepPreviousData,
    structuralSharing: false,
    staleTime: 60_000,
    gcTime: 60_000,
  });

/** For imported layers the service runs the champion to find these, so they are asked for by part, and kept. */
export const usePartAlarms = ({ process, name }: DatasetRef, part: string) =>
  usePaged(["part-alarms", process, name, part], (cursor, signal) => {
    const params = { path: { dataset: name }, query: { process, part, cursor } };
    return body(api.GET("/api/v1/datasets/{dataset}/alarms", { params, signal }));
  });
