import { Lock, Printer } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";
import type { PartResult } from "../../api/types";
import { urlOf } from "../../api/urls";
import { buildsOf } from "../../logic/builds";
import { capitalised, count, moment } from "../../logic/format";
import { useDatasets } from "../../state/datasets";
import { useClosePart, usePartReport } from "../../state/parts";
import { useProcess, useView } from "../../state/view";
import { EvaluationBadge, Simulated } from "../ui/Badge";
import { Button } from "../ui/Button";
import { DialogButton, Form } from "../ui/Dialog";
import { NumberField } from "../ui/Fields";
import { Facts, Tile, Tiles } from "../ui/Figures";
import { Card, PageHeader } from "../ui/Page";
import { Loaded, Notice } from "../ui/States";
import { AlarmTable } from "./AlarmTable";
import { Exports } from "../ui/Exports";
import { PartMonitoringNotice } from "./Monitoring";
import { Findings, ModelsUsed } from "./PartEvidence";
import { VerdictMap } from "./VerdictMap";

type Report = NonNullable<ReturnType<typeof usePartReport>["data"]>;

function CloseForm({ result, close }: { result: PartResult; close: () => void }) {
  // Not filled with the number received: the point of it is to notice frames that never came.
  const [expected, setExpected] = useState(String(result.expected_frames ?? ""));
  const action = useClosePart(result);
  return (
    <Form
      submit="Close the part"
      action={action}
      onSubmit={() => action.mutate(Number(expected), { onSuccess: close })}
    >
      <NumberField
        label="Frames that the machine recorded"
        required
        min={0}
        step={1}
        value={expected}
        onChange={setExpected}
        hint={`${count(result.counts.frames)} have been judged. The number cannot be changed afterwards.`}
      />
    </Form>
  );
}

function Content({ report: { result, verdicts, alarms, at } }: { report: Report }) {
  const { process, job, part, counts, reasons, closed_at, expected_frames } = result;
  const datasets = useDatasets(process).data ?? [];
  const dataset = buildsOf(datasets, []).find((build) => build.job === job)?.dataset;
  const open = (number: number) => `${count(number)} without a disposition`;
  const filter = { process, job: job ?? undefined, part };
  const badges = (
    <>
      <EvaluationBadge of={result.evaluation} />
      <Simulated when={result.simulated} />
    </>
  );
  return (
    <>
      <PageHeader
        title={`Quality report: part ${part}`}
        parent={["monitor", "parts"]}
        badges={badges}
        about={`As of ${moment(at)} (${Intl.DateTimeFormat().resolvedOptions().timeZone}), from Meltwatch at ${location.host}`}
      >
        <Exports
          what="part's verdicts"
          url={(format) => urlOf("get", "/api/v1/exports/verdicts", { query: { ...filter, format } })}
        />
        {!closed_at && (
          <DialogButton text="Close the part" icon={Lock} needs="submit" title={`Close part ${part}`}>
            {(close) => <CloseForm result={result} close={close} />}
          </DialogButton>
        )}
        <Button icon={Printer} look="primary" onClick={() => print()}>
          Print
        </Button>
      </PageHeader>
      <Notice tone="info">
        Verdicts and alarms are advisory. They are a model's reading of sensor data, and do not replace
        inspection.
        {result.simulated && (
          <strong> This report rests on simulated data, and says nothing about a real part.</strong>
        )}
      </Notice>
      {dataset && <PartMonitoringNotice dataset={dataset} part={part} />}
      <div className="columns three">
        <Card title="Part">
          <Facts
            facts={[
              ["Part", part],
              ["Job", job],
              ["Machine", result.machine],
              ["Process", process],
              ["Closed", closed_at ? moment(closed_at) : "Not yet"],
            ]}
          />
        </Card>
        <Card title="Result" badges={<EvaluationBadge of={result.evaluation} />}>
          {reasons.length === 0 && (
            <p>The part is closed, no frame is missing, and no finding is open or rejected.</p>
          )}
          <ul className="bullets">
            {reasons.map((reason) => (
              <li key={reason}>{capitalised(reason)}</li>
            ))}
          </ul>
        </Card>
      </div>
      <Tiles>
        <Tile
          title="Frames"
          note={expected_frames == null ? "No number declared" : `Of ${count(expected_frames)} expected`}
        >
          {count(counts.frames)}
        </Tile>
        <Tile title="Good">{count(counts.good)}</Tile>
        <Tile title="Bad" tone={counts.bad > 0 && "bad"} note={open(counts.open_bad)}>
          {count(counts.bad)}
        </Tile>
        <Tile title="Undecidable" note={open(counts.open_undecidable)}>
          {count(counts.undecidable)}
        </Tile>
        <Tile title="Alarms" tone={counts.alarms > 0 && "bad"} note={open(counts.open_alarms)}>
          {count(counts.alarms)}
        </Tile>
      </Tiles>
      {verdicts.length > 0 && <VerdictMap title="Map of the verdicts" verdicts={verdicts} />}
      {verdicts.length > 0 && <Findings verdicts={verdicts} />}
      {alarms.length > 0 && (
        <Card title="Emission alarms">
          <AlarmTable alarms={alarms} />
        </Card>
      )}
      {result.models.length > 0 && <ModelsUsed models={result.models} />}
    </>
  );
}

export function PartReport() {
  const report = usePartReport({
    process: useProcess(),
    job: useView().text("job"),
    part: useParams().part!,
  });
  return (
    <Loaded query={report} height={560}>
      {(report) => <Content report={report} />}
    </Loaded>
  );
}
