import type { ReactNode } from "react";
import { useLocation } from "react-router";
import { useAddress } from "../../state/view";
import { PageHeader, Tabs } from "../ui/Page";

const TABS = [
  { title: "Live", path: ["monitor"] },
  { title: "Review", path: ["monitor", "review"] },
  { title: "Parts", path: ["monitor", "parts"] },
];

export function MonitorHeader({ badges, children }: { badges?: ReactNode; children?: ReactNode }) {
  const to = useAddress();
  const { pathname } = useLocation();
  return (
    <>
      <PageHeader title="Monitor" badges={badges}>
        {children}
      </PageHeader>
      <Tabs
        label="Views of the monitor"
        tabs={TABS.map(({ title, path }) => ({
          title,
          to: to(path),
          isCurrent: pathname === `/${path.join("/")}`,
        }))}
      />
    </>
  );
}
