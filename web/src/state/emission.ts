/** An emission dataset, a layer at a time: a whole build has more than half a million sections. */
import { keepPreviousData, useQueries, useQuery } from "@tanstack/react-query";
import { api, fetchAllPages, unwrap } from "../api/client";
import { hasCode } from "../api/error";
import type { Dataset, LayerAlarm, LayerSummary, Preview, Section } from "../api/types";
import { hasEndedLayerBelow, isSameLayer } from "../logic/layers";
import { MAX_PAGE_SIZE, SHORT_GC_MS, SLOW_POLL_MS, usePaged } from "./cache";
import { datasetParams, type DatasetRef } from "./datasets";

export interface LayerRef extends DatasetRef {
  part: string;
  layer: number;
}

const SAMPLED_READINGS = 20_000;

export const useLayers = (ref: DatasetRef, pollMs?: number) =>
  useQuery({
    queryKey: ["layers", ref.process, ref.name],
    queryFn: () => unwrap(api.GET("/api/v1/datasets/{dataset}/layers", { params: datasetParams(ref) })),
    refetchInterval: pollMs,
  });

export const usePlate = (ref: DatasetRef) =>
  useQuery({
    queryKey: ["plate", ref.process, ref.name],
    queryFn: () => unwrap(api.GET("/api/v1/datasets/{dataset}/parts", { params: datasetParams(ref) })),
  });

export const useRecordings = (ref: DatasetRef, pollMs?: number) =>
  useQuery({
    queryKey: ["recordings", ref.process, ref.name],
    queryFn: () => unwrap(api.GET("/api/v1/datasets/{dataset}/recordings", { params: datasetParams(ref) })),
    refetchInterval: pollMs,
  });

/** A layer's sections. The result names its layer, because it stays on screen while the next one loads. */
const useSections = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["sections", process, name, part, layer],
    queryFn: async ({ signal }) => {
      const sections = await fetchAllPages((cursor) => {
        const params = {
          path: { dataset: name },
          query: { process, part, layer, cursor, limit: MAX_PAGE_SIZE },
        };
        return unwrap(api.GET("/api/v1/datasets/{dataset}/sections", { params, signal }));
      });
      return { part, layer, sections };
    },
    placeholderData: keepPreviousData,
    gcTime: SHORT_GC_MS,
  });

const useLayerAlarms = ({ process, name, part, layer }: LayerRef) =>
  useQuery({
    queryKey: ["layer-alarms", process, name, part, layer],
    queryFn: ({ signal }) =>
      fetchAllPages((cursor) => {
        const params = {
          path: { dataset: name },
          query: { process, part, layer, cursor, limit: MAX_PAGE_SIZE },
        };
        return unwrap(api.GET("/api/v1/datasets/{dataset}/alarms", { params, signal }));
      }),
    gcTime: SHORT_GC_MS,
  });

/** A layer's preview, or null if the layers below do not allow one. */
export const usePreview = ({ process, name, part, layer }: LayerRef, enabled = true) =>
  useQuery({
    queryKey: ["preview", process, name, part, layer],
    queryFn: async ({ signal }) => {
      const params = { path: { dataset: name, part, layer }, query: { process } };
      try {
        return await unwrap(
          api.GET("/api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/preview", { params, signal }),
        );
      } catch (error) {
        if (hasCode(error, "unfit_data")) return null;
        throw error;
      }
    },
    enabled,
    gcTime: SHORT_GC_MS,
  });

export interface LayerContent {
  summary: LayerSummary;
  sections: Section[];
  preview?: Preview | null;
  /** Undefined until they have loaded. */
  alarms?: LayerAlarm[];
}

/**
 * Everything that a layer's charts show. All its fields belong to one layer: the previous one, until the
 * sections of `wanted` have loaded.
 */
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
      return unwrap(
        api.GET("/api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/readings", { params, signal }),
      );
    },
    placeholderData: keepPreviousData,
    structuralSharing: false,
    staleTime: 60_000,
    gcTime: 60_000,
  });

const problemsPage = ({ process, name }: DatasetRef, query: { cursor?: string; limit?: number }) =>
  unwrap(
    api.GET("/api/v1/datasets/{dataset}/problems", {
      params: { path: { dataset: name }, query: { process, ...query } },
    }),
  );

export const useProblems = (ref: DatasetRef) =>
  usePaged(["problems", ref.process, ref.name], (cursor) => problemsPage(ref, { cursor }), {
    pollMs: () => SLOW_POLL_MS,
  });

/** The names of the datasets that hold only problems, as when `watch` could send none of a build's files. */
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
  return empty.filter((_, index) => firstProblems[index]?.data?.items.length).map(({ name }) => name);
}

/** A part's alarms. For imported layers the service must run the champion, so they are not polled. */
export const usePartAlarms = ({ process, name }: DatasetRef, part: string) =>
  usePaged(["part-alarms", process, name, part], (cursor, signal) => {
    const params = { path: { dataset: name }, query: { process, part, cursor } };
    return unwrap(api.GET("/api/v1/datasets/{dataset}/alarms", { params, signal }));
  });
