import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

const asMarkup = "Captured text must stay text.";

export default typescript.config({
  files: ["src/**/*.{ts,tsx}"],
  extends: [
    js.configs.recommended,
    typescript.configs.recommendedTypeChecked,
    hooks.configs["recommended-latest"],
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
