import { Radio, Unplug } from "lucide-react";
import type { Connection } from "../../api/events";
import type { Dataset } from "../../api/types";
import type { Build } from "../../logic/builds";
import { useBuilds } from "../../state/builds";
import { type Live, useLive } from "../../state/live";
import { useParts } from "../../state/parts";
import { useFindings } from "../../state/review";
import { useProcess, useView } from "../../state/view";
import { Badge, Simulated } from "../ui/Badge";
import { Select } from "../ui/Fields";
import { Snippet } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded, More, PagedList } from "../ui/States";
import { ConnectionNotice } from "./ConnectionNotice";
import { EmissionFindings } from "./EmissionFindings";
import { LiveEmission } from "./LiveEmission";
import { LiveVerdicts } from "./LiveVerdicts";
import { MonitorHeader } from "./MonitorHeader";
import { StreamProblems } from "./Monitoring";
import { PartTable } from "./PartsPage";

/** Safe to paste into a POSIX shell. */
const word = (text: string) => (/^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

function Waiting({ process }: { process: string }) {
  const query = new URLSearchParams({ process, job: "J1", part: "1" }).toString();
  return (
    <Card>
      <Empty title="No build has been sent yet">
        Send from the machine, and this page starts to follow by itself. Frames and forecasts need a promoted
        model.
      </Empty>
      <div className="stack tight narrow centred">
        <span className="label">Stream a powder-bed job folder while it grows</span>
        <Snippet>{`meltwatch watch job --dataset job --parameters job/parameters.csv --process ${word(process)} --url ${word(location.origin)}`}</Snippet>
        <span className="label">Send a melt-pool frame</span>
        <Snippet>{`curl --data-binary @frame.csv ${word(`${location.origin}/api/v1/porosity/predictions?${query}`)}`}</Snippet>
      </div>
    </Card>
  );
}

function Findings({ process, job }: { process: string; job: string }) {
  const findings = useFindings({ process, job });
  const empty = <Empty title="No findings">None of the monitored layers has raised an alarm.</Empty>;
  return (
    <Card title="Emission findings">
      <Loaded query={findings}>
        {(all) => {
          const latestFirst = all.toSorted((a, b) => b.first_layer - a.first_layer);
          return <EmissionFindings findings={latestFirst} empty={empty} short />;
        }}
      </Loaded>
      <More query={findings} />
    </Card>
  );
}

function Parts({ process, job }: { process: string; job: string }) {
  const parts = useParts({ process, job });
  return (
    parts.data?.length !== 0 && (
      <Card title="Parts">
        <PagedList query={parts} empty={null}>
          {(parts) => <PartTable parts={parts} />}
        </PagedList>
      </Card>
    )
  );
}

function BuildView({
  process,
  build: { job, dataset },
  live,
}: {
  process: string;
  build: Build<Dataset>;
  live: Live;
}) {
  return (
    <>
      {dataset && (
        <LiveEmission
          dataset={dataset}
          head={live.heads.get(dataset.name)}
          isReceiving={live.connection === "open" && live.running.datasets.includes(dataset.name)}
        />
      )}
      {dataset && <StreamProblems dataset={dataset} />}
      <LiveVerdicts process={process} job={job} isOptional={!!dataset} />
      {dataset && <Findings process={process} job={job} />}
      <Parts process={process} job={job} />
    </>
  );
}

function isRunning({ connection, running }: Live, build: Build<Dataset> | undefined) {
  if (connection !== "open") return false;
  return (
    running.jobs.includes(build?.job ?? "") || running.datasets.some((name) => name === build?.dataset?.name)
  );
}

function ConnectionBadge({ connection, isLive }: { connection: Connection; isLive: boolean }) {
  if (connection === "opening") return null;
  if (connection === "lost")
    return (
      <Badge tone="warn" icon={Unplug}>
        Disconnected
      </Badge>
    );
  if (isLive)
    return (
      <Badge tone="ok" icon={Radio}>
        Live
      </Badge>
    );
  return <Badge>Listening</Badge>;
}

export function LivePage() {
  const process = useProcess();
  const view = useView();
  const live = useLive(process);
  const query = useBuilds(process, live);
  const builds = query.data?.builds ?? [];
  const job = view.text("job");
  const build = job ? (builds.find((build) => build.job === job) ?? { job }) : builds[0];
  const badges = (
    <>
      <ConnectionBadge connection={live.connection} isLive={isRunning(live, build)} />
      <Simulated when={build?.dataset?.simulated} />
    </>
  );
  const optionOf = (build: Build<Dataset>) =>
    [build.job, isRunning(live, build) ? `${build.job} (sending)` : build.job] as const;
  return (
    <>
      <MonitorHeader badges={badges}>
        {build && (
          <Select
            aria-label="Build"
            value={job ?? ""}
            options={[["", `Latest build${builds[0] ? ` (${builds[0].job})` : ""}`], ...builds.map(optionOf)]}
            onChange={(job) => view.set({ job, part: null })}
          />
        )}
      </MonitorHeader>
      <ConnectionNotice connection={live.connection} />
      <Loaded query={query} height={480}>
        {({ hasVerdicts }) => {
          if (build) return <BuildView key={build.job} process={process} build={build} live={live} />;
          return hasVerdicts ? <LiveVerdicts process={process} /> : <Waiting process={process} />;
        }}
      </Loaded>
    </>
  );
}
