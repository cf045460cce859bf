import { groups } from "d3-array";
import { useMemo } from "react";
import type { Verdict } from "../../api/types";
import { urlOf } from "../../api/urls";
import { ABSENT, count, fixed, naturally } from "../../logic/format";
import { isCounted } from "../../logic/report";
import { usePalette } from "../../state/theme";
import { useVerdicts } from "../../state/verdicts";
import { LineChart } from "../charts/LineChart";
import { OutcomeBadge, Simulated, TrialBadge } from "../ui/Badge";
import { Time } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { Exports } from "../ui/Exports";
import { VerdictMap } from "./VerdictMap";

const CHARTED = 200;
const LISTED = 6;
const MAPPED_PARTS = 4;

function Probabilities({ verdicts }: { verdicts: Verdict[] }) {
  const palette = usePalette();
  const { x, probabilities, thresholds } = useMemo(() => {
    const rising = verdicts.toReversed();
    return {
      x: rising.map((_, at) => at + 1 - rising.length),
      probabilities: rising.map(({ probability }) => probability ?? null),
      thresholds: rising.map(({ threshold }) => threshold),
    };
  }, [verdicts]);
  return (
    <LineChart
      label={`Probability of a pore in the latest ${count(x.length)} frames`}
      xLabel="Frames before the latest"
      yLabel="Probability of a pore"
      yRange={[-0.02, 1.02]}
      wholeX
      x={x}
      lines={[
        { label: "Probability", colour: palette.series[0]!, values: probabilities },
        { label: "Threshold", colour: palette.bad, dash: [5, 4], values: thresholds },
      ]}
    />
  );
}

/** The tops of the walls that are growing. They are in the order of their names, so that none jumps. */
function LatestParts({ verdicts }: { verdicts: Verdict[] }) {
  const placed = verdicts.filter(
    (verdict) => isCounted(verdict) && verdict.part != null && verdict.layer != null,
  );
  const latest = groups(placed, ({ part }) => part!).slice(0, MAPPED_PARTS);
  latest.sort(([a], [b]) => naturally(a, b));
  return latest.map(([part, own]) => (
    <VerdictMap key={part} title={`Latest frames of part ${part}`} verdicts={own.toReversed()} />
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
  const verdicts = useVerdicts({ process, job, limit: CHARTED });
  if (isOptional && !verdicts.data?.length && !verdicts.error) return null;
  return (
    <>
      <Card
        title="Verdicts"
        badges={<Simulated when={verdicts.data?.some(({ simulated }) => simulated)} />}
        actions={
          <Exports
            what="verdicts"
            url={(format) => urlOf("get", "/api/v1/exports/verdicts", { query: { process, job, format } })}
          />
        }
      >
        <Loaded query={verdicts} height={250}>
          {(verdicts) =>
            verdicts.length === 0 ? (
              <Empty title="No verdicts">No frame has been sent for this job.</Empty>
            ) : (
              <div className="columns wide">
                <Probabilities verdicts={verdicts} />
                <Table
                  label="Latest verdicts"
                  rows={verdicts.slice(0, LISTED)}
                  rowKey={({ id }) => id}
                  columns={[
                    {
                      title: "Judged",
                      cell: ({ id, created_at }) => (
                        <To path={["monitor", "verdicts", id]}>
                          <Time at={created_at} />
                        </To>
                      ),
                    },
                    {
                      title: "Verdict",
                      cell: ({ label, trial }) => (
                        <div className="row">
                          <OutcomeBadge of={label} />
                          {trial && <TrialBadge />}
                        </div>
                      ),
                    },
                    { title: "Part", cell: ({ part }) => part ?? ABSENT },
                    { title: "Layer", kind: "number", cell: ({ layer }) => layer ?? ABSENT },
                    {
                      title: "Probability",
                      kind: "number",
                      cell: ({ probability }) => fixed(probability, 3),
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
