import { queryOptions, skipToken, useQuery } from "@tanstack/react-query";
import type { EmissionPredictions, PorosityPredictions } from "../api/artifacts";
import { api, body } from "../api/client";
import type { Run, Schemas } from "../api/types";
import { cache, IMMUTABLE, usePaged } from "./cache";
import type { DatasetRef } from "./datasets";

export const useArtifacts = ({ id, status }: Run) =>
  usePaged(["artifacts", id, status], (cursor) =>
    body(api.GET("/api/v1/runs/{id}/artifacts", { params: { path: { id }, query: { cursor } } })),
  );

const read = (id: string, path: string) =>
  body(api.GET("/api/v1/runs/{id}/artifacts/{path}", { params: { path: { id, path } }, parseAs: "text" }));

const json = <T>(id: string, path: string) =>
  queryOptions({
    ...IMMUTABLE,
    queryKey: ["artifact", id, path],
    queryFn: async () => JSON.parse(await read(id, path)) as T,
  });

export const useReport = (id: string) => useQuery(json<Schemas["Report"]>(id, "report.json"));
export const usePorosityPredictions = (id: string) =>
  useQuery(json<PorosityPredictions>(id, "predictions.json"));
export const useEmissionPredictions = (id: string) =>
  useQuery(json<EmissionPredictions>(id, "predictions.json"));

export const useArtifactText = (id: string, { path, sha256 }: Schemas["Artifact"]) =>
  useQuery({ ...IMMUTABLE, queryKey: ["artifact-text", sha256], queryFn: () => read(id, path) });

/** The held-out probabilities of the newest finished run on a dataset, by frame name. Null without one. */
export function useHeldOutScores(ref: DatasetRef, isWanted: boolean) {
  const find = async () => {
    const query = {
      process: ref.process,
      dataset: ref.name,
      kind: "porosity",
      filter: "status = 'finished'",
      limit: 1,
    } as const;
    const [run] = (await body(api.GET("/api/v1/runs", { params: { query } }))).items;
    if (!run) return null;
    const { frames } = await cache.fetchQuery(json<PorosityPredictions>(run.id, "predictions.json"));
    const own = frames.filter(({ dataset }) => dataset === ref.name);
    return { run, probabilities: new Map(own.map(({ name, probability }) => [name, probability])) };
  };
  return useQuery({ queryKey: ["held-out", ref.process, ref.name], queryFn: isWanted ? find : skipToken });
}
