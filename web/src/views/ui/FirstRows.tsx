/** Keeps a table of thousands of rows quick: the screen begins with the first ones, and paper gets all. */
import { useEffect, useState } from "react";
import { flushSync } from "react-dom";
import { formatCount, plural } from "../../logic/format";
import { Button } from "./Button";

const FIRST_ROWS = 200;

interface FirstRows<T> {
  shown: T[];
  total: number;
  showAll: () => void;
}

/** A row for which `standsOut` holds is shown wherever it lies. */
export function useFirstRows<T>(rows: T[], standsOut?: (row: T) => boolean): FirstRows<T> {
  const [showsAll, setShowsAll] = useState(false);
  useEffect(() => {
    // The browser lays out the pages as soon as the listener returns.
    const onBeforePrint = () => flushSync(() => setShowsAll(true));
    addEventListener("beforeprint", onBeforePrint);
    return () => removeEventListener("beforeprint", onBeforePrint);
  }, []);
  const shown = showsAll ? rows : rows.filter((row, index) => index < FIRST_ROWS || standsOut?.(row));
  return { shown, total: rows.length, showAll: () => setShowsAll(true) };
}

export const ShowAllRows = <T,>({ shown, total, showAll }: FirstRows<T>) =>
  shown.length < total && (
    <div className="row more">
      <span className="note">
        {formatCount(shown.length)} of {plural(total, "row")}
      </span>
      <Button onClick={showAll}>Show all</Button>
    </div>
  );
