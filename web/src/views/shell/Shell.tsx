import { useEffect, useRef } from "react";
import { Navigate, Outlet, useLocation } from "react-router";
import { changed } from "../../logic/address";
import { useLandingProcess } from "../../state/processes";
import { useView } from "../../state/view";
import { Loaded } from "../ui/States";
import { Boundary } from "./Boundary";
import { Sidebar } from "./Sidebar";

/** Puts a process into an address that names none, so that it means the same to whoever it is sent to. */
function Landing() {
  const { search } = useLocation();
  return (
    <Loaded query={useLandingProcess()}>
      {(process) => <Navigate replace to={{ search: changed(search, { process }) }} />}
    </Loaded>
  );
}

export function Shell() {
  const { pathname } = useLocation();
  const process = useView().text("process");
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
        <Boundary key={`${pathname}?${process}`}>{process ? <Outlet /> : <Landing />}</Boundary>
      </main>
    </div>
  );
}
