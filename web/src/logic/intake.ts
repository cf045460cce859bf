/** Sorts dropped files into the fields of an import. The user sees the guess and can change it. */
import type { Kind } from "../api/types";

export type TableField = "labels" | "simulation" | "parameters" | "episodes";

export const TABLE_FIELDS: Record<Kind, TableField[]> = {
  porosity: ["labels", "simulation"],
  emission: ["parameters", "episodes"],
};

export interface Intake<F> {
  data: F[];
  tables: Partial<Record<TableField, F>>;
}

const NAMES: [TableField, RegExp][] = [
  ["parameters", /param/],
  ["episodes", /episode/],
  ["simulation", /^(simulation|fea)\b/],
  ["labels", /label|porosity.*table|\.xlsx$/],
];

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function fieldOf(path: string): TableField | undefined {
  const name = baseName(path).toLowerCase();
  return /\.(csv|tsv|txt|xlsx)$/.test(name) ? NAMES.find(([, test]) => test.test(name))?.[0] : undefined;
}

const isHidden = (path: string) => /(^|\/)(\.|~\$|__MACOSX\/)/.test(path);

/** Adds `files` to what has been chosen. A file that is chosen again replaces itself. */
export function take<F extends { path: string }>(intake: Intake<F>, files: F[]): Intake<F> {
  const data = new Map(intake.data.map((file) => [file.path, file]));
  const tables = { ...intake.tables };
  for (const file of files.filter(({ path }) => !isHidden(path))) {
    const field = fieldOf(file.path);
    if (field) tables[field] = file;
    else data.set(file.path, file);
  }
  return { data: [...data.values()], tables };
}

/** Undefined where the names do not tell, as for a lone archive. */
export function kindOf({ data, tables }: Intake<{ path: string }>): Kind | undefined {
  if (tables.parameters || data.some(({ path }) => /\.(pcd|parquet|pq)$/i.test(path))) return "emission";
  return tables.labels ? "porosity" : undefined;
}

/** The dropped folder's name, or the archive's. */
export function suggestedName({ data }: Intake<{ path: string }>): string {
  const [top = "", ...below] = data[0]?.path.split("/") ?? [];
  if (below.length > 0) return top;
  return data.length === 1 ? top.replace(/(\.tar)?\.\w+$/, "") : "";
}
