import { Component, type ReactNode } from "react";
import { ErrorNotice } from "../ui/States";

/** Shows the error of a page that fails to render, so that the navigation keeps working. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(cause: unknown) {
    return { error: new Error(`This page could not be shown. ${String(cause)}`) };
  }

  override render() {
    const { error } = this.state;
    return error ? <ErrorNotice error={error} retry={() => location.reload()} /> : this.props.children;
  }
}
