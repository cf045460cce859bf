import type { ReactNode } from "react";
import { useLocation } from "react-router";
import { useAddress } from "../../state/view";
import { PageHeader, Tabs } from "../ui/Page";

const TABS = [
  ["Live", ["monitor"]],
  ["Review", ["monitor", "review"]],
  ["Parts", ["monitor", "parts"]],
] as const;

export function MonitorHeader({ badges, children }: { badges?: ReactNode; children?: ReactNode }) {
  const [to, { pathname }] = [useAddress(), useLocation()];
  return (
    <>
      <PageHeader title="Monitor" badges={badges}>
        {children}
      </PageHeader>
      <Tabs
        label="Views of the monitor"
        tabs={TABS.map(([title, path]) => ({
          title,
          to: to(path),
          isCurrent: pathname === `/${path.join("/")}`,
        }))}
      />
    </>
  );
}
