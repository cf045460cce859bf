import type { Schemas } from "../../api/types";
import { ABSENT, formatCount } from "../../logic/format";
import { useDeliveries } from "../../state/admin";
import { Badge } from "../ui/Badge";
import { Card } from "../ui/Page";
import { EmptyState, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";

export const Deliveries = ({ webhook: { id, url } }: { webhook: Schemas["Webhook"] }) => (
  <Card title={`Deliveries to ${url}`}>
    <PagedList
      query={useDeliveries(id)}
      empty={<EmptyState title="No deliveries yet">Each attempt shows here.</EmptyState>}
    >
      {(deliveries) => (
        <Table
          label="Deliveries"
          rows={deliveries}
          columns={[
            { title: "Time", cell: ({ created_at }) => <Time at={created_at} /> },
            {
              title: "Outcome",
              kind: "prose",
              cell: ({ error }) =>
                error ? (
                  <>
                    <Badge tone="bad">Failed</Badge> {error}
                  </>
                ) : (
                  <Badge tone="ok">Delivered</Badge>
                ),
            },
            { title: "Event", kind: "number", cell: ({ event_id }) => event_id },
            { title: "Attempt", kind: "number", cell: ({ attempt }) => attempt },
            { title: "HTTP status", kind: "number", cell: ({ status }) => status ?? ABSENT },
            { title: "Took (ms)", kind: "number", cell: ({ duration_ms }) => formatCount(duration_ms) },
          ]}
        />
      )}
    </PagedList>
  </Card>
);
