import { groups } from "d3-array";
import { useMemo } from "react";
import type { Verdict } from "../../api/types";
import { urlOf } from "../../api/urls";
import { ABSENT, compareNaturally, formatFixed, plural } from "../../logic/format";
import { isCounted } from "../../logic/report";
import { formatPoreScore, hasLabelFreeModel } from "../../logic/verdicts";
import { useDatasets } from "../../state/datasets";
import { usePalette } from "../../state/theme";
import { useVerdicts } from "../../state/verdicts";
import { LineChart } from "../charts/LineChart";
import { AppLink } from "../ui/AppLink";
import { SimulatedBadge, TrialBadge, VerdictBadge } from "../ui/Badge";
import { ExportLinks } from "../ui/ExportLinks";
import { LabelFreeNotice } from "../ui/LabelFree";
import { Card } from "../ui/Page";
import { EmptyState, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";
import { StreamProblems } from "./Monitoring";
import { VerdictMap } from "./VerdictMap";

const MAX_CHARTED_VERDICTS = 200;
const MAX_LISTED_VERDICTS = 6;
const MAX_MAPPED_PARTS = 4;

/** The latest verdict stands at 0, and the earlier ones at −1, −2 and so on. */
const positionsOf = (oldestFirst: Verdict[]) => oldestFirst.map((_, index) => index + 1 - oldestFirst.length);

function Probabilities({ verdicts }: { verdicts: Verdict[] }) {
  const palette = usePalette();
  const { x, probabilities, thresholds } = useMemo(() => {
    const oldestFirst = verdicts.toReversed();
    return {
      x: positionsOf(oldestFirst),
      probabilities: oldestFirst.map(({ probability }) => probability ?? null),
      thresholds: oldestFirst.map(({ threshold, model }) => (model.label_free ? null : threshold)),
    };
  }, [verdicts]);
  return (
    <LineChart
      label={`Probability of a pore in the latest ${plural(x.length, "frame")}`}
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

/** For a model without probabilities. Scores of other versions than the latest do not compare, and are left out. */
function Scores({ verdicts }: { verdicts: Verdict[] }) {
  const palette = usePalette();
  const { x, scores } = useMemo(() => {
    const latest = verdicts[0]?.model.sha256;
    const oldestFirst = verdicts.toReversed();
    return {
      x: positionsOf(oldestFirst),
      scores: oldestFirst.map(({ score, model }) => (model.sha256 === latest ? (score ?? null) : null)),
    };
  }, [verdicts]);
  return (
    <LineChart
      label={`Score of the latest ${plural(x.length, "frame")}`}
      xLabel="Frames before the latest"
      yLabel="Score (higher is more unusual)"
      wholeX
      x={x}
      lines={[{ label: "Score", colour: palette.series.blue, values: scores }]}
    />
  );
}

const LatestVerdicts = ({ verdicts }: { verdicts: Verdict[] }) => (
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
      verdicts.some(({ name }) => name) && {
        title: "Frame",
        cell: ({ name }) => (
          <div className="truncate frame-name" title={name ?? undefined}>
            {name ?? ABSENT}
          </div>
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
      { title: "Score", kind: "number", cell: ({ score }) => formatPoreScore(score) },
      !verdicts.every(hasLabelFreeModel) && {
        title: "Probability",
        kind: "number",
        cell: ({ probability }) => formatFixed(probability, 3),
      },
    ]}
  />
);

/** What `watch` reported about the datasets that these frames went to. */
function FrameProblems({ process, verdicts }: { process: string; verdicts: Verdict[] }) {
  const names = new Set(verdicts.map(({ dataset }) => dataset));
  const datasets = useDatasets(process).data?.filter(({ name }) => names.has(name));
  return datasets?.map((dataset) => (
    <StreamProblems key={dataset.id} dataset={dataset} title={`Problems of the dataset ${dataset.name}`} />
  ));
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
      <LabelFreeNotice
        when={verdicts.data?.some(hasLabelFreeModel)}
        subject="A model that judged these frames"
      />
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
                {hasLabelFreeModel(verdicts[0]!) ? (
                  <Scores verdicts={verdicts} />
                ) : (
                  <Probabilities verdicts={verdicts} />
                )}
                <LatestVerdicts verdicts={verdicts} />
              </div>
            )
          }
        </Loaded>
      </Card>
      <FrameProblems process={process} verdicts={verdicts.data ?? []} />
      <LatestParts verdicts={verdicts.data ?? []} />
    </>
  );
}
