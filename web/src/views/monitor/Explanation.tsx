import { useState } from "react";
import type { Schemas, Verdict } from "../../api/types";
import { figure, titled } from "../../logic/format";
import { shareOf } from "../../logic/scale";
import { useProcessSettings } from "../../state/processes";
import { useExplanation, useVerdictPixels } from "../../state/verdicts";
import { FrameView, InfluenceView } from "../charts/FrameView";
import { Badge } from "../ui/Badge";
import { Check } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Table } from "../ui/Table";

type Measure = Schemas["Measure"];

/** The pool's own size and heat, which the service lists first, are shown even when normal. */
const ALWAYS_SHOWN = 5;

function Gauge({ value, normal_low, normal_high, is_normal }: Measure) {
  // The normal range is the middle third, and a value beyond the gauge stands at its end.
  const place = Math.min(1, Math.max(0, (1 + shareOf(value, [normal_low, normal_high])) / 3));
  return (
    <span className={`gauge ${is_normal ? "info" : "bad"}`}>
      <span className="normal" style={{ left: "33.3%", width: "33.3%" }} />
      <span className="value" style={{ left: `${100 * place}%` }} />
    </span>
  );
}

function Measures({ measures }: { measures: Measure[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const unusual = measures.filter(({ is_normal }) => !is_normal).length;
  return (
    <Card
      title="Measures"
      badges={
        <span className="muted">
          {unusual} of {measures.length} lie outside the range of 98% of the good training frames
        </span>
      }
      actions={
        <Check checked={showsAll} onChange={setShowsAll}>
          Show all
        </Check>
      }
    >
      <Table
        label="Measures"
        rows={measures.filter(({ is_normal }, at) => showsAll || !is_normal || at < ALWAYS_SHOWN)}
        columns={[
          { title: "Measure", cell: ({ name }) => titled(name) },
          { title: "Value", kind: "number", cell: ({ value }) => figure(value) },
          {
            title: "Normal range",
            kind: "number",
            cell: ({ normal_low, normal_high }) => `${figure(normal_low)} to ${figure(normal_high)}`,
          },
          { title: "Against the range", cell: (measure) => <Gauge {...measure} /> },
          {
            title: "Finding",
            kind: "actions",
            cell: ({ is_normal, value, normal_low }) =>
              !is_normal && <Badge tone="bad">{value < normal_low ? "Low" : "High"}</Badge>,
          },
        ]}
      />
    </Card>
  );
}

export function Explanation({ verdict: { id, process, probability } }: { verdict: Verdict }) {
  const isReadable = probability != null;
  const [pixels, explanation] = [useVerdictPixels(id), useExplanation(id, isReadable)];
  const frame = { isotherm: useProcessSettings(process)?.melting_isotherm_c, height: 340 };
  return (
    <>
      <Card title="Frame and explanation">
        <Loaded query={pixels} height={400}>
          {(pixels) => (
            <div className="columns three top">
              <FrameView pixels={pixels} {...frame} />
              {isReadable ? (
                <Loaded query={explanation} height={400}>
                  {(explanation) => <InfluenceView pixels={pixels} explanation={explanation} {...frame} />}
                </Loaded>
              ) : (
                <Empty title="No explanation">The model could not read this frame.</Empty>
              )}
            </div>
          )}
        </Loaded>
      </Card>
      {!!explanation.data?.measures.length && <Measures measures={explanation.data.measures} />}
    </>
  );
}
