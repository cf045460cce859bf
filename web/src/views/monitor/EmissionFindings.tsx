/** A table of emission findings, each of which is decided as a whole. */
import { type ReactNode, useState } from "react";
import type { Dataset, EmissionFinding } from "../../api/types";
import { ABSENT, capitalised, formatCount, plural } from "../../logic/format";
import {
  dispositionsOf,
  membersOf,
  nameOfFinding,
  type Reviewable,
  reviewKey,
  strongestAlarm,
} from "../../logic/review";
import { useDatasets } from "../../state/datasets";
import { useSelection } from "../../state/selection";
import { useHasPermission } from "../../state/session";
import { useProcess } from "../../state/view";
import { AppLink } from "../ui/AppLink";
import { MonitoringBadge, OpenBadge, SimulatedBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { ShowAllRows, useFirstRows } from "../ui/FirstRows";
import { type Column, Table } from "../ui/Table";
import { EXTENT_COLUMNS, KindAndCause } from "./alarmColumns";
import { DecisionDialog } from "./DecisionDialog";
import { DispositionText } from "./Disposition";
import { IndicationKind, IndicationLink } from "./IndicationCells";
import { SelectBox, SelectionBar } from "./Selection";

function Place({ finding }: { finding: EmissionFinding }) {
  const [indication] = finding.indications;
  if (indication)
    return <IndicationLink indication={indication}>{capitalised(nameOfFinding(finding))}</IndicationLink>;
  const { dataset, part, layer } = strongestAlarm(finding) ?? finding.layers[0]!;
  return (
    <>
      <AppLink path={["datasets", dataset]} view={{ part, layer }}>
        {capitalised(nameOfFinding(finding))}
      </AppLink>
      {finding.alarms.length > 1 && (
        <div className="note">
          {plural(finding.alarms.length, "alarm")}, the strongest in layer {layer}
        </div>
      )}
    </>
  );
}

function Kind({ finding }: { finding: EmissionFinding }) {
  const [indication] = finding.indications;
  if (indication) return <IndicationKind indication={indication} />;
  const alarm = strongestAlarm(finding);
  if (alarm) return <KindAndCause alarm={alarm} />;
  return (
    <>
      <MonitoringBadge of="none" />
      <div className="note">{capitalised(finding.layers[0]?.monitoring.reason ?? "")}</div>
    </>
  );
}

function Dispositions({ finding }: { finding: EmissionFinding }) {
  const members = membersOf(finding).length;
  return (
    <>
      {finding.open > 0 && (
        <div>
          <OpenBadge /> {finding.open < members && `${formatCount(finding.open)} of ${formatCount(members)}`}
        </div>
      )}
      {dispositionsOf(finding).map((disposition, index) => (
        <DispositionText key={index} of={disposition} />
      ))}
    </>
  );
}

const STRONGEST_ALARM_COLUMNS = EXTENT_COLUMNS.map((column): Column<EmissionFinding> => ({
  ...column,
  cell: (finding, index) => {
    const alarm = strongestAlarm(finding);
    return alarm ? column.cell(alarm, index) : ABSENT;
  },
}));

function Job({
  finding: { job, alarms, indications },
  datasets,
}: {
  finding: EmissionFinding;
  datasets: Dataset[];
}) {
  // An indication does not say whether it is simulated, but its dataset does.
  const sources = [...alarms, ...datasets.filter(({ name }) => name === indications[0]?.dataset)];
  return (
    <>
      <div className="truncate capped">{job}</div>
      <SimulatedBadge when={sources.some(({ simulated }) => simulated)} />
    </>
  );
}

interface Props {
  label?: string;
  findings: EmissionFinding[];
  /** Shown in place of the table. An open dialog stays, even if somebody else empties the list. */
  empty?: ReactNode;
  short?: boolean;
  /** For a list of several builds' findings. */
  withJob?: boolean;
}

export function EmissionFindings({
  label = "Emission findings",
  findings,
  empty,
  short,
  withJob = false,
}: Props) {
  const mayReview = useHasPermission("review");
  const datasets = useDatasets(useProcess()).data ?? [];
  const selection = useSelection();
  const rows = useFirstRows(findings);
  const [deciding, setDeciding] = useState<Reviewable[]>();
  const verbOf = ({ open }: EmissionFinding) => {
    if (!mayReview) return "Details";
    return open > 0 ? "Decide" : "Change";
  };
  const columns: (Column<EmissionFinding> | false)[] = [
    mayReview && {
      title: "Select",
      kind: "tick",
      cell: (finding) => <SelectBox selection={selection} item={finding} name={nameOfFinding(finding)} />,
    },
    { title: "Kind and cause", kind: "prose", cell: (finding) => <Kind finding={finding} /> },
    { title: "Place", cell: (finding) => <Place finding={finding} /> },
    withJob && { title: "Job", cell: (finding) => <Job finding={finding} datasets={datasets} /> },
    ...(findings.some(({ alarms }) => alarms.length > 0) ? STRONGEST_ALARM_COLUMNS : []),
    { title: "Disposition", kind: "prose", cell: (finding) => <Dispositions finding={finding} /> },
    {
      title: "Decide",
      kind: "actions",
      cell: (finding) => (
        <Button aria-haspopup="dialog" onClick={() => setDeciding([finding])}>
          {verbOf(finding)}
        </Button>
      ),
    },
  ];
  return (
    <>
      {mayReview && findings.length > 0 && (
        <SelectionBar
          selection={selection}
          listed={rows.shown}
          onDecide={() => setDeciding(selection.items)}
        />
      )}
      {findings.length > 0 ? (
        <Table label={label} short={short} rows={rows.shown} rowKey={reviewKey} columns={columns} />
      ) : (
        empty
      )}
      <ShowAllRows {...rows} />
      {deciding && (
        <DecisionDialog
          items={deciding}
          onCancel={() => setDeciding(undefined)}
          onDone={() => {
            selection.remove(deciding);
            setDeciding(undefined);
          }}
        />
      )}
    </>
  );
}
