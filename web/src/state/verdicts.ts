import { useMutation, useQuery } from "@tanstack/react-query";
import { api, body, raw } from "../api/client";
import type { Query, Schemas } from "../api/types";
import { IMMUTABLE, SLOW_POLL_MS, usePaged } from "./cache";

export type VerdictFilter = Query<"/api/v1/porosity/predictions">;

const byId = (id: string) => ({ params: { path: { id } } });

/** The newest first. */
export const useVerdicts = (filter: VerdictFilter) =>
  usePaged(
    ["verdicts", filter],
    (cursor, signal) =>
      body(api.GET("/api/v1/porosity/predictions", { params: { query: { ...filter, cursor } }, signal })),
    { pollMs: () => SLOW_POLL_MS },
  );

export const useVerdict = (id: string) =>
  useQuery({
    queryKey: ["verdict", id],
    queryFn: () => body(api.GET("/api/v1/porosity/predictions/{id}", byId(id))),
  });

export const useVerdictPixels = (id: string) =>
  useQuery({
    ...IMMUTABLE,
    queryKey: ["pixels", id],
    queryFn: ({ signal }) =>
      body(api.GET("/api/v1/porosity/predictions/{id}/pixels", { ...byId(id), signal })),
  });

export const useExplanation = (id: string, enabled: boolean) =>
  useQuery({
    ...IMMUTABLE,
    enabled,
    queryKey: ["explanation", id],
    queryFn: ({ signal }) =>
      body(api.GET("/api/v1/porosity/predictions/{id}/explanation", { ...byId(id), signal })),
  });

export const useJudge = () =>
  useMutation({
    mutationFn: ({ file, ...choice }: { file: File; process?: string; model: string }) => {
      // Only a kept frame can be explained.
      const query = { ...choice, name: file.name, keep: true };
      return body(api.POST("/api/v1/porosity/predictions", { params: { query }, ...raw(file) }));
    },
  });

export const useDisposeVerdict = (id: string) =>
  useMutation({
    mutationFn: (ruling: Schemas["Ruling"]) =>
      body(api.POST("/api/v1/porosity/predictions/{id}/dispositions", { ...byId(id), body: ruling })),
  });

export const useCtResult = (id: string) =>
  useMutation({
    mutationFn: (result: Schemas["CtResult"]) =>
      body(api.PUT("/api/v1/porosity/predictions/{id}/label", { ...byId(id), body: result })),
  });
