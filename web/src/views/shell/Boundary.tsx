import { Component, type ReactNode } from "react";
import { Problem } from "../ui/States";

/** Keeps a page that fails to render from taking the navigation with it. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(cause: unknown) {
    return { error: new Error(`This page could not be shown. ${String(cause)}`) };
  }

  override render() {
    const { error } = this.state;
    return error ? <Problem error={error} retry={() => location.reload()} /> : this.props.children;
  }
}
