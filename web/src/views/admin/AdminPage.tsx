import { useParams } from "react-router";
import { useHasPermission } from "../../state/session";
import { useAddress } from "../../state/view";
import { PageHeader, Tabs } from "../ui/Page";
import { EmptyState } from "../ui/States";
import { Audit } from "./Audit";
import { Keys } from "./Keys";
import { ProcessSettings } from "./ProcessSettings";
import { Webhooks } from "./Webhooks";

const TABS = [
  { path: "process", title: "Process", View: ProcessSettings },
  { path: "keys", title: "API keys", View: Keys },
  { path: "webhooks", title: "Webhooks", View: Webhooks },
  { path: "audit", title: "Audit log", View: Audit },
] as const;

export function AdminPage() {
  const to = useAddress();
  const { tab } = useParams();
  const isAdmin = useHasPermission("admin");
  const current = TABS.find(({ path }) => path === tab) ?? TABS[0];
  return (
    <>
      <PageHeader title="Admin" />
      <Tabs
        label="Areas of administration"
        tabs={TABS.map(({ path, title }) => ({
          title,
          to: to(["admin", path]),
          isCurrent: path === current.path,
        }))}
      />
      {isAdmin || current.path === "process" ? (
        <current.View />
      ) : (
        <EmptyState title="This needs an admin key">Sign out, and sign in with one.</EmptyState>
      )}
    </>
  );
}
