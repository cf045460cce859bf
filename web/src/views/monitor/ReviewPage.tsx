import { urlOf } from "../../api/urls";
import { useJobNames } from "../../state/parts";
import { useFindings } from "../../state/review";
import { useProcess, useViewState } from "../../state/view";
import { ExportLinks } from "../ui/ExportLinks";
import { SearchBox, SegmentedControl } from "../ui/Fields";
import { Card } from "../ui/Page";
import { EmptyState, Loaded, ShowMoreButton } from "../ui/States";
import { EmissionFindings } from "./EmissionFindings";
import { FrameQueue } from "./FrameQueue";
import { MonitorHeader } from "./MonitorHeader";

interface Filter {
  process: string;
  job?: string;
  part?: string;
  reviewed?: boolean;
}

function emptyTitle(what: string, { reviewed, job, part }: Filter) {
  if (job || part) return `No ${what} match`;
  return reviewed === false ? "Nothing is waiting" : `No ${what} here yet`;
}

function EmissionQueue({ filter }: { filter: Filter }) {
  const { reviewed, ...place } = filter;
  const findings = useFindings({ ...place, open: reviewed === false });
  const empty = !findings.hasNextPage && (
    <EmptyState title={emptyTitle("findings", filter)}>
      Alarms and unmonitored layers of live streams wait here for a disposition.
    </EmptyState>
  );
  return (
    <Card>
      <Loaded query={findings}>
        {(all) => (
          <EmissionFindings
            findings={reviewed ? all.filter(({ open }) => open === 0) : all}
            empty={empty}
            withJob
          />
        )}
      </Loaded>
      <ShowMoreButton query={findings} />
    </Card>
  );
}

export function ReviewPage() {
  const view = useViewState();
  const what = view.choice("what", ["alarms"]) ?? "frames";
  const state = view.choice("state", ["reviewed", "all"]) ?? "waiting";
  const filter = {
    process: useProcess(),
    job: view.text("job"),
    part: view.text("part"),
    reviewed: state === "all" ? undefined : state === "reviewed",
  };
  const jobs = useJobNames(filter.process, filter.job);
  // Another filter starts with nothing selected.
  const queueKey = JSON.stringify(filter);
  const noFrames = (
    <EmptyState title={emptyTitle("frames", filter)}>
      Frames that are judged bad or undecidable, and those in which CT found a pore, wait here for a
      disposition.
    </EmptyState>
  );
  const set = (key: string) => (value: string) => view.set({ [key]: value, verdict: null });
  const url = (format: "csv" | "parquet") =>
    what === "frames"
      ? urlOf("get", "/api/v1/exports/verdicts", { query: { ...filter, flagged: true, format } })
      : urlOf("get", "/api/v1/exports/alarms", { query: { ...filter, format } });
  return (
    <>
      <MonitorHeader>
        <ExportLinks what={what === "frames" ? "flagged verdicts" : "alarms"} url={url} />
      </MonitorHeader>
      <div className="row">
        <SegmentedControl
          label="Findings"
          value={what}
          options={[
            ["frames", "Frames"],
            ["alarms", "Emission"],
          ]}
          onChange={set("what")}
        />
        <SegmentedControl
          label="State"
          value={state}
          options={[
            ["waiting", "Waiting"],
            ["reviewed", "Reviewed"],
            ["all", "All"],
          ]}
          onChange={set("state")}
        />
        <SearchBox label="Job" value={filter.job ?? ""} onChange={set("job")} suggestions={jobs} />
        <SearchBox label="Part" value={filter.part ?? ""} onChange={set("part")} />
      </div>
      {what === "frames" ? (
        <FrameQueue key={queueKey} filter={filter} empty={noFrames} />
      ) : (
        <EmissionQueue key={queueKey} filter={filter} />
      )}
    </>
  );
}
