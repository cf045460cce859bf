import { useState } from "react";
import { buildsOf, jobOf, type JobStarts, withMentions } from "../logic/builds";
import { useDatasets } from "./datasets";
import { useFailedStreams } from "./emission";
import type { LiveState } from "./live";
import { useParts } from "./parts";
import { useVerdicts } from "./verdicts";

const LATEST_VERDICTS = 20;

/**
 * A process's builds. Jobs are remembered once seen, because a busy machine soon pushes another machine's job
 * out of the latest verdicts.
 */
export function useBuilds(process: string, live: LiveState) {
  const datasets = useDatasets(process);
  const parts = useParts({ process });
  const latest = useVerdicts({ process, limit: LATEST_VERDICTS });
  const failedStreams = useFailedStreams(datasets.data ?? []);
  const streams = (datasets.data ?? []).filter(
    ({ name, streamed }) => streamed || failedStreams.includes(name),
  );
  const verdicts = (latest.data ?? []).filter(({ trial }) => !trial);

  const [known, setKnown] = useState<JobStarts>(new Map());
  const starts = withMentions(known, [
    ...streams.map((stream) => ({ job: jobOf(stream), created_at: stream.created_at })),
    ...(parts.data ?? []),
    ...verdicts,
    ...live.firstVerdicts,
  ]);
  if (starts !== known) setKnown(starts);

  // Combine the three queries into one result, in the shape that `Loaded` takes.
  const queries = [datasets, parts, latest];
  const isLoaded = queries.every(({ data }) => data);
  return {
    data: isLoaded ? { builds: buildsOf(starts, streams), hasVerdicts: verdicts.length > 0 } : undefined,
    error: queries.find(({ error }) => error)?.error ?? null,
    refetch: () => queries.forEach((query) => void query.refetch()),
  };
}
