/** Uploads the files of an import. */
import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import type { Job, ModelKind } from "../api/types";
import { upload } from "../api/upload";
import { urlOf } from "../api/urls";
import { type ImportFiles, TABLE_FIELDS } from "../logic/importFiles";
import type { DatasetRef } from "./datasets";
import type { PickedFile } from "./files";

export interface ImportRequest extends DatasetRef {
  kind: ModelKind;
  files: ImportFiles<PickedFile>;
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

/** Uploads files for an import. `sent` is the share that has gone out. Unmounting cancels the upload. */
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
      // A layer file's folder names its part, so each file is sent with its path.
      const dataField = kind === "porosity" ? "frames" : "readings";
      for (const { file, path } of files.data) form.append(dataField, file, path);
      setSent(0);
      abort.current = new AbortController();
      return upload<Job>(importUrl(request), form, setSent, abort.current.signal);
    },
  });
  return { ...mutation, sent, cancel: () => abort.current?.abort() };
}
