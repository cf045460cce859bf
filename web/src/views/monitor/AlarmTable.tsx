import type { Alarm } from "../../api/types";
import { KIND_TITLES } from "../../logic/alarms";
import { useDisposeAlarm } from "../../state/parts";
import { Simulated } from "../ui/Badge";
import { DialogButton } from "../ui/Dialog";
import { Time } from "../ui/Figures";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { ALARM_COLUMNS } from "./alarmColumns";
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
          <>
            <div className="clipped capped">{job}</div>
            <Simulated when={simulated} />
          </>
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
      ...ALARM_COLUMNS,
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
            title={`${KIND_TITLES[alarm.kind]} in part ${alarm.part}, layer ${alarm.layer}`}
          >
            {(close) => <Decide alarm={alarm} close={close} />}
          </DialogButton>
        ),
      },
    ]}
  />
);
