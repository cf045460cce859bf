/** For tests that share one server with a porosity champion. Each keeps to a job or a process of its own. */
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import type { VerdictLabel, Verdict } from "../../src/api/types";
import { type Fault, HEADINGS, layerRows, PARAMETERS } from "./readings";
import { Service } from "./service";
import { test as base } from "./test";

const PREDICTIONS = "/api/v1/porosity/predictions";

/** Acts as the machine that sends frames, and as the colleagues who review at the same time. */
export class ShopFloor {
  private constructor(
    readonly service: Service,
    private readonly frames: Partial<Record<VerdictLabel, Buffer>>,
  ) {}

  static async seed(service: Service): Promise<ShopFloor> {
    await service.run("simulate wall wall --layers 10 --length-mm 24 --sag-rate 0.3");
    await service.run("import frames wall wall/frames --labels wall/labels.csv --simulated");
    await service.run("train porosity --dataset wall --set fit.epochs=3 --promote --force");
    const frames: Partial<Record<VerdictLabel, Buffer>> = {};
    for (const name of await readdir(service.file("wall", "frames"))) {
      const frame = await readFile(service.file("wall", "frames", name));
      const { label } = await service.post<Verdict>(`${PREDICTIONS}?trial=true`, frame);
      frames[label] = frame;
      if (frames.good && frames.bad) return new ShopFloor(service, frames);
    }
    throw new Error("The model gave every frame the same verdict.");
  }

  /** Sends a frame that gets the verdict `label`. `place` is a query string. */
  send = (label: "good" | "bad", place: string) =>
    this.service.post<Verdict>(`${PREDICTIONS}?${place}`, this.frames[label]!);

  decide = ({ id }: Verdict, decision: string, note?: string) =>
    this.service.post(`${PREDICTIONS}/${id}/dispositions`, { decision, note });

  inspect = ({ id }: Verdict, label: string, pore_size_mm?: number) =>
    this.service.send("PUT", `${PREDICTIONS}/${id}/label`, { label, pore_size_mm });

  dispositions = ({ id }: Verdict) =>
    this.service.send<{ decision: string }[]>("GET", `${PREDICTIONS}/${id}/dispositions`);

  close = (job: string, part: string, expected_frames: number) =>
    this.service.post(`/api/v1/parts/${part}/close?job=${job}`, { expected_frames });

  /** Streams the layers of a job's part 1. */
  async stream(job: string, layers: number, faults: Record<number, Fault>) {
    await mkdir(this.service.file(job, "1"), { recursive: true });
    await writeFile(this.service.file("parameters.csv"), PARAMETERS);
    for (let layer = 1; layer <= layers; layer++) {
      await writeFile(
        this.service.file(job, "1", `layer${layer}.csv`),
        HEADINGS + layerRows(layer, faults[layer]),
      );
    }
    const format = "--column emission=glow --sample-rate-hz 2000 --simulated";
    await this.service.run(
      `watch ${job} --dataset ${job} --parameters parameters.csv ${format} --until-idle-s 1`,
    );
  }
}

export const test = base.extend<object, { shopFloor: ShopFloor }>({
  shopFloor: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const service = await Service.start("--webhook-hosts=127.0.0.1");
      try {
        await use(await ShopFloor.seed(service));
      } finally {
        await service.stop();
      }
    },
    { scope: "worker" },
  ],
  service: ({ shopFloor }, use) => use(shopFloor.service),
});
