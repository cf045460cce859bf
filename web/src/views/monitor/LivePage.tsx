import { Radio } from "lucide-react";
import { type Build, buildsOf } from "../../logic/builds";
import type { Dataset } from "../../api/types";
import { useDatasets } from "../../state/datasets";
import { useFailedStreams } from "../../state/emission";
import { type Live, useLive } from "../../state/live";
import { useAlarms, useParts } from "../../state/parts";
import { useVerdicts } from "../../state/verdicts";
import { useProcess, useView } from "../../state/view";
import { Badge, Simulated } from "../ui/Badge";
import { Select } from "../ui/Fields";
import { Snippet } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded, Notice, PagedList } from "../ui/States";
import { AlarmTable } from "./AlarmTable";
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

const Alarms = ({ process, job }: { process: string; job: string }) => (
  <Card title="Alarms">
    <PagedList
      query={useAlarms({ process, job })}
      empty={<Empty title="No alarms">None of the monitored layers has raised one.</Empty>}
    >
      {(alarms) => <AlarmTable alarms={alarms} short />}
    </PagedList>
  </Card>
);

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
          isReceiving={live.running.datasets.includes(dataset.name)}
        />
      )}
      {dataset && <StreamProblems dataset={dataset} />}
      <LiveVerdicts process={process} job={job} isOptional={!!dataset} />
      {dataset && <Alarms process={process} job={job} />}
      <Parts process={process} job={job} />
    </>
  );
}

export function LivePage() {
  const [process, view] = [useProcess(), useView()];
  const [live, datasets, latest] = [
    useLive(process),
    useDatasets(process),
    useVerdicts({ process, limit: 20 }),
  ];
  const failedStreams = useFailedStreams(datasets.data ?? []);
  const builds = buildsOf(datasets.data ?? [], latest.data ?? [], failedStreams);
  const job = view.text("job");
  const build = job ? (builds.find((build) => build.job === job) ?? { job }) : builds[0];
  const isRunning =
    live.running.jobs.includes(build?.job ?? "") ||
    live.running.datasets.some((name) => name === build?.dataset?.name);
  const badges = (
    <>
      {isRunning ? (
        <Badge tone="ok" icon={Radio}>
          Live
        </Badge>
      ) : (
        live.connection === "open" && <Badge>Listening</Badge>
      )}
      <Simulated when={build?.dataset?.simulated} />
    </>
  );
  return (
    <>
      <MonitorHeader badges={badges}>
        {build && (
          <Select
            aria-label="Build"
            value={job ?? ""}
            options={[
              ["", `Latest build${builds[0] ? ` (${builds[0].job})` : ""}`],
              ...builds.map(({ job }) => job),
            ]}
            onChange={(job) => view.set({ job, part: null })}
          />
        )}
      </MonitorHeader>
      {live.connection === "lost" && (
        <Notice tone="warn">
          The connection to the server is lost, so what is shown may be old. Trying again…
        </Notice>
      )}
      <Loaded
        query={{ ...datasets, data: datasets.data && latest.data, error: datasets.error ?? latest.error }}
        height={480}
      >
        {(verdicts) =>
          build ? (
            <BuildView key={build.job} process={process} build={build} live={live} />
          ) : verdicts.length ? (
            <LiveVerdicts process={process} />
          ) : (
            <Waiting process={process} />
          )
        }
      </Loaded>
    </>
  );
}
