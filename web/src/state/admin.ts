import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, body, byId } from "../api/client";
import type { Query, Schemas } from "../api/types";
import { cache, NO_REFETCH, SLOW_POLL_MS, usePaged } from "./cache";
import { signIn, useSession } from "./session";

export const useKeys = () =>
  usePaged(["keys"], (cursor) => body(api.GET("/api/v1/keys", { params: { query: { cursor } } })));

export function useCreateKey() {
  const isOpen = useSession().data?.open;
  // Nothing is asked while the secret is on screen, since a refusal would put the sign-in page in its place.
  useEffect(() => () => void cache.invalidateQueries(), []);
  return useMutation({
    ...NO_REFETCH,
    gcTime: 0,
    mutationFn: async (request: Schemas["NewKey"]) => {
      const key = await body(api.POST("/api/v1/keys", { body: request }));
      // The first key closes the server. Should signing in fail, the secret must still be shown.
      if (isOpen && key.secret) await signIn(key.secret).catch(() => undefined);
      return key;
    },
  });
}

export const useRevokeKey = (id: string) =>
  useMutation({ mutationFn: () => body(api.DELETE("/api/v1/keys/{id}", byId(id))) });

export const useWebhooks = () =>
  usePaged(["webhooks"], (cursor) => body(api.GET("/api/v1/webhooks", { params: { query: { cursor } } })), {
    pollMs: () => SLOW_POLL_MS,
  });

export const useCreateWebhook = () =>
  useMutation({
    gcTime: 0,
    mutationFn: (request: Schemas["NewWebhook"]) => body(api.POST("/api/v1/webhooks", { body: request })),
  });

export const useEnableWebhook = (id: string) =>
  useMutation({
    mutationFn: (enabled: boolean) =>
      body(api.PATCH("/api/v1/webhooks/{id}", { ...byId(id), body: { enabled } })),
  });

export const useDeleteWebhook = (id: string) =>
  useMutation({
    ...NO_REFETCH,
    mutationFn: () => body(api.DELETE("/api/v1/webhooks/{id}", byId(id))),
    onSuccess: () => cache.invalidateQueries({ queryKey: ["webhooks"] }),
  });

export const useDeliveries = (id: string) =>
  usePaged(
    ["deliveries", id],
    (cursor) =>
      body(api.GET("/api/v1/webhooks/{id}/deliveries", { params: { path: { id }, query: { cursor } } })),
    { pollMs: () => SLOW_POLL_MS / 2 },
  );

export const useAudit = (filter: Query<"/api/v1/audit">) =>
  usePaged(["audit", filter], (cursor) =>
    body(api.GET("/api/v1/audit", { params: { query: { ...filter, cursor } } })),
  );
