/** Which process a newcomer sees first, and how far the demo has come. */
import type { Dataset, Job, RegisteredModel } from "../api/types";
import { isActive } from "./runs";

export const DEMO = "demo";

/** Prefers a process with real data, then the demo, and then the default process. */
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

/**
 * The steps of setting up the demo, each judged by whether its result exists. `jobs` are the newest first.
 */
export function demoSteps(
  datasets: Sizes[],
  models: Pick<RegisteredModel, "name" | "aliases">[],
  jobs: Job[],
): DemoStep[] {
  const hasData = (pattern: RegExp) =>
    datasets.some(({ name, frames, sections }) => pattern.test(name) && frames + sections > 0);
  const hasChampion = (name: string) =>
    models.some((model) => model.name === name && "champion" in model.aliases);
  const steps = [
    { title: "Simulate and import a thin wall", path: ["datasets", "wall"], isDone: hasData(/^wall$/) },
    {
      title: "Train and promote the porosity model",
      path: ["models", "demo-porosity"],
      isDone: hasChampion("demo-porosity"),
    },
    {
      title: "Simulate and import a powder-bed build",
      path: ["datasets", "build"],
      isDone: hasData(/^build$/),
    },
    {
      title: "Train and promote the emission model",
      path: ["models", "demo-emission"],
      isDone: hasChampion("demo-emission"),
    },
    { title: "Replay a live build", path: ["monitor"], isDone: hasData(/^live-\d+$/) },
  ];

  const current = steps.findIndex(({ isDone }) => !isDone);
  const latest = jobs[0];
  const hasFailed = latest?.status === "failed" || latest?.status === "killed";
  return steps.map(({ title, path, isDone }, index) => {
    if (index !== current) return { title, path, state: isDone ? "done" : "waiting" };
    const job = hasFailed || isActive(latest?.status) ? latest : undefined;
    return { title, path, job, state: hasFailed ? "failed" : "active" };
  });
}
