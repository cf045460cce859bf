/** What a report's sections on frames and on layers have in common. */
import type { PartResult } from "../../api/types";
import { urlOf } from "../../api/urls";
import { formatCount } from "../../logic/format";
import { partFilter } from "../../state/report";
import { ExportLinks } from "../ui/ExportLinks";

export const openNote = (open: number) => `${formatCount(open)} without a disposition`;

export const expectedNote = (expected: number | null | undefined) =>
  expected == null ? "No number declared" : `Of ${formatCount(expected)} expected`;

export const PartExports = ({ result, records }: { result: PartResult; records: "verdicts" | "alarms" }) => (
  <ExportLinks
    what={`part's ${records}`}
    url={(format) => urlOf("get", `/api/v1/exports/${records}`, { query: { ...partFilter(result), format } })}
  />
);
