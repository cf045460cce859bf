/** Which process a newcomer sees first, and how far the demo has come. */
import type { Dataset, Job, RegisteredModel } from "../api/types";
import { isActive } from "./runs";

export const DEMO = "demo";

/** One with real data if there is any; the demo if it is all there is. */
export function landingProcess(processes: string[], datasets: Pick<Dataset, "process">[]): string {
  const used = datasets.map(({ process }) => process).filter((process) => process !== DEMO);
  if (used.includes("default")) return "default";
  return used[0] ?? (processes.includes(DEMO) ? DEMO : "default");
}

export interface DemoStep {
  title: string;
  state: "done" | "active" | "failed" | "waiting";
  /** Where its result can be seen. */
  path: string[];
  job?: Job;
}

type Sizes = Pick<Dataset, "name" | "frames" | "sections">;

/** `jobs` are the newest first. */
export function demoSteps(
  datasets: Sizes[],
  models: Pick<RegisteredModel, "name" | "aliases">[],
  jobs: Job[],
): DemoStep[] {
  const filled = (test: RegExp) =>
    datasets.some(({ name, frames, sections }) => test.test(name) && frames + sections > 0);
  const crowned = (name: string) =>
    models.some((model) => model.name === name && "champion" in model.aliases);
  const steps: [string, string[], boolean][] = [
    ["Simulate and import a thin wall", ["datasets", "wall"], filled(/^wall$/)],
    ["Train and promote the porosity model", ["models", "demo-porosity"], crowned("demo-porosity")],
    ["Simulate and import a powder-bed build", ["datasets", "build"], filled(/^build$/)],
    ["Train and promote the emission model", ["models", "demo-emission"], crowned("demo-emission")],
    ["Replay a live build", ["monitor"], filled(/^live-\d+$/)],
  ];
  const current = steps.findIndex(([, , isDone]) => !isDone);
  const latest = jobs[0];
  const hasFailed = latest?.status === "failed" || latest?.status === "killed";
  return steps.map(([title, path, isDone], at) => {
    if (at !== current) return { title, path, state: isDone ? "done" : "waiting" };
    const job = hasFailed || isActive(latest?.status) ? latest : undefined;
    return { title, path, job, state: hasFailed ? "failed" : "active" };
  });
}
