/** Derives the list of builds, which the API lacks, from the jobs that streams, parts and verdicts name. */
import { greatest } from "d3-array";
import type { Dataset } from "../api/types";

export interface Build<D> {
  job: string;
  /** Its streamed emission dataset, if it has one. */
  dataset?: D;
}

/** A record that names a job, and so proves that the job had begun at `created_at`. */
export interface JobMention {
  job?: string | null;
  created_at: string;
}

/** The earliest known time of each job, in milliseconds. */
export type JobStarts = ReadonlyMap<string, number>;

type Stream = Pick<Dataset, "name" | "settings" | "created_at">;

export const jobOf = ({ name, settings }: Stream) => settings.job ?? name;

/** Adds new jobs and earlier start times to `known`. Returns the same object if nothing changes. */
export function withMentions(known: JobStarts, mentions: JobMention[]): JobStarts {
  const starts = new Map(known);
  let hasChanged = false;
  for (const { job, created_at } of mentions) {
    const time = Date.parse(created_at);
    if (!job || time >= (starts.get(job) ?? Infinity)) continue;
    starts.set(job, time);
    hasChanged = true;
  }
  return hasChanged ? starts : known;
}

/** The build that began last comes first, so machines that send in turn do not change the order. */
export function buildsOf<D extends Stream>(starts: JobStarts, streams: D[]): Build<D>[] {
  const latestFirst = [...starts].sort(([, a], [, b]) => b - a);
  return latestFirst.map(([job]) => {
    const jobStreams = streams.filter((stream) => jobOf(stream) === job);
    return { job, dataset: greatest(jobStreams, ({ created_at }) => Date.parse(created_at)) };
  });
}
