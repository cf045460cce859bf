import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { HashRouter } from "react-router";
import { queryClient } from "./state/cache";
import { followTheme } from "./state/theme";
import { App } from "./views/shell/App";

followTheme();
// A canvas keeps the font that it was drawn with, so this one is fetched before any text asks for it.
void document.fonts.load("13px Inter");

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      {/* Controls take their values from the URL, so a change of it must render at once. */}
      <HashRouter useTransitions={false}>
        <App />
      </HashRouter>
    </QueryClientProvider>
  </StrictMode>,
);
