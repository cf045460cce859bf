import type { Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { capitalised } from "../../logic/format";
import { textOf } from "../../logic/settings";
import { useAudit } from "../../state/admin";
import { useView } from "../../state/view";
import { Exports } from "../ui/Exports";
import { Search, Select } from "../ui/Fields";
import { Time } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, PagedList } from "../ui/States";
import { Table } from "../ui/Table";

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
    .map(([key, value]) => `${key}: ${textOf(value)}`)
    .join(", ");

export function Audit() {
  const view = useView();
  const filter = { actor: view.text("actor"), action: view.choice("action", ACTIONS) };
  const filters = (
    <>
      <Search label="Actor" value={filter.actor ?? ""} onChange={(actor) => view.set({ actor })} />
      <Select
        aria-label="Action"
        value={filter.action ?? ""}
        options={[["", "Any action"], ...ACTIONS.map((action) => [action, capitalised(action)] as const)]}
        onChange={(action) => view.set({ action })}
      />
      <Exports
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
          <Empty title="No entries">
            Promotions, labels, dispositions, deletions and changes of access are recorded here.
          </Empty>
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
              { title: "Subject", kind: "prose", cell: ({ subject }) => subject },
              {
                title: "Detail",
                kind: "prose",
                cell: (entry) => <span className="muted">{detailOf(entry)}</span>,
              },
            ]}
          />
        )}
      </PagedList>
    </Card>
  );
}
