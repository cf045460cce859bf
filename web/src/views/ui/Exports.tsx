import { Download } from "./Download";

/** The list on view, whole, as a file. */
export const Exports = ({ what, url }: { what: string; url: (format: "csv" | "parquet") => string }) => (
  <div className="row screen-only">
    <Download href={url("csv")} label={`Export the ${what} as CSV`}>
      CSV
    </Download>
    <Download href={url("parquet")} label={`Export the ${what} as Parquet`}>
      Parquet
    </Download>
  </div>
);
