/** The columns that every table of emission alarms has. */
import type { LayerAlarm } from "../../api/types";
import { describeCause, describeExtent } from "../../logic/alarms";
import { ABSENT, formatFixed, formatSigned } from "../../logic/format";
import { AlarmBadge } from "../ui/Badge";
import type { Column } from "../ui/Table";

function Extent({ alarm }: { alarm: LayerAlarm }) {
  const { cleared_section, x_mm, y_mm } = alarm;
  const isStanding = cleared_section == null;
  return (
    <>
      {isStanding ? <strong>{describeExtent(alarm)}</strong> : describeExtent(alarm)}
      {x_mm != null && (
        <div className="note">
          x {formatFixed(x_mm, 1)}, y {formatFixed(y_mm, 1)} mm
        </div>
      )}
    </>
  );
}

function Peak({ alarm: { peak, height, peak_section } }: { alarm: LayerAlarm }) {
  if (peak == null) return ABSENT;
  return (
    <div title={`In section ${peak_section}. The height is the peak less what was expected there.`}>
      {formatFixed(peak, 1)}
      <div className="note">Height {formatSigned(height, 1)}</div>
    </div>
  );
}

export const KindAndCause = ({ alarm }: { alarm: LayerAlarm }) => (
  <>
    <AlarmBadge of={alarm.kind} />
    <div className="note">{describeCause(alarm)}</div>
  </>
);

export const EXTENT_COLUMNS: Column<LayerAlarm>[] = [
  { title: "Sections", kind: "number", cell: (alarm) => <Extent alarm={alarm} /> },
  { title: "Peak", kind: "number", cell: (alarm) => <Peak alarm={alarm} /> },
];

export const ALARM_COLUMNS: Column<LayerAlarm>[] = [
  { title: "Kind and cause", kind: "prose", cell: (alarm) => <KindAndCause alarm={alarm} /> },
  ...EXTENT_COLUMNS,
];
