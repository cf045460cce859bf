import { expect, test } from "vitest";
import type { FileRole } from "./importFiles";
import { SAMPLE_BYTES, SAMPLE_FILES, takeSample } from "./importSample";

const sent = (path: string, size = 100, role: FileRole = "data") => ({ path, role, file: { size } });
const numbers = (count: number) => Array.from({ length: count }, (_, index) => count - index);
const pathsOf = (files: { path: string }[]) => files.map(({ path }) => path);

test("a small selection is checked whole", () => {
  const files = numbers(SAMPLE_FILES).map((number) => sent(`${number}.csv`));
  expect(takeSample(files)).toEqual({ files, leftOut: 0, lacksLargeFile: false });
});

test("a sample has the tables, the oddly named files and the first frames", () => {
  const frames = numbers(1000).map((number) => sent(`wall/Frame_${number}.csv`));
  const { files, leftOut } = takeSample([...frames, sent("wall/zeiss.csv"), sent("l.csv", 9, "labels")]);
  expect(leftOut).toBe(1001 - SAMPLE_FILES);
  expect(pathsOf(files).slice(-3)).toEqual(["wall/Frame_1.csv", "wall/zeiss.csv", "l.csv"]);
});

test("a sample of a job has the first layer of every part", () => {
  const layers = numbers(50).flatMap((layer) => [`1/layer${layer}.pcd`, `2/layer${layer}.pcd`]);
  const { files } = takeSample(layers.map((path) => sent(path, SAMPLE_BYTES / 2)));
  expect(pathsOf(files)).toEqual(["1/layer1.pcd", "2/layer1.pcd"]);
});

test("a large archive is not uploaded twice", () => {
  const table = sent("parameters.csv", 9, "parameters");
  const sample = takeSample([sent("job.zip", SAMPLE_BYTES + 1), table]);
  expect(sample).toEqual({ files: [table], leftOut: 1, lacksLargeFile: true });
});

test("the sizes of most files of a large selection are not read, and an archive is still noticed", () => {
  const measured = new Set<string>();
  const chosen = (path: string, size: number) => ({
    path,
    role: "data" as const,
    file: {
      get size() {
        measured.add(path);
        return size;
      },
    },
  });
  const frames = Array.from({ length: 5000 }, (_, index) => chosen(`Frame_${index}`, 1_000_000));
  const sample = takeSample([...frames, chosen("more.zip", SAMPLE_BYTES + 1)]);
  expect(sample.files).toHaveLength(100);
  expect(sample.lacksLargeFile).toBe(true);
  expect(measured.size).toBeLessThan(500);
});
