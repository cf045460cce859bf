import { useEffect, useRef } from "react";
import { Navigate, Outlet, useLocation } from "react-router";
import { withQueryChanges } from "../../logic/address";
import { useLandingProcess } from "../../state/processes";
import { useViewState } from "../../state/view";
import { Loaded } from "../ui/States";
import { ErrorBoundary } from "./ErrorBoundary";
import { Sidebar } from "./Sidebar";

/** Adds a process to an address that names none, so that a shared link shows everyone the same. */
function Landing() {
  const { search } = useLocation();
  return (
    <Loaded query={useLandingProcess()}>
      {(process) => <Navigate replace to={{ search: withQueryChanges(search, { process }) }} />}
    </Loaded>
  );
}

export function Shell() {
  const { pathname } = useLocation();
  const process = useViewState().text("process");
  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  useEffect(() => {
    if (shown.current === pathname) return;
    shown.current = pathname;
    // As after loading a page, the keyboard and screen readers start from its top.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [pathname]);
  return (
    <div className="shell">
      <header className="side">
        <button type="button" className="button skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <Sidebar />
      </header>
      <main ref={main} tabIndex={-1}>
        <ErrorBoundary key={`${pathname}?${process}`}>{process ? <Outlet /> : <Landing />}</ErrorBoundary>
      </main>
    </div>
  );
}
