/** A part's quality report, kept current by the event stream. */
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, body, everyPage } from "../api/client";
import { type Connection, follow } from "../api/events";
import { concernsPart } from "../logic/report";
import { MOST } from "./cache";
import { type PartRef, partParams } from "./parts";
import { getPartFindings } from "./review";

/** Events are gathered for so long before the report is loaded again. */
const GATHER_MS = 1000;
/** For the changes of an open part that have no event, such as a CT result. */
const REPORT_POLL_MS = 30_000;
/** An OK result is confirmed so often, and doubted if that takes as long again. */
const CONFIRM_MS = 3000;

/** The filter for a part's own rows. An empty job means "without a job", and none at all would mean "any". */
export const ownRows = ({ process, job, part }: PartRef) => ({ process, job: job ?? "", part });

async function getReport(ref: PartRef) {
  const query = { ...ownRows(ref), limit: MOST };
  const [verdicts, layers, findings] = await Promise.all([
    everyPage((cursor) =>
      body(api.GET("/api/v1/porosity/predictions", { params: { query: { ...query, cursor } } })),
    ),
    body(api.GET("/api/v1/parts/{part}/layers", { params: partParams(ref) })),
    getPartFindings(ref),
  ]);
  // The result is read last, so that it is never older than its evidence.
  const result = await body(api.GET("/api/v1/parts/{part}", { params: partParams(ref) }));
  return { result, verdicts: verdicts.reverse(), layers, findings, at: new Date().toISOString() };
}

export type Report = Awaited<ReturnType<typeof getReport>>;

/** Whether the service still gives a part as OK. No event tells of a deleted process, or of a server that hangs. */
function useIsStillOk(ref: PartRef, wasOk: boolean): boolean {
  const { data, isError } = useQuery({
    queryKey: ["part-result", ref],
    queryFn: () => {
      const signal = AbortSignal.timeout(CONFIRM_MS);
      return body(api.GET("/api/v1/parts/{part}", { params: partParams(ref), signal }));
    },
    enabled: wasOk,
    refetchInterval: CONFIRM_MS,
    retry: false,
    gcTime: 0,
  });
  return !isError && data?.evaluation === "OK";
}

export function usePartReport(ref: PartRef) {
  const query = useQuery({
    queryKey: ["part-report", ref],
    queryFn: () => getReport(ref),
    refetchInterval: REPORT_POLL_MS,
    gcTime: 0,
  });
  const { data, error, isFetching, refetch } = query;
  const [connection, setConnection] = useState<Connection>("opening");
  const [isBehind, setBehind] = useState(false);

  const { process } = ref;
  const { id, job, closed_at } = data?.result ?? {};
  useEffect(() => {
    if (id === undefined) return;
    return follow(
      process,
      (event) => {
        if (concernsPart(event, { id, job, closed_at })) setBehind(true);
      },
      (connection) => {
        setConnection(connection);
        // Whatever happened before the stream opened is in no event.
        if (connection === "open") setBehind(true);
      },
    );
  }, [process, id, job, closed_at]);

  useEffect(() => {
    if (!isBehind || isFetching) return;
    const timer = setTimeout(() => {
      void refetch();
      setBehind(false);
    }, GATHER_MS);
    return () => clearTimeout(timer);
  }, [isBehind, isFetching, refetch]);

  const isOk = data?.result.evaluation === "OK";
  const isStillOk = useIsStillOk(ref, isOk);
  const isCurrent = connection === "open" && !isBehind && !isFetching && !error;
  return { query, connection, isDoubtfulOk: isOk && !(isCurrent && isStillOk) };
}
