/** Rewrites the service's messages about an import, so that they name the form's controls and not flags. */
import type { Failure } from "../api/types";
import { IGNORE, roleTitle } from "./columnRoles";
import { TABLE_TITLES } from "./importFiles";
import { OPTION_LABELS } from "./importOptions";
import { rewordOutsideQuotations } from "./quotations";

const FORM_WORDS = new Map(
  Object.entries({
    ...OPTION_LABELS,
    ...TABLE_TITLES,
    dataset: "Dataset name",
    frames: "Frames",
    readings: "Readings",
    simulated: "Mark the data as simulated",
  }),
);

/** Advice on a column, as in `--column "ignore=Id"` or `--column labels.frame=HEADING`. */
const COLUMN_ADVICE = /(give |name it with |with )?--column (?:"([\w.]+)=([^"]*)"|([\w.]+)=(\w+))/g;
/** Advice on a table, as in `--labels FILE`. */
const TABLE_ADVICE = /(--[a-z]+) FILE/g;
/** A flag of the command line, or the name of a parameter that is no ordinary word. */
const FLAG_OR_PARAMETER = /`?(?:--([a-z]+(?:-[a-z]+)*)(?: N\b)?|\b([a-z]+(?:_[a-z]+)+)\b)`?/g;

/** Replaces one match of `COLUMN_ADVICE`, whose pair is either quoted or bare. */
function rewordColumnAdvice(
  _advice: string,
  lead: string = "",
  quotedKey?: string,
  quotedHeading?: string,
  bareKey?: string,
  bareHeading?: string,
): string {
  const verb = lead === "give " ? "choose " : lead;
  const key = quotedKey ?? bareKey ?? "";
  const heading = quotedHeading ?? bareHeading ?? "";
  if (key === IGNORE) return `${verb}“Ignore” for the column “${heading}”`;
  const role = roleTitle(key.slice(key.indexOf(".") + 1));
  if (verb === "name it with ") return `choose “${role}” under the correct heading`;
  if (heading === "HEADING (UNIT)") return `${verb}the role “${role}” and a unit for a column`;
  if (heading.endsWith("(UNIT)")) return `${verb}its unit under the column's heading`;
  const column = heading === "HEADING" ? "a column" : `the column “${heading}”`;
  return `${verb}the role “${role}” for ${column}`;
}

const withFieldLabels = (text: string) =>
  text.replace(FLAG_OR_PARAMETER, (word, flag?: string, parameter?: string) => {
    const label = FORM_WORDS.get(flag?.replaceAll("-", "_") ?? parameter ?? "");
    return label ? `“${label}”` : word;
  });

export function inImportFormWords(text: string): string {
  const withColumns = text.replace(COLUMN_ADVICE, rewordColumnAdvice);
  const withTables = withColumns.replace(TABLE_ADVICE, "the role $1 for a file");
  const withFields = rewordOutsideQuotations(withTables, withFieldLabels);
  return withFields.replace(`“${OPTION_LABELS.clean}” false`, `“${OPTION_LABELS.clean}”: No`);
}

/** The `field` of an error in a file is one of its columns, and stays as it is. */
export function importFailureInFormWords(failure: Failure): Failure {
  const { file, field, detail } = failure;
  const label = field && !file ? FORM_WORDS.get(field) : undefined;
  return { ...failure, field: label ?? field, detail: inImportFormWords(detail) };
}
