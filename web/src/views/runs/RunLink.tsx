import type { Run } from "../../api/types";
import { AppLink } from "../ui/AppLink";

export const RunLink = ({ run }: { run: Pick<Run, "id" | "name" | "process"> }) => (
  <AppLink path={["runs", run.id]} view={{ process: run.process }} className="truncate" title={run.name}>
    {run.name || run.id}
  </AppLink>
);
