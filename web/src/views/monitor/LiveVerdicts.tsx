import { groups } from "d3-array";
import { useMemo } from "react";
import type { Verdict } from "../../api/types";
import { urlOf } from "../../api/urls";
import { ABSENT, compareNaturally, formatCount, formatFixed } from "../../logic/format";
import { isCounted } from "../../logic/report";
import { usePalette } from "../../state/theme";
import { useVerdicts } from "../../state/verdicts";
import { LineChart } from "../charts/LineChart";
import { AppLink } from "../ui/AppLink";
import { SimulatedBadge, TrialBadge, VerdictBadge } from "../ui/Badge";
import { ExportLinks } from "../ui/ExportLinks";
import { Card } from "../ui/Page";
import { EmptyState, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";
import { VerdictMap } from "./VerdictMap";

const MAX_CHARTED_VERDICTS = 200;
const MAX_LISTED_VERDICTS = 6;
const MAX_MAPPED_PARTS = 4;

function Probabilities({ verdicts }: { verdicts: Verdict[] }) {
  const palette = usePalette();
  const { x, probabilities, thresholds } = useMemo(() => {
    const oldestFirst = verdicts.toReversed();
    return {
      x: oldestFirst.map((_, index) => index + 1 - oldestFirst.length),
      probabilities: oldestFirst.map(({ probability }) => probability ?? null),
      thresholds: oldestFirst.map(({ threshold }) => threshold),
    };
  }, [verdicts]);
  return (
    <LineChart
      label={`Probability of a pore in the latest ${formatCount(x.length)} frames`}
      xLabel="Frames before the latest"
      yLabel="Probability of a pore"
      yRange={[-0.02, 1.02]}
      wholeX
      x={x}
      lines={[
        { label: "Probability", colour: palette.series.blue, values: probabilities },
        { label: "Threshold", colour: palette.bad, dash: [5, 4], values: thresholds },
      ]}
    />
  );
}

/** Maps of the parts with the latest verdicts. They are sorted by name, so that they keep their places. */
function LatestParts({ verdicts }: { verdicts: Verdict[] }) {
  const placed = verdicts.filter(
    (verdict) => isCounted(verdict) && verdict.part != null && verdict.layer != null,
  );
  const latest = groups(placed, ({ part }) => part!).slice(0, MAX_MAPPED_PARTS);
  latest.sort(([a], [b]) => compareNaturally(a, b));
  return latest.map(([part, partVerdicts]) => (
    <VerdictMap key={part} title={`Latest frames of part ${part}`} verdicts={partVerdicts.toReversed()} />
  ));
}

/** `isOptional` hides it while there is no verdict, for a build that may send only readings. */
export function LiveVerdicts({
  process,
  job,
  isOptional,
}: {
  process: string;
  job?: string;
  isOptional?: boolean;
}) {
  const verdicts = useVerdicts({ process, job, limit: MAX_CHARTED_VERDICTS });
  if (isOptional && !verdicts.data?.length && !verdicts.error) return null;
  return (
    <>
      <Card
        title="Verdicts"
        badges={<SimulatedBadge when={verdicts.data?.some(({ simulated }) => simulated)} />}
        actions={
          <ExportLinks
            what="verdicts"
            url={(format) => urlOf("get", "/api/v1/exports/verdicts", { query: { process, job, format } })}
          />
        }
      >
        <Loaded query={verdicts} height={250}>
          {(verdicts) =>
            verdicts.length === 0 ? (
              <EmptyState title="No verdicts">No frame has been sent for this job.</EmptyState>
            ) : (
              <div className="columns wide">
                <Probabilities verdicts={verdicts} />
                <Table
                  label="Latest verdicts"
                  rows={verdicts.slice(0, MAX_LISTED_VERDICTS)}
                  rowKey={({ id }) => id}
                  columns={[
                    {
                      title: "Judged",
                      cell: ({ id, created_at }) => (
                        <AppLink path={["monitor", "verdicts", id]}>
                          <Time at={created_at} />
                        </AppLink>
                      ),
                    },
                    {
                      title: "Verdict",
                      cell: ({ label, trial }) => (
                        <div className="row">
                          <VerdictBadge of={label} />
                          {trial && <TrialBadge />}
                        </div>
                      ),
                    },
                    { title: "Part", cell: ({ part }) => part ?? ABSENT },
                    { title: "Layer", kind: "number", cell: ({ layer }) => layer ?? ABSENT },
                    {
                      title: "Probability",
                      kind: "number",
                      cell: ({ probability }) => formatFixed(probability, 3),
                    },
                  ]}
                />
              </div>
            )
          }
        </Loaded>
      </Card>
      <LatestParts verdicts={verdicts.data ?? []} />
    </>
  );
}
