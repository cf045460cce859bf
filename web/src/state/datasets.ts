import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { api, body, everyPage } from "../api/client";
import type { Job, Kind } from "../api/types";
import { upload } from "../api/upload";
import { urlOf } from "../api/urls";
import { type Intake, TABLE_FIELDS } from "../logic/intake";
import { MOST, NO_REFETCH, SLOW_POLL_MS } from "./cache";
import type { Picked } from "./files";

/** What names a dataset. */
export interface DatasetRef {
  process: string;
  name: string;
}

export const at = ({ process, name }: DatasetRef) => ({ path: { dataset: name }, query: { process } });

export const useDatasets = (process: string, pollMs = SLOW_POLL_MS) =>
  useQuery({
    queryKey: ["datasets", process],
    queryFn: () =>
      everyPage((cursor) =>
        body(api.GET("/api/v1/datasets", { params: { query: { process, cursor, limit: MOST } } })),
      ),
    refetchInterval: pollMs,
  });

export const useDataset = (ref: DatasetRef) =>
  useQuery({
    queryKey: ["datasets", ref.process, ref.name],
    queryFn: () => body(api.GET("/api/v1/datasets/{dataset}", { params: at(ref) })),
  });

export const useDeleteDataset = (ref: DatasetRef) =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => body(api.DELETE("/api/v1/datasets/{dataset}", { params: at(ref) })),
  });

export const useSolve = (ref: DatasetRef) =>
  useMutation({
    mutationFn: () => body(api.POST("/api/v1/datasets/{dataset}/simulations", { params: at(ref), body: {} })),
  });

export interface ImportRequest extends DatasetRef {
  kind: Kind;
  files: Intake<Picked>;
  simulated?: boolean;
  frames: { min_c?: number; max_c?: number };
  emission: {
    column?: string;
    sample_rate_hz?: number;
    section_readings?: number;
    bits_per_mm?: number;
    max_dropped_share?: number;
  };
}

function importUrl({ process, name, kind, simulated, frames, emission }: ImportRequest) {
  const path = { dataset: name };
  return kind === "porosity"
    ? urlOf("post", "/api/v1/datasets/{dataset}/imports/frames", {
        path,
        query: { process, simulated, ...frames },
      })
    : urlOf("post", "/api/v1/datasets/{dataset}/imports/emission", {
        path,
        query: { process, simulated, ...emission },
      });
}

export function useImport() {
  const [sent, setSent] = useState(0);
  const abort = useRef<AbortController>(undefined);
  useEffect(() => () => abort.current?.abort(), []);
  const mutation = useMutation({
    mutationFn: (request: ImportRequest) => {
      const { kind, files } = request;
      const form = new FormData();
      for (const field of TABLE_FIELDS[kind]) {
        const table = files.tables[field];
        if (table) form.append(field, table.file);
      }
      // A layer file's part is its folder, so the paths go along.
      for (const { file, path } of files.data)
        form.append(kind === "porosity" ? "frames" : "readings", file, path);
      setSent(0);
      abort.current = new AbortController();
      return upload<Job>(importUrl(request), form, setSent, abort.current.signal);
    },
  });
  return { ...mutation, sent, cancel: () => abort.current?.abort() };
}
