/** The runs page's filters, order, columns, grouping and selection, as its URL holds them. */
import { allOf, contains, equals, orderBy } from "../logic/search";
import { useRunGroups, useRuns } from "./runs";
import { useProcess, useView } from "./view";

/** A group's value as the URL spells it, where no value at all must differ from the empty one. */
export const groupKey = (value: string | null | undefined) => JSON.stringify(value ?? null);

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
  return {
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
