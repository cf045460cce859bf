import type { Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { ABSENT, capitalised } from "../../logic/format";
import { settingText } from "../../logic/settings";
import { useAudit } from "../../state/admin";
import { useProcesses } from "../../state/processes";
import { useViewState } from "../../state/view";
import { AppLink } from "../ui/AppLink";
import { ExportLinks } from "../ui/ExportLinks";
import { SearchBox, Select } from "../ui/Fields";
import { Card } from "../ui/Page";
import { EmptyState, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";

type Entry = Schemas["AuditEntry"];

const ACTIONS: Entry["action"][] = [
  "promote",
  "label",
  "dispose",
  "close",
  "create",
  "change",
  "revoke",
  "delete",
  "restore",
];

const detailOf = ({ detail }: Entry) =>
  Object.entries(detail)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => `${key}: ${settingText(value)}`)
    .join(", ");

function partOf({ process, job, part }: Entry) {
  if (part == null) return ABSENT;
  return (
    <>
      <AppLink path={["monitor", "parts", part]} view={{ process, job }}>
        Part {part}
      </AppLink>
      <div className="note truncate capped">{job ? `${job}, in ${process}` : `In ${process}`}</div>
    </>
  );
}

export function Audit() {
  const view = useViewState();
  const processes = useProcesses().data?.map(({ name }) => name) ?? [];
  const filter = {
    actor: view.text("actor"),
    action: view.choice("action", ACTIONS),
    // The key `process` is taken: every address has it. The log covers all processes, so its filter is `of`.
    process: view.text("of"),
    job: view.text("job"),
    part: view.text("part"),
  };
  const filters = (
    <>
      <SearchBox label="Actor" value={filter.actor ?? ""} onChange={(actor) => view.set({ actor })} />
      <Select
        aria-label="Action"
        value={filter.action ?? ""}
        options={[["", "Any action"], ...ACTIONS.map((action) => [action, capitalised(action)] as const)]}
        onChange={(action) => view.set({ action })}
      />
      <Select
        aria-label="Process of the entry"
        value={filter.process ?? ""}
        options={[["", "Any process"], ...processes]}
        onChange={(of) => view.set({ of })}
      />
      <SearchBox label="Job" value={filter.job ?? ""} onChange={(job) => view.set({ job })} />
      <SearchBox label="Part" value={filter.part ?? ""} onChange={(part) => view.set({ part })} />
      <ExportLinks
        what="audit log"
        url={(format) => urlOf("get", "/api/v1/exports/audit", { query: { ...filter, format } })}
      />
    </>
  );
  return (
    <Card title="Audit log" actions={filters}>
      <PagedList
        query={useAudit(filter)}
        empty={
          <EmptyState title="No entries">
            Promotions, labels, dispositions, deletions and changes of access are recorded here.
          </EmptyState>
        }
      >
        {(entries) => (
          <Table
            label="Audit entries"
            rows={entries}
            columns={[
              { title: "Time", cell: ({ created_at }) => <Time at={created_at} /> },
              { title: "Actor", cell: ({ actor }) => actor },
              { title: "Action", cell: ({ action }) => capitalised(action) },
              { title: "Part", cell: partOf },
              { title: "Subject", kind: "prose", cell: ({ subject }) => subject },
              {
                title: "Detail",
                kind: "prose",
                cell: (entry) => (
                  <div className="muted remark" title={detailOf(entry)}>
                    {detailOf(entry)}
                  </div>
                ),
              },
            ]}
          />
        )}
      </PagedList>
    </Card>
  );
}
