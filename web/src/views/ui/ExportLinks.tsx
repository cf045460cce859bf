import { Download } from "./Download";

/** Links that download the whole of the list on screen, as CSV and as Parquet. */
export const ExportLinks = ({ what, url }: { what: string; url: (format: "csv" | "parquet") => string }) => (
  <div className="row screen-only">
    <Download href={url("csv")} label={`Export the ${what} as CSV`}>
      CSV
    </Download>
    <Download href={url("parquet")} label={`Export the ${what} as Parquet`}>
      Parquet
    </Download>
  </div>
);
