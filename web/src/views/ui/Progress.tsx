import type { ReactNode } from "react";
import type { Failure, Job } from "../../api/types";
import { capitalised, formatPercent } from "../../logic/format";
import { isActive } from "../../logic/runs";
import { useCancelJob, useJob } from "../../state/jobs";
import { Button } from "./Button";
import { ErrorNotice, Loaded, Notice } from "./States";

/** A progress bar. Without a `share`, it is indeterminate. */
export const Progress = ({ label, share }: { label: string; share?: number }) => (
  <div className="progress grow">
    <div className="row note">
      {label}
      {share !== undefined && <span className="end">{formatPercent(share, 0)}</span>}
    </div>
    <progress aria-label={label} value={share} />
  </div>
);

export function WorkProgress({ work: { status, progress } }: { work: Pick<Job, "status" | "progress"> }) {
  if (status === "scheduled") return <Progress label="Waiting for a worker" />;
  const share = progress && progress.total > 1 ? progress.done / progress.total : undefined;
  return <Progress label={capitalised(progress?.stage ?? "running")} share={share} />;
}

interface OutcomeProps {
  id: string;
  /** Puts an error into the words of the form that started the job. */
  reword?: (failure: Failure) => Failure;
  children: (job: Job) => ReactNode;
}

/** Shows a job until it ends, and then its result or its error. */
export function JobOutcome({ id, reword = (failure) => failure, children }: OutcomeProps) {
  const cancel = useCancelJob(id);
  return (
    <Loaded query={useJob(id)} height={40}>
      {(job) => {
        if (job.status === "finished") return children(job);
        if (job.status === "killed") return <Notice tone="warn">The job was cancelled.</Notice>;
        if (!isActive(job.status)) return <ErrorNotice error={job.error && reword(job.error)} />;
        return (
          <>
            <div className="row">
              <WorkProgress work={job} />
              <Button permission="train" disabled={cancel.isPending} onClick={() => cancel.mutate()}>
                Cancel
              </Button>
            </div>
            <ErrorNotice error={cancel.error} />
          </>
        );
      }}
    </Loaded>
  );
}
