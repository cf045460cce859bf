import { useEffect } from "react";
import { Link, useLocation } from "react-router";
import type { Verdict } from "../../api/types";
import { urlOf } from "../../api/urls";
import { changed } from "../../logic/address";
import { count, fixed } from "../../logic/format";
import { useAlarms } from "../../state/parts";
import { useVerdicts } from "../../state/verdicts";
import { useProcess, useView } from "../../state/view";
import { Badge, DecisionBadge, OutcomeBadge, Simulated } from "../ui/Badge";
import { Search, Segments } from "../ui/Fields";
import { Time } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded, More, PagedList } from "../ui/States";
import { AlarmTable } from "./AlarmTable";
import { Exports } from "../ui/Exports";
import { MonitorHeader } from "./MonitorHeader";
import { VerdictById } from "./VerdictDetail";

interface Filter {
  process: string;
  job?: string;
  part?: string;
  reviewed?: boolean;
}

const emptyOf = (what: string, { reviewed, job, part }: Filter) => (
  <Empty
    title={
      job || part ? `No ${what} match` : reviewed === false ? "Nothing is waiting" : `No ${what} here yet`
    }
  >
    {what === "frames" ? "Frames that are judged bad or undecidable" : "Alarms that live streams raise"} wait
    here for a disposition.
  </Empty>
);

function Entry({ verdict, isCurrent }: { verdict: Verdict; isCurrent: boolean }) {
  const { id, label, probability, job, part, layer, disposition, ct_label } = verdict;
  const place = [job, part && `part ${part}`, layer != null && `layer ${layer}`].filter(Boolean).join(", ");
  return (
    <li>
      <Link
        to={{ search: changed(useLocation().search, { verdict: id }) }}
        replace
        aria-current={isCurrent || undefined}
      >
        <span className="row">
          <OutcomeBadge of={label} />
          <Simulated when={verdict.simulated} />
          {disposition && <DecisionBadge of={disposition.decision} />}
          {ct_label && <Badge>CT: {ct_label}</Badge>}
          {probability != null && <span className="end note">p = {fixed(probability, 3)}</span>}
        </span>
        <span className="clipped">{place || "No place was given"}</span>
        <span className="note">
          <Time at={verdict.created_at} />
        </span>
      </Link>
    </li>
  );
}

function FrameQueue({ filter }: { filter: Filter }) {
  const [view, queue] = [useView(), useVerdicts({ ...filter, flagged: true })];
  const [chosen, first] = [view.text("verdict"), queue.data?.[0]?.id];
  const { set } = view;
  // The frame under review goes into the address, or a newer verdict would take its place unnoticed.
  const isSettled = !queue.isFetching;
  useEffect(() => {
    if (!chosen && first && isSettled) set({ verdict: first });
  }, [chosen, first, isSettled, set]);
  return (
    <Loaded query={queue} height={480}>
      {(verdicts) => {
        const others = verdicts.filter(({ id }) => id !== chosen);
        const next =
          others[
            Math.max(
              0,
              verdicts.findIndex(({ id }) => id === chosen),
            )
          ] ?? others.at(-1);
        if (verdicts.length === 0 && !chosen) return emptyOf("frames", filter);
        return (
          <div className="split list-first">
            <section className="card" aria-label="Queue">
              <header>
                <h2>Flagged frames</h2>
                <span className="muted" role="status">
                  {count(verdicts.length) + (queue.hasNextPage ? "+" : "")}
                </span>
              </header>
              <div className="queue">
                <ul>
                  {verdicts.map((verdict) => (
                    <Entry key={verdict.id} verdict={verdict} isCurrent={verdict.id === chosen} />
                  ))}
                </ul>
                <More query={queue} />
              </div>
            </section>
            {chosen && (
              <VerdictById
                key={chosen}
                id={chosen}
                onDecided={() => filter.reviewed === false && set({ verdict: next?.id })}
              />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

const AlarmQueue = ({ filter }: { filter: Filter }) => (
  <Card>
    <PagedList query={useAlarms(filter)} empty={emptyOf("alarms", filter)}>
      {(alarms) => <AlarmTable alarms={alarms} withJob />}
    </PagedList>
  </Card>
);

export function ReviewPage() {
  const view = useView();
  const what = view.choice("what", ["alarms"]) ?? "frames";
  const state = view.choice("state", ["reviewed", "all"]) ?? "waiting";
  const filter = {
    process: useProcess(),
    job: view.text("job"),
    part: view.text("part"),
    reviewed: state === "all" ? undefined : state === "reviewed",
  };
  const set = (key: string) => (value: string) => view.set({ [key]: value, verdict: null });
  const url = (format: "csv" | "parquet") =>
    what === "frames"
      ? urlOf("get", "/api/v1/exports/verdicts", { query: { ...filter, flagged: true, format } })
      : urlOf("get", "/api/v1/exports/alarms", { query: { ...filter, format } });
  return (
    <>
      <MonitorHeader>
        <Exports what={what === "frames" ? "flagged verdicts" : "alarms"} url={url} />
      </MonitorHeader>
      <div className="row">
        <Segments
          label="Findings"
          value={what}
          options={[
            ["frames", "Frames"],
            ["alarms", "Alarms"],
          ]}
          onChange={set("what")}
        />
        <Segments
          label="State"
          value={state}
          options={[
            ["waiting", "Waiting"],
            ["reviewed", "Reviewed"],
            ["all", "All"],
          ]}
          onChange={set("state")}
        />
        <Search label="Job" value={filter.job ?? ""} onChange={set("job")} />
        <Search label="Part" value={filter.part ?? ""} onChange={set("part")} />
      </div>
      {what === "frames" ? <FrameQueue filter={filter} /> : <AlarmQueue filter={filter} />}
    </>
  );
}
