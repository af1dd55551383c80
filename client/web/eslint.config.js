import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

const asMarkup = "Captured text must stay text.";

export default defineConfig({
  files: ["src/**/*.{ts,tsx}"],
  extends: [
    js.configs.recommended,
    typescript.configs.recommendedTypeChecked,
    hooks.configs.flat.recommended,
  ],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: "error",
    "no-restricted-syntax": [
      "error",
      { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: asMarkup },
      { selector: "MemberExpression[property.name=/^((inn|out)erHTML|html)$/]", message: asMarkup },
    ],
  },
});
