import { urlOf } from "../../api/urls";
import { useParts } from "../../state/parts";
import { useProcess, useViewState } from "../../state/view";
import { ExportLinks } from "../ui/ExportLinks";
import { SearchBox } from "../ui/Fields";
import { Card } from "../ui/Page";
import { EmptyState, PagedList } from "../ui/States";
import { MonitorHeader } from "./MonitorHeader";
import { PartTable } from "./PartTable";

export function PartsPage() {
  const view = useViewState();
  const filter = { process: useProcess(), search: view.text("search") };
  const empty = (
    <EmptyState title={filter.search ? "No part matches" : "No parts yet"}>
      A part gets its quality report with its first frame or live layer. Send frames with the parameters job
      and part.
    </EmptyState>
  );
  return (
    <>
      <MonitorHeader>
        <ExportLinks
          what="parts"
          url={(format) => urlOf("get", "/api/v1/exports/parts", { query: { ...filter, format } })}
        />
      </MonitorHeader>
      <div className="row">
        <SearchBox
          label="Job, part or machine"
          value={filter.search ?? ""}
          onChange={(search) => view.set({ search })}
        />
      </div>
      <Card>
        <PagedList query={useParts(filter)} empty={empty}>
          {(parts) => <PartTable parts={parts} />}
        </PagedList>
      </Card>
    </>
  );
}
