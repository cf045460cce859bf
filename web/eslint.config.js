import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const forbid = (folder, group) => ({
  files: [`src/${folder}/**`],
  rules: {
    "@typescript-eslint/no-restricted-imports": ["error", { patterns: [{ group, allowTypeImports: true }] }],
  },
});

export default defineConfig(
  { ignores: ["dist", "test-results", "src/api/schema.d.ts"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/^(innerHTML|dangerouslySetInnerHTML)$/]",
          message: "Users' text must stay text.",
        },
      ],
    },
  },
  {
    files: ["src/**"],
    plugins: { "react-hooks": hooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
  // Imports point one way: views, state, api, logic.
  forbid("logic", ["react*", "**/api/*", "**/state/*", "**/views/**"]),
  forbid("api", ["react*", "**/state/*", "**/views/**"]),
  forbid("state", ["**/views/**"]),
  forbid("views", ["**/api/client"]),
);
