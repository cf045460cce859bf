/** Which files of a large selection are sent to a dry run, so that it answers within seconds. */
import { groups, sum } from "d3-array";
import { compareNaturally } from "./format";
import { baseName, type FileRole } from "./importFiles";

export const SAMPLE_FILES = 200;
export const SAMPLE_BYTES = 100_000_000;

/** Only this many files are considered, since the browser blocks while it asks the disk for each one's size. */
const MAX_CANDIDATES = 2 * SAMPLE_FILES;

interface SentFile {
  path: string;
  role: FileRole;
  file: { size: number };
}

export interface Sample<F> {
  files: F[];
  /** How many files are not in it. */
  leftOut: number;
  /** Whether a candidate is not in it because it alone is too large, as an archive can be. */
  lacksLargeFile: boolean;
}

export const wholeSelection = <F>(files: F[]): Sample<F> => ({ files, leftOut: 0, lacksLargeFile: false });

/** The files of a series differ only in their words with digits: `Frame_12.csv` becomes `Frame_#.csv`. */
const seriesOf = (path: string) => baseName(path).replace(/[a-z]*\d[a-z\d]*/gi, "#");

/** The first file of each series, then the second of each, and so on. Short series come first. */
function interleave<F extends SentFile>(files: F[]): F[] {
  // Ordering by name before folder gives the first layers of every part.
  const ordered = files.toSorted((left, right) =>
    compareNaturally(baseName(left.path), baseName(right.path)),
  );
  const allSeries = groups(ordered, ({ path }) => seriesOf(path)).map(([, series]) => series);
  allSeries.sort((left, right) => left.length - right.length);
  const ranked = allSeries.flatMap((series) => series.map((file, rank) => ({ file, rank })));
  return ranked.sort((left, right) => left.rank - right.rank).map(({ file }) => file);
}

/** All tables, and as many other files as the limits allow. A file with an odd name may be a table too. */
export function takeSample<F extends SentFile>(files: F[]): Sample<F> {
  const data = files.filter(({ role }) => role === "data");
  const isSmall = data.length <= SAMPLE_FILES && sum(data, ({ file }) => file.size) <= SAMPLE_BYTES;
  if (isSmall) return wholeSelection(files);

  const taken = new Set<F>();
  let bytesLeft = SAMPLE_BYTES;
  const candidates = interleave(data).slice(0, MAX_CANDIDATES);
  for (const candidate of candidates) {
    if (taken.size === SAMPLE_FILES) break;
    if (candidate.file.size > bytesLeft) continue;
    taken.add(candidate);
    bytesLeft -= candidate.file.size;
  }
  return {
    files: files.filter((file) => file.role !== "data" || taken.has(file)),
    leftOut: data.length - taken.size,
    lacksLargeFile: candidates.some(({ file }) => file.size > SAMPLE_BYTES),
  };
}
