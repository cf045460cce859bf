/**
 * The files that were chosen for an import, and the form field in which each is sent.
 *
 * Only a table that is the sole one named for its role is told apart here. All other files are sent as data,
 * where the service knows a table by its contents, and reports what it cannot use.
 */
import type { ModelKind } from "../api/types";
import { compareNaturally } from "./format";

export type TableField = "labels" | "simulation" | "parameters" | "episodes";

/** `data` is frames or readings. An `unused` file is not sent. */
export type FileRole = TableField | "data" | "unused";

export const TABLE_FIELDS: Record<ModelKind, TableField[]> = {
  porosity: ["labels", "simulation"],
  emission: ["parameters", "episodes"],
};

export const TABLE_TITLES: Record<TableField, string> = {
  labels: "Label table",
  simulation: "Simulation table",
  parameters: "Parameter table",
  episodes: "Episode table",
};

export const DATA_TITLES: Record<ModelKind, string> = { porosity: "Frames", emission: "Readings" };

export const isTableField = (role: string): role is TableField => Object.hasOwn(TABLE_TITLES, role);

export interface ChosenFile {
  /** Below the chosen folder. No two chosen files have the same. */
  path: string;
  /** The role that the user gave it. */
  assigned?: FileRole;
}

export type Planned<F> = F & {
  role: FileRole;
  /** Why it is not sent. */
  reason?: string;
};

/** The first pattern that matches a table's file name gives its field. */
const TABLE_NAMES: { field: TableField; pattern: RegExp }[] = [
  { field: "parameters", pattern: /param/ },
  { field: "episodes", pattern: /episode/ },
  { field: "simulation", pattern: /^(simulation|fea)\b/ },
  { field: "labels", pattern: /labels?(?![a-z])|porosity.*table/ },
];
const TABLE_EXTENSION = /\.(csv|tsv|txt|xlsx)$/;
const READINGS_NAME = /\.(pcd|parquet|pq)$|packet data for layer/i;

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

function fieldByName(path: string): TableField | undefined {
  const name = baseName(path).toLowerCase();
  if (!TABLE_EXTENSION.test(name)) return undefined;
  return TABLE_NAMES.find(({ pattern }) => pattern.test(name))?.field;
}

/** Dot files, the lock files of Microsoft Office, and the metadata that macOS adds to archives. */
const isHidden = (path: string) => /(^|\/)(\.|~\$|__MACOSX\/)/.test(path);

/**
 * Adds `files` to what has been `chosen`. A file replaces one of the same path, and takes over its role. A
 * loose file also replaces the one file of its name among the `outdated` paths, whatever its folder.
 */
export function addFiles<F extends ChosenFile>(chosen: F[], files: F[], outdated: string[] = []) {
  const byPath = new Map(chosen.map((file) => [file.path, file]));
  const replaced: string[] = [];
  for (const file of files) {
    const namesakes = outdated.filter((path) => baseName(path) === file.path);
    const path = namesakes.length === 1 ? namesakes[0]! : file.path;
    const before = byPath.get(path);
    if (before) replaced.push(path);
    byPath.set(path, { ...file, path, assigned: before?.assigned });
  }
  const ordered = [...byPath.values()].sort((left, right) => compareNaturally(left.path, right.path));
  return { files: ordered, replaced };
}

/** Gives the file at `path` a role. The file that was given the same table's role before loses it. */
export function assignRole<F extends ChosenFile>(chosen: F[], path: string, role: FileRole): F[] {
  return chosen.map((file) => {
    if (file.path === path) return { ...file, assigned: role };
    const losesRole = isTableField(role) && file.assigned === role;
    return losesRole ? { ...file, assigned: undefined } : file;
  });
}

function findTable<F extends ChosenFile>(chosen: F[], field: TableField): F | undefined {
  const assigned = chosen.find((file) => file.assigned === field);
  if (assigned) return assigned;
  const named = chosen.filter(
    ({ path, assigned }) => !assigned && !isHidden(path) && fieldByName(path) === field,
  );
  return named.length === 1 ? named[0] : undefined;
}

/** Decides how each file is sent to an import of this `kind`. */
export function planFiles<F extends ChosenFile>(chosen: F[], kind: ModelKind): Planned<F>[] {
  const tableFields = new Map(TABLE_FIELDS[kind].map((field) => [findTable(chosen, field), field]));
  return chosen.map((file): Planned<F> => {
    const field = tableFields.get(file);
    if (field) return { ...file, role: field };
    if (file.assigned === "unused") return { ...file, role: "unused", reason: "you left it out" };
    if (!file.assigned && isHidden(file.path)) {
      return { ...file, role: "unused", reason: "it is a hidden or temporary file" };
    }
    return { ...file, role: "data" };
  });
}

/** Guesses the kind of data from the files' names. Undefined if they do not show it, as for one archive. */
export function guessKind(paths: string[]): ModelKind | undefined {
  const visible = paths.filter((path) => !isHidden(path));
  const fields = new Set(visible.map(fieldByName));
  if (fields.has("labels")) return "porosity";
  const hasReadings = visible.some((path) => READINGS_NAME.test(path));
  return hasReadings || fields.has("parameters") ? "emission" : undefined;
}

/** The dropped folder's name, or the archive's. */
export function suggestedName(paths: string[]): string {
  const data = paths.filter((path) => !isHidden(path) && !fieldByName(path));
  const [top = "", ...below] = data[0]?.split("/") ?? [];
  if (below.length > 0) return top;
  return data.length === 1 ? top.replace(/(\.tar)?\.\w+$/, "") : "";
}
