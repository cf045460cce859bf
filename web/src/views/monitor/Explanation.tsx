import { useState } from "react";
import type { Schemas, Verdict } from "../../api/types";
import { agreeing, formatMeasureName, formatNumber } from "../../logic/format";
import { hasLabelFreeModel, isValidFrame } from "../../logic/verdicts";
import { useProcessSettings } from "../../state/processes";
import { useExplanation, useVerdictPixels } from "../../state/verdicts";
import { FrameView, InfluenceView } from "../charts/FrameView";
import { Badge } from "../ui/Badge";
import { Checkbox } from "../ui/Fields";
import { Gauge } from "../ui/Gauge";
import { Card } from "../ui/Page";
import { EmptyState, Loaded } from "../ui/States";
import { Table } from "../ui/Table";

type Measure = Schemas["Measure"];

/** The pool's own size and heat, which the service lists first, are shown even when normal. */
const ALWAYS_SHOWN_MEASURES = 5;

const MeasureGauge = ({ value, normal_low, normal_high, is_normal }: Measure) => (
  <Gauge value={value} normal={[normal_low, normal_high]} isNormal={is_normal} />
);

function Measures({ measures, isLabelFree }: { measures: Measure[]; isLabelFree: boolean }) {
  const [showsAll, setShowsAll] = useState(false);
  const unusual = measures.filter(({ is_normal }) => !is_normal).length;
  return (
    <Card
      title="Measures"
      badges={
        <span className="muted">
          {unusual} of {measures.length} {agreeing(unusual, "lies", "lie")} outside the range of 98% of the{" "}
          {!isLabelFree && "good "}training frames
        </span>
      }
      actions={
        <Checkbox checked={showsAll} onChange={setShowsAll}>
          Show all
        </Checkbox>
      }
    >
      <Table
        label="Measures"
        rows={measures.filter(
          ({ is_normal }, index) => showsAll || !is_normal || index < ALWAYS_SHOWN_MEASURES,
        )}
        columns={[
          { title: "Measure", cell: ({ name }) => formatMeasureName(name) },
          { title: "Value", kind: "number", cell: ({ value }) => formatNumber(value) },
          {
            title: "Normal range",
            kind: "number",
            cell: ({ normal_low, normal_high }) =>
              `${formatNumber(normal_low)} to ${formatNumber(normal_high)}`,
          },
          { title: "Against the range", cell: (measure) => <MeasureGauge {...measure} /> },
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

export function Explanation({ verdict }: { verdict: Verdict }) {
  const { id, process, probability } = verdict;
  const isLabelFree = hasLabelFreeModel(verdict);
  const isReadable = probability != null || (isLabelFree && isValidFrame(verdict));
  const pixels = useVerdictPixels(id);
  const explanation = useExplanation(id, isReadable);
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
                  {(explanation) => (
                    <InfluenceView
                      pixels={pixels}
                      explanation={explanation}
                      isLabelFree={isLabelFree}
                      {...frame}
                    />
                  )}
                </Loaded>
              ) : (
                <EmptyState title="No explanation">The frame is not valid.</EmptyState>
              )}
            </div>
          )}
        </Loaded>
      </Card>
      {!!explanation.data?.measures.length && (
        <Measures isLabelFree={isLabelFree} measures={explanation.data.measures} />
      )}
    </>
  );
}
