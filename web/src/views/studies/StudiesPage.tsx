import { Plus } from "lucide-react";
import { ABSENT, count } from "../../logic/format";
import { useStudies } from "../../state/studies";
import { useAddress, useProcess } from "../../state/view";
import { Simulated, StatusBadge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Time } from "../ui/Figures";
import { Card, PageHeader } from "../ui/Page";
import { Empty, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { DESIGNS } from "./designs";

export function StudiesPage() {
  const newStudy = (
    <LinkButton to={useAddress()(["studies", "new"])} icon={Plus} needs="train" look="primary">
      New study
    </LinkButton>
  );
  const empty = (
    <Empty title="No studies yet" action={newStudy}>
      Sweep over settings, cross-validate a model, or make the papers' tables from your own data.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Studies" about="A study makes a set of runs, and tables of their results.">
        {newStudy}
      </PageHeader>
      <Card>
        <PagedList query={useStudies(useProcess())} empty={empty}>
          {(studies) => (
            <Table
              label="Studies"
              rows={studies}
              columns={[
                {
                  title: "Study",
                  cell: ({ id, request, simulated }) => (
                    <div className="row">
                      <To path={["studies", id]}>{DESIGNS[request.name].title}</To>
                      <Simulated when={simulated} />
                    </div>
                  ),
                },
                {
                  title: "Datasets",
                  kind: "prose",
                  cell: ({ request }) => request.datasets?.join(", ") || ABSENT,
                },
                { title: "Status", cell: ({ status }) => <StatusBadge of={status} /> },
                {
                  title: "Runs ended",
                  kind: "number",
                  cell: ({ runs, ended_runs }) => `${count(ended_runs)} of ${count(runs)}`,
                },
                { title: "Started", kind: "number", cell: ({ created_at }) => <Time at={created_at} /> },
              ]}
            />
          )}
        </PagedList>
      </Card>
    </>
  );
}
