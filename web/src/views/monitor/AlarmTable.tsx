import type { Alarm } from "../../api/types";
import { fixed } from "../../logic/format";
import { useDisposeAlarm } from "../../state/parts";
import { Badge, Simulated } from "../ui/Badge";
import { DialogButton } from "../ui/Dialog";
import { Time } from "../ui/Figures";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { DispositionForm, DispositionText } from "./Disposition";

const Decide = ({ alarm, close }: { alarm: Alarm; close: () => void }) => (
  <DispositionForm action={useDisposeAlarm(alarm)} onDone={close} />
);

interface Props {
  alarms: Alarm[];
  short?: boolean;
  /** For a list of several builds' alarms. */
  withJob?: boolean;
}

export const AlarmTable = ({ alarms, short, withJob = false }: Props) => (
  <Table
    label="Alarms"
    short={short}
    rows={alarms}
    rowKey={({ id }) => id}
    columns={[
      { title: "Raised", cell: ({ created_at }) => <Time at={created_at} /> },
      withJob && {
        title: "Job",
        cell: ({ job, simulated }) => (
          <div className="row capped">
            <span className="clipped">{job}</span>
            <Simulated when={simulated} />
          </div>
        ),
      },
      {
        title: "Place",
        cell: ({ dataset, part, layer }) => (
          <To path={["datasets", dataset]} view={{ part, layer }}>
            Part {part}, layer {layer}
          </To>
        ),
      },
      {
        title: "x, y (mm)",
        kind: "number",
        cell: ({ x_mm, y_mm }) => `${fixed(x_mm, 1)}, ${fixed(y_mm, 1)}`,
      },
      {
        title: "Sections",
        kind: "number",
        cell: ({ section, cleared_section }) =>
          cleared_section == null ? (
            <Badge tone="bad">Standing since {section}</Badge>
          ) : (
            `${section} to ${cleared_section}`
          ),
      },
      {
        title: "EWMA / limit",
        kind: "number",
        cell: ({ ewma, limit }) => `${fixed(ewma, 1)} / ${fixed(limit, 1)}`,
      },
      {
        title: "Disposition",
        kind: "prose",
        cell: ({ disposition }) => <DispositionText of={disposition} />,
      },
      {
        title: "Decide",
        kind: "actions",
        cell: (alarm) => (
          <DialogButton
            text={alarm.disposition ? "Change" : "Decide"}
            needs="submit"
            title={`Alarm in part ${alarm.part}, layer ${alarm.layer}`}
          >
            {(close) => <Decide alarm={alarm} close={close} />}
          </DialogButton>
        ),
      },
    ]}
  />
);
