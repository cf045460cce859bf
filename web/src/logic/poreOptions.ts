/** The form for a CT pore list: its texts, and the query that they ask for. */
import type { Failure } from "../api/types";
import { parseNumber } from "./numbers";
import { rewordOutsideQuotations } from "./quotations";

export type Triple = [x: string, y: string, z: string];

export interface PoreOptions {
  name: string;
  job: string;
  part: string;
  offset: Triple;
  rotation: Triple;
  scannedFrom: Triple;
  scannedTo: Triple;
  radius_mm: string;
  min_size_mm: string;
  max_unmatched_percent: string;
  column: string;
}

const EMPTY: Triple = ["", "", ""];

export const NO_PORE_OPTIONS: PoreOptions = {
  name: "",
  job: "",
  part: "",
  offset: EMPTY,
  rotation: EMPTY,
  scannedFrom: EMPTY,
  scannedTo: EMPTY,
  radius_mm: "",
  min_size_mm: "",
  max_unmatched_percent: "",
  column: "",
};

/** A file's name, without the characters that a list's name may not have. */
export const listNameOf = (fileName: string) => fileName.replace(/[/\\@]/g, "-");

const isBlank = (text: string) => text.trim() === "";

/** Why the options cannot be sent. Undefined if they can. */
export function validatePoreOptions(options: PoreOptions): string | undefined {
  const { name, offset, rotation, scannedFrom, scannedTo } = options;
  const corners = [...scannedFrom, ...scannedTo];
  const singles = [options.radius_mm, options.min_size_mm, options.max_unmatched_percent];
  const numbers = [...offset, ...rotation, ...corners, ...singles].flatMap((text) => parseNumber(text) ?? []);
  // A browser would take a name of only dots for a step in the request's path.
  if (/^\.*$/.test(name.trim())) return "The list needs a name.";
  if (!numbers.every(Number.isFinite)) return "A field holds something that is not a number.";
  if (corners.some(isBlank) && !corners.every(isBlank))
    return "The scanned volume needs all six numbers, or none.";
  return undefined;
}

/** An empty field among others counts as 0. */
const joined = (texts: string[]) =>
  texts.every(isBlank) ? undefined : texts.map((text) => parseNumber(text) ?? 0).join(",");

export function poreQuery(options: PoreOptions) {
  const unmatchedPercent = parseNumber(options.max_unmatched_percent);
  return {
    job: options.job.trim() || undefined,
    part: options.part.trim() || undefined,
    offset_mm: joined(options.offset),
    rotation_deg: joined(options.rotation),
    scanned_mm: joined([...options.scannedFrom, ...options.scannedTo]),
    radius_mm: parseNumber(options.radius_mm),
    min_size_mm: parseNumber(options.min_size_mm),
    max_unmatched_share: unmatchedPercent === undefined ? undefined : unmatchedPercent / 100,
    column: options.column.trim() || undefined,
  };
}

/** The form's word for each parameter. */
export const PORE_LABELS = {
  offset_mm: "Offset (mm)",
  rotation_deg: "Rotation (°)",
  scanned_mm: "Scanned volume (mm)",
  radius_mm: "Radius (mm)",
  min_size_mm: "Least size (mm)",
  max_unmatched_share: "Most unmatched (%)",
  column: "Column roles",
};

const FORM_WORDS = new Map(Object.entries(PORE_LABELS));
const COLUMN_FLAG = /--column ("[^"]*"|[\w.]+=\w+)/g;
const FLAG_OR_PARAMETER = /`?(?:--)?\b([a-z]+(?:[_-][a-z]+)+)\b`?/g;

const withFieldLabels = (text: string) =>
  text.replace(FLAG_OR_PARAMETER, (word, name: string) => {
    const label = FORM_WORDS.get(name.replaceAll("-", "_"));
    return label ? `“${label}”` : word;
  });

/** Rewrites what the service says for users of the command line, so that it names the form's fields. */
export function poreFailureInFormWords({ field, detail, ...rest }: Failure): Failure {
  const withColumns = detail.replace(COLUMN_FLAG, `$1 in “${PORE_LABELS.column}”`);
  const withFields = rewordOutsideQuotations(withColumns, withFieldLabels);
  return { ...rest, field: FORM_WORDS.get(field ?? "") ?? field, detail: withFields };
}
