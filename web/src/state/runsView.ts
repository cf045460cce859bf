/** The runs page's filters, order, columns, grouping and selection, as its URL holds them. */
import { useMemo, useState } from "react";
import type { Run } from "../api/types";
import { fieldsOf, headlineMetrics } from "../logic/runs";
import { allOf, contains, equals, orderBy } from "../logic/search";
import type { Paged } from "./cache";
import { useRunGroups, useRuns } from "./runs";
import { useProcess, useView } from "./view";

/** A group's value as the URL spells it, where no value at all must differ from the empty one. */
export const groupKey = (value: string | null | undefined) => JSON.stringify(value ?? null);

/** The API lists no keys, so the choices are those of the runs seen so far. */
function useFields({ data }: Paged<Run>) {
  const [seen, setSeen] = useState<string[]>([]);
  const fields = useMemo(() => [...new Set([...seen, ...fieldsOf(data ?? [])])], [seen, data]);
  if (fields.length > seen.length) setSeen(fields);
  return fields;
}

/** Those of a search's first answer, so that no column moves while the user sorts or scrolls. */
function useHeadlines({ data = [], isPlaceholderData }: Paged<Run>, search: string) {
  const [held, setHeld] = useState<{ search?: string; fields: string[] }>({ fields: [] });
  if (held.search !== search && !isPlaceholderData) {
    const fields = headlineMetrics(data).map((key) => `metrics.${key}`);
    if (fields.length > 0) setHeld({ search, fields });
  }
  return held.fields;
}

export function useRunsView() {
  const [view, process] = [useView(), useProcess()];
  const [name, status, group] = [view.text("name"), view.text("status"), view.text("group")];
  const sort = view.text("sort");
  const search = {
    // Runs of the MLflow client have no process, so the table starts out with all.
    process: view.text("scope") === "process" ? process : undefined,
    kind: view.choice("kind", ["porosity", "emission"]),
    experiment_id: view.number("experiment"),
    study_id: view.text("study"),
    filter: allOf(
      name && contains("name", name),
      status && equals("status", status),
      ...(view.list("filter") ?? []),
    ),
  };
  const groups = useRunGroups(search, group);
  const open = group ? groups.data?.find(({ value }) => groupKey(value) === view.text("open")) : undefined;
  const filter = allOf(search.filter, group && open && equals(group, open.value ?? null));
  // While no group is open, the first page still tells which columns there are.
  const runs = useRuns({ ...search, filter, order_by: sort && orderBy(sort) });
  const listKey = JSON.stringify([search, sort, group]);
  const headlines = useHeadlines(runs, JSON.stringify(search));
  const sorted = sort && !/^-?name$/.test(sort) ? [sort.replace(/^-/, "")] : [];
  return {
    fields: useFields(runs),
    columns: view.list("column") ?? [
      ...new Set(["status", "process", "start_time", ...headlines, ...sorted]),
    ],
    runs,
    groups,
    group,
    open,
    sort,
    listKey,
    isFiltered: Object.values(search).some((value) => value !== undefined),
  };
}

export type RunsView = ReturnType<typeof useRunsView>;
