/** An emission dataset, a layer at a time: a whole build has more than half a million sections. */
import { keepPreviousData, useQueries, useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "../api/client";
import { hasCode } from "../api/error";
import type { Dataset, LayerAlarm, LayerSummary, Preview, Section } from "../api/types";
import { hasEndedLayerBelow, isSameLayer } from "../logic/layers";
import { MOST, SLOW_POLL_MS, usePaged } from "./cache";
import { at, type DatasetRef } from "./datasets";

export interface LayerRef extends DatasetRef {
  part: string;
  layer: number;
}

const SAMPLED_READINGS = 20_000;

export const useLayers = (ref: DatasetRef, pollMs?: number) =>
  useQuery({
    queryKey: ["layers", ref.process, ref.name],
    queryFn: () => body(api.GET("/api/v1/datasets/{dataset}/layers", { params: at(ref) })),
    refetchInterval: pollMs,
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

/** The answer names its layer, since it stays in view while the next one loads. */
const useSections = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["sections", process, name, part, layer],
    queryFn: async ({ signal }) => {
      const sections = await everyPage((cursor) => {
        const params = { path: { dataset: name }, query: { process, part, layer, cursor, limit: MOST } };
        return body(api.GET("/api/v1/datasets/{dataset}/sections", { params, signal }));
      });
      return { part, layer, sections };
    },
    placeholderData: keepPreviousData,
    gcTime: 30_000,
  });

const useLayerAlarms = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["layer-alarms", process, name, part, layer],
    queryFn: ({ signal }) =>
      everyPage((cursor) => {
        const params = { path: { dataset: name }, query: { process, part, layer, cursor, limit: MOST } };
        return body(api.GET("/api/v1/datasets/{dataset}/alarms", { params, signal }));
      }),
    gcTime: 30_000,
  });

/** Null if the layers below do not allow one. */
export const usePreview = ({ process, name, part, layer }: LayerRef, enabled = true) =>
  useQuery({
    queryKey: ["preview", process, name, part, layer],
    queryFn: async ({ signal }) => {
      const params = { path: { dataset: name, part, layer }, query: { process } };
      try {
        return await body(
          api.GET("/api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/preview", { params, signal }),
        );
      } catch (error) {
        if (hasCode(error, "unfit_data")) return null;
        throw error;
      }
    },
    enabled,
    gcTime: 30_000,
  });

export interface LayerContent {
  summary: LayerSummary;
  sections: Section[];
  preview?: Preview | null;
  /** Undefined until they have loaded. */
  alarms?: LayerAlarm[];
}

/** All that a layer's charts show. Its fields are always of one layer: the one before, until `wanted` has loaded. */
export function useLayerContent({ process, name }: DatasetRef, layers: LayerSummary[], wanted: LayerSummary) {
  const sections = useSections({ process, name, part: wanted.part, layer: wanted.layer });
  const loaded = sections.data;
  const summary = (loaded && layers.find((layer) => isSameLayer(layer, loaded))) ?? wanted;
  const shown = { process, name, part: summary.part, layer: summary.layer };
  const preview = usePreview(shown, hasEndedLayerBelow(layers, shown));
  const alarms = useLayerAlarms(shown);
  const data: LayerContent | undefined = loaded && {
    summary,
    sections: loaded.sections,
    preview: preview.data,
    alarms: alarms.data,
  };
  const failed = [sections, preview, alarms].filter(({ error }) => error);
  return {
    data,
    error: failed[0]?.error ?? null,
    refetch: () => failed.forEach((query) => void query.refetch()),
  };
}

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

const problemsPage = ({ process, name }: DatasetRef, query: { cursor?: string; limit?: number }) =>
  body(
    api.GET("/api/v1/datasets/{dataset}/problems", {
      params: { path: { dataset: name }, query: { process, ...query } },
    }),
  );

export const useProblems = (ref: DatasetRef) =>
  usePaged(["problems", ref.process, ref.name], (cursor) => problemsPage(ref, { cursor }), {
    pollMs: () => SLOW_POLL_MS,
  });

/** The names of the datasets that have problems and nothing else, as when `watch` can send none of a build's files. */
export function useFailedStreams(datasets: Dataset[]): string[] {
  const empty = datasets.filter(
    ({ kind, streamed, layers }) => kind === "emission" && !streamed && layers === 0,
  );
  const firstProblems = useQueries({
    queries: empty.map((dataset) => ({
      queryKey: ["problems", dataset.process, dataset.name, "first"],
      queryFn: () => problemsPage(dataset, { limit: 1 }),
    })),
  });
  return empty.filter((_, at) => firstProblems[at]?.data?.items.length).map(({ name }) => name);
}

/** For imported layers the service runs the champion to find these, so they are asked for by part, and kept. */
export const usePartAlarms = ({ process, name }: DatasetRef, part: string) =>
  usePaged(["part-alarms", process, name, part], (cursor, signal) => {
    const params = { path: { dataset: name }, query: { process, part, cursor } };
    return body(api.GET("/api/v1/datasets/{dataset}/alarms", { params, signal }));
  });
