/** Keeps the monitor's queries fresh. Events come up to 80 times a second, so they are only noted, and acted on in ticks. */
import { useEffect, useState } from "react";
import { follow, type SectionNews } from "../api/events";
import type { EventKind, Schemas } from "../api/types";
import { cache } from "./cache";

const TICK_MS = 500;
/** A build counts as running for so long after its last event. A recoater takes about as long. */
const QUIET_MS = 15_000;

const STALE: Record<EventKind, string[]> = {
  section: ["sections"],
  verdict: ["verdicts", "parts"],
  // A layer without sections makes itself known only by an alarm, or by how it was monitored.
  alarm: ["alarms", "layer-alarms", "parts", "datasets", "layers"],
  monitoring: ["datasets", "layers"],
  problem: ["datasets", "problems"],
  disposition: ["verdicts", "alarms", "parts"],
  part: ["parts"],
  job: [],
  alias: ["preview"],
};

export interface Live {
  connection: "opening" | "open" | "lost";
  /** Each dataset's latest section. */
  heads: ReadonlyMap<string, SectionNews>;
  /** The datasets and jobs that have had events lately. */
  running: { datasets: string[]; jobs: string[] };
}

export function useLive(process: string): Live {
  const [live, setLive] = useState<Live>({
    connection: "opening",
    heads: new Map(),
    running: { datasets: [], jobs: [] },
  });
  useEffect(() => {
    const stale = new Set<string>();
    const heads = new Map<string, SectionNews>();
    const heard = { datasets: new Map<string, number>(), jobs: new Map<string, number>() };
    let hasNews = false;

    const note = ({ kind, data }: Schemas["Event"]) => {
      STALE[kind].forEach((key) => stale.add(key));
      hasNews = true;
      if (kind === "verdict") heard.jobs.set(typeof data.job === "string" ? data.job : "", Date.now());
      if (kind !== "section") return;
      const news = data as unknown as SectionNews;
      const before = heads.get(news.dataset)?.last;
      if (!before) stale.add("datasets");
      if (before?.layer !== news.last.layer || before.part !== news.last.part)
        stale.add("layers").add("recordings");
      heads.set(news.dataset, news);
      heard.datasets.set(news.dataset, Date.now());
    };
    const onConnection = (isOpen: boolean) => {
      // Whatever happened before the stream opened is in no event.
      if (isOpen)
        Object.values(STALE)
          .flat()
          .forEach((key) => stale.add(key));
      setLive((old) => ({ ...old, connection: isOpen ? "open" : "lost" }));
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
      setLive((old) => ({ ...old, heads: new Map(heads), running }));
    };

    const [stop, timer] = [follow(process, note, onConnection), setInterval(tick, TICK_MS)];
    return () => {
      stop();
      clearInterval(timer);
    };
  }, [process]);
  return live;
}
