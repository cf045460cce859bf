/** What a report's sections on frames and on layers have in common. */
import type { PartResult } from "../../api/types";
import { urlOf } from "../../api/urls";
import { count } from "../../logic/format";
import { ownRows } from "../../state/report";
import { Exports } from "../ui/Exports";

export const openNote = (open: number) => `${count(open)} without a disposition`;

export const expectedNote = (expected: number | null | undefined) =>
  expected == null ? "No number declared" : `Of ${count(expected)} expected`;

export const PartExports = ({ result, records }: { result: PartResult; records: "verdicts" | "alarms" }) => (
  <Exports
    what={`part's ${records}`}
    url={(format) => urlOf("get", `/api/v1/exports/${records}`, { query: { ...ownRows(result), format } })}
  />
);
