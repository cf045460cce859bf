/** A part across all its layers: its cells, voxels and regions, and the image of its sections. */
import { keepPreviousData, queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import type { Comparison } from "../logic/partComparison";
import { SHORT_GC_MS } from "./cache";
import { datasetParams, type DatasetRef } from "./datasets";
import type { LayerRef } from "./emission";

export interface DatasetPartRef extends DatasetRef {
  part: string;
}

/** For large responses that take long to compute. */
const LARGE = { structuralSharing: false, staleTime: 60_000, gcTime: SHORT_GC_MS } as const;

/** A table lists this many regions at most. */
export const MAX_LISTED_REGIONS = 200;

export const volumeQuery = ({ process, name, part }: DatasetPartRef, comparison: Comparison = {}) =>
  queryOptions({
    ...LARGE,
    // The wide type lets a quality report run this query under a key of its own.
    queryKey: ["volume", process, name, part, comparison] as unknown[],
    queryFn: ({ signal }) => {
      const params = { path: { dataset: name, part }, query: { process, ...comparison } };
      return unwrap(api.GET("/api/v1/datasets/{dataset}/parts/{part}/volume", { params, signal }));
    },
  });

export const useVolume = (ref: DatasetPartRef, enabled = true) => useQuery({ ...volumeQuery(ref), enabled });

/** It is a query of its own, so that the part stays on screen if the other one cannot be read. */
export const useComparedVolume = (ref: DatasetPartRef, comparison: Comparison | undefined) =>
  useQuery({ ...volumeQuery(ref, comparison), enabled: comparison !== undefined });

export const useSectionImage = ({ process, name, part }: DatasetPartRef) =>
  useQuery({
    ...LARGE,
    queryKey: ["section-image", process, name, part],
    queryFn: ({ signal }) => {
      const params = { path: { dataset: name, part }, query: { process } };
      return unwrap(api.GET("/api/v1/datasets/{dataset}/parts/{part}/section-image", { params, signal }));
    },
  });

/** The worst regions of all parts. */
export const useRegions = ({ process, name }: DatasetRef) =>
  useQuery({
    ...LARGE,
    queryKey: ["regions", process, name],
    queryFn: ({ signal }) => {
      const params = { path: { dataset: name }, query: { process, limit: MAX_LISTED_REGIONS } };
      return unwrap(api.GET("/api/v1/datasets/{dataset}/regions", { params, signal }));
    },
  });

/** The result names its layer, because it stays on screen while the next one loads. */
export const useLayerCells = ({ process, name, part, layer }: LayerRef, enabled: boolean) =>
  useQuery({
    ...LARGE,
    queryKey: ["cells", process, name, part, layer],
    queryFn: async ({ signal }) => {
      const params = { path: { dataset: name, part, layer }, query: { process } };
      const request = api.GET("/api/v1/datasets/{dataset}/parts/{part}/layers/{layer}/cells", {
        params,
        signal,
      });
      return { part, layer, cells: await unwrap(request) };
    },
    enabled,
    placeholderData: keepPreviousData,
  });

/** Null asks for a size that suits the readings. */
export const useSetCellSize = (ref: DatasetRef) =>
  useMutation({
    mutationFn: (cell_mm: number | null) =>
      unwrap(
        api.PUT("/api/v1/datasets/{dataset}/cell-size", { params: datasetParams(ref), body: { cell_mm } }),
      ),
  });
