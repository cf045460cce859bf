import { formatCount } from "../../logic/format";
import type { ConfusionMatrix } from "../../logic/threshold";

export function ConfusionTable({ counts: { good, bad } }: { counts: ConfusionMatrix }) {
  const cell = (value: number, tone: string, title: string) => (
    <td className={value ? tone : "plain"}>
      <strong>{formatCount(value)}</strong>
      <span className="note">{title}</span>
    </td>
  );
  const hasUndecidable = good.undecidable + bad.undecidable > 0;
  return (
    <table className="confusion" aria-label="Confusion matrix">
      <thead>
        <tr>
          <td style={{ width: 60 }} />
          <th scope="col">Judged bad</th>
          <th scope="col">Judged good</th>
          {hasUndecidable && <th scope="col">Undecidable</th>}
        </tr>
      </thead>
      <tbody>
        <tr>
          <th scope="row">Labelled bad</th>
          {cell(bad.bad, "info", "pores found")}
          {cell(bad.good, "bad", "missed pores")}
          {hasUndecidable && cell(bad.undecidable, "bad", "also missed")}
        </tr>
        <tr>
          <th scope="row">Labelled good</th>
          {cell(good.bad, "bad", "false alarms")}
          {cell(good.good, "info", "rightly passed")}
          {hasUndecidable && cell(good.undecidable, "warn", "not judged")}
        </tr>
      </tbody>
    </table>
  );
}
