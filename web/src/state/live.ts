/** Keeps the monitor's queries fresh. Events come up to 80 times a second, so they are only noted, and acted on in ticks. */
import { useEffect, useState } from "react";
import { type Connection, follow } from "../api/events";
import type { Event, EventKind, SectionEvent } from "../api/types";
import type { JobMention } from "../logic/builds";
import { cache } from "./cache";

const TICK_MS = 500;
/** A build counts as running for so long after its last event. A recoater takes about as long. */
const QUIET_MS = 15_000;

const STALE: Record<EventKind, string[]> = {
  section: ["sections"],
  verdict: ["verdicts", "parts"],
  // A layer without sections makes itself known only by an alarm, or by how it was monitored.
  alarm: ["findings", "layer-alarms", "parts", "datasets", "layers"],
  monitoring: ["datasets", "layers", "findings", "parts"],
  problem: ["datasets", "problems"],
  disposition: ["verdicts", "findings", "parts"],
  part: ["parts"],
  job: [],
  alias: ["preview"],
};

export interface Live {
  connection: Connection;
  /** Each dataset's latest section. */
  heads: ReadonlyMap<string, SectionEvent>;
  /** The first verdict of each job that an event has told of. */
  firstVerdicts: JobMention[];
  /** The datasets and jobs that have had events lately. */
  running: { datasets: string[]; jobs: string[] };
}

export function useLive(process: string): Live {
  const [live, setLive] = useState<Live>({
    connection: "opening",
    heads: new Map(),
    firstVerdicts: [],
    running: { datasets: [], jobs: [] },
  });
  useEffect(() => {
    const stale = new Set<string>();
    const heads = new Map<string, SectionEvent>();
    const firstVerdicts = new Map<string, JobMention>();
    const heard = { datasets: new Map<string, number>(), jobs: new Map<string, number>() };
    let hasNews = false;

    const noteVerdict = (job: string, created_at: string) => {
      heard.jobs.set(job, Date.now());
      if (!firstVerdicts.has(job)) firstVerdicts.set(job, { job, created_at });
    };
    const noteSection = (head: SectionEvent) => {
      const before = heads.get(head.dataset)?.last;
      if (!before) stale.add("datasets");
      if (before?.layer !== head.last.layer || before.part !== head.last.part) {
        stale.add("layers").add("recordings").add("parts");
      }
      heads.set(head.dataset, head);
      heard.datasets.set(head.dataset, Date.now());
    };
    const note = ({ kind, data, created_at }: Event) => {
      STALE[kind].forEach((key) => stale.add(key));
      hasNews = true;
      if (kind === "verdict" && !data.trial) noteVerdict(data.job ?? "", created_at);
      if (kind === "section") noteSection(data);
    };
    const onConnection = (connection: Connection) => {
      if (connection === "open") {
        // Whatever happened before the stream opened is in no event.
        for (const key of Object.values(STALE).flat()) stale.add(key);
      }
      setLive((old) => ({ ...old, connection }));
    };
    const tick = () => {
      for (const key of stale) {
        // A slow answer is waited for, and asked for again afterwards.
        if (cache.isFetching({ queryKey: [key] })) continue;
        stale.delete(key);
        void cache.invalidateQueries({ queryKey: [key] });
      }
      for (const times of Object.values(heard)) {
        for (const [name, at] of times) if (Date.now() - at > QUIET_MS) hasNews = times.delete(name);
      }
      if (!hasNews) return;
      hasNews = false;
      const running = { datasets: [...heard.datasets.keys()], jobs: [...heard.jobs.keys()] };
      setLive((old) => ({
        ...old,
        heads: new Map(heads),
        firstVerdicts: [...firstVerdicts.values()],
        running,
      }));
    };

    const stop = follow(process, note, onConnection);
    const timer = setInterval(tick, TICK_MS);
    return () => {
      stop();
      clearInterval(timer);
    };
  }, [process]);
  return live;
}
