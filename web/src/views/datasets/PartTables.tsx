/** What happened in all layers of a part. Each row leads to its layer. */
import type { ReactNode } from "react";
import type { LayerSummary } from "../../api/types";
import { ABSENT, capitalised } from "../../logic/format";
import { completenessOf, methodOf, monitoredSpans } from "../../logic/monitoring";
import { type LayerRef, usePartAlarms } from "../../state/emission";
import { useView } from "../../state/view";
import { ALARM_COLUMNS } from "../monitor/alarmColumns";
import { MonitoringBadge } from "../ui/Badge";
import { Card } from "../ui/Page";
import { Empty, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";

function ToLayer({ at: { name, part, layer }, children }: { at: LayerRef; children: ReactNode }) {
  const view = useView();
  const kept = { map: view.text("map"), chart: view.text("chart") };
  return (
    <To path={["datasets", name]} view={{ part, layer, ...kept }} replace>
      {children}
    </To>
  );
}

export const PartAlarms = ({ at }: { at: LayerRef }) => (
  <Card title={`Alarms in part ${at.part}`}>
    <PagedList
      query={usePartAlarms(at, at.part)}
      empty={<Empty title="No alarms">None of the layers that could be checked has raised one.</Empty>}
    >
      {(alarms) => (
        <Table
          label="Alarms"
          short
          rows={alarms}
          isCurrent={({ layer }) => layer === at.layer}
          columns={[
            { title: "Layer", cell: ({ layer }) => <ToLayer at={{ ...at, layer }}>Layer {layer}</ToLayer> },
            ...ALARM_COLUMNS,
          ]}
        />
      )}
    </PagedList>
  </Card>
);

/** Shows nothing for an imported part. */
export function PartMonitoring({ at, layers }: { at: LayerRef; layers: LayerSummary[] }) {
  const spans = monitoredSpans(layers);
  if (spans.length === 0) return null;
  return (
    <Card title={`How part ${at.part} was monitored`}>
      <Table
        label="Monitoring of the layers"
        short
        rows={spans}
        isCurrent={({ first, last }) => first <= at.layer && at.layer <= last}
        columns={[
          {
            title: "Layers",
            cell: ({ first, last }) => (
              <ToLayer at={{ ...at, layer: first }}>
                {first === last ? `Layer ${first}` : `Layers ${first} to ${last}`}
              </ToLayer>
            ),
          },
          { title: "State", cell: ({ monitoring }) => <MonitoringBadge of={completenessOf(monitoring)} /> },
          { title: "By", cell: ({ monitoring }) => methodOf(monitoring) },
          {
            title: "Reason",
            kind: "prose",
            cell: ({ monitoring }) => capitalised(monitoring.reason ?? ABSENT),
          },
        ]}
      />
    </Card>
  );
}
