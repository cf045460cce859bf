/** States as words. Colour only ever repeats what the word and the icon say. */
import {
  Ban,
  Check,
  CircleHelp,
  Clock,
  Crown,
  Eye,
  EyeOff,
  Flame,
  FlaskConical,
  Layers,
  LoaderCircle,
  type LucideIcon,
  ScanSearch,
  Snowflake,
  TriangleAlert,
  Unplug,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import type {
  AlarmKind,
  CtResult,
  Disposition,
  Outcome,
  PartLayer,
  PartResult,
  Status,
} from "../../api/types";
import { KIND_TITLES } from "../../logic/alarms";
import { ctResultText } from "../../logic/labels";
import type { Completeness } from "../../logic/monitoring";

export type Tone = "ok" | "bad" | "warn" | "info" | "simulated" | "plain";

export const Badge = ({
  tone = "plain",
  icon: Icon,
  children,
}: {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}) => (
  <span className={`badge ${tone}`}>
    {Icon && <Icon aria-hidden />}
    {children}
  </span>
);

export const Simulated = ({ when }: { when: boolean | undefined }) =>
  when && (
    <Badge tone="simulated" icon={FlaskConical}>
      simulated
    </Badge>
  );

function badgeOf<T extends string>(looks: Record<T, [string, Tone, LucideIcon]>) {
  return function StateBadge({ of }: { of: T }) {
    const [title, tone, icon] = looks[of];
    return (
      <Badge tone={tone} icon={icon}>
        {title}
      </Badge>
    );
  };
}

export const StatusBadge = badgeOf<Status>({
  scheduled: ["Queued", "plain", Clock],
  running: ["Running", "info", LoaderCircle],
  finished: ["Finished", "ok", Check],
  failed: ["Failed", "bad", X],
  killed: ["Cancelled", "plain", Ban],
});

export const OutcomeBadge = badgeOf<Outcome>({
  good: ["Good", "info", Check],
  bad: ["Bad", "bad", TriangleAlert],
  undecidable: ["Undecidable", "warn", CircleHelp],
});

export const ALARM_TONES: Record<AlarmKind, Tone> = { hot: "bad", cold: "info", sensor: "warn" };

export const AlarmBadge = badgeOf<AlarmKind>({
  hot: [KIND_TITLES.hot, ALARM_TONES.hot, Flame],
  cold: [KIND_TITLES.cold, ALARM_TONES.cold, Snowflake],
  sensor: [KIND_TITLES.sensor, ALARM_TONES.sensor, Unplug],
});

export const MonitoringBadge = badgeOf<Completeness>({
  full: ["Monitored", "ok", Eye],
  partial: ["Partly monitored", "warn", TriangleAlert],
  none: ["Not monitored", "bad", EyeOff],
});

export const CoverageBadge = badgeOf<PartLayer["coverage"]>({
  open: ["Not ended", "warn", Clock],
  monitored: ["Monitored", "ok", Eye],
  first: ["First layer", "plain", Layers],
  unmonitored: ["Not monitored", "bad", EyeOff],
  deleted: ["Deleted", "bad", X],
});

export const CtBadge = ({ of }: { of: CtResult }) => (
  <Badge tone={of.label === "bad" ? "bad" : "plain"} icon={ScanSearch}>
    {ctResultText(of)}
  </Badge>
);

export const TrialBadge = () => <Badge>Trial</Badge>;

export const OpenBadge = () => (
  <Badge tone="warn" icon={Clock}>
    Open
  </Badge>
);

export const DecisionBadge = badgeOf<Disposition["decision"]>({
  accepted: ["Accepted", "ok", Check],
  rejected: ["Rejected", "bad", X],
});

export const EvaluationBadge = badgeOf<PartResult["evaluation"]>({
  OK: ["OK", "ok", Check],
  NotOK: ["Not OK", "bad", X],
  NotDecidable: ["Not decidable", "warn", CircleHelp],
});

export const AliasBadge = ({ alias, version }: { alias: string; version?: number }) => (
  <Badge tone={alias === "champion" ? "ok" : "plain"} icon={alias === "champion" ? Crown : undefined}>
    {version === undefined ? alias : `${alias}: version ${version}`}
  </Badge>
);
