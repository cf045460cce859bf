/** Sorts dropped files into the fields of an import. The user sees the guess and can change it. */
import type { ModelKind } from "../api/types";

export type TableField = "labels" | "simulation" | "parameters" | "episodes";

export const TABLE_FIELDS: Record<ModelKind, TableField[]> = {
  porosity: ["labels", "simulation"],
  emission: ["parameters", "episodes"],
};

/** The files of an import: the sensor's data, and the tables that describe it. */
export interface ImportFiles<F> {
  data: F[];
  tables: Partial<Record<TableField, F>>;
}

/** The first pattern that matches a table's file name gives its field. */
const TABLE_NAMES: { field: TableField; pattern: RegExp }[] = [
  { field: "parameters", pattern: /param/ },
  { field: "episodes", pattern: /episode/ },
  { field: "simulation", pattern: /^(simulation|fea)\b/ },
  { field: "labels", pattern: /label|porosity.*table|\.xlsx$/ },
];
const TABLE_EXTENSION = /\.(csv|tsv|txt|xlsx)$/;

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function fieldOf(path: string): TableField | undefined {
  const name = baseName(path).toLowerCase();
  if (!TABLE_EXTENSION.test(name)) return undefined;
  return TABLE_NAMES.find(({ pattern }) => pattern.test(name))?.field;
}

/** Dot files, the lock files of Microsoft Office, and the metadata that macOS adds to archives. */
const isHidden = (path: string) => /(^|\/)(\.|~\$|__MACOSX\/)/.test(path);

/** Adds `files` to what has been chosen. A file that is chosen again replaces itself. */
export function addFiles<F extends { path: string }>(chosen: ImportFiles<F>, files: F[]): ImportFiles<F> {
  const data = new Map(chosen.data.map((file) => [file.path, file]));
  const tables = { ...chosen.tables };
  for (const file of files.filter(({ path }) => !isHidden(path))) {
    const field = fieldOf(file.path);
    if (field) tables[field] = file;
    else data.set(file.path, file);
  }
  return { data: [...data.values()], tables };
}

/** Guesses the kind of data from the files' names. Undefined if they do not show it, as for one archive. */
export function guessKind({ data, tables }: ImportFiles<{ path: string }>): ModelKind | undefined {
  if (tables.parameters || data.some(({ path }) => /\.(pcd|parquet|pq)$/i.test(path))) return "emission";
  return tables.labels ? "porosity" : undefined;
}

/** The dropped folder's name, or the archive's. */
export function suggestedName({ data }: ImportFiles<{ path: string }>): string {
  const [top = "", ...below] = data[0]?.path.split("/") ?? [];
  if (below.length > 0) return top;
  return data.length === 1 ? top.replace(/(\.tar)?\.\w+$/, "") : "";
}
