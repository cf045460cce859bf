/** The API has no list of builds: a build is a job that a live stream or a verdict has named. */
import type { Dataset, Verdict } from "../api/types";

export interface Build<D> {
  job: string;
  /** Its streamed emission dataset, if it has one. */
  dataset?: D;
}

type Streamed = Pick<Dataset, "name" | "settings" | "streamed" | "created_at">;

/** The most recently begun or heard of comes first. `failedStreams` names datasets to which nothing could be sent. */
export function buildsOf<D extends Streamed>(
  datasets: D[],
  verdicts: Pick<Verdict, "job" | "created_at">[],
  failedStreams: string[] = [],
): Build<D>[] {
  const signs = [
    ...datasets
      .filter(({ name, streamed }) => streamed || failedStreams.includes(name))
      .map((dataset) => ({ job: dataset.settings.job ?? dataset.name, at: dataset.created_at, dataset })),
    ...verdicts.flatMap(({ job, created_at }) => (job ? { job, at: created_at, dataset: undefined } : [])),
  ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  const builds = new Map<string, Build<D>>();
  for (const { job, dataset } of signs)
    builds.set(job, { job, dataset: builds.get(job)?.dataset ?? dataset });
  return [...builds.values()];
}
