import "./styles/index.css";

import { createTheme, MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";

import { answers } from "./api/answers.ts";
import { App } from "./shell/App.tsx";

const small = { defaultProps: { size: "xs" } };
const theme = createTheme({
  primaryColor: "indigo",
  defaultRadius: "sm",
  components: {
    Input: small,
    InputWrapper: small,
    Autocomplete: small,
    Button: small,
    Checkbox: small,
    MultiSelect: small,
    NumberInput: small,
    PasswordInput: small,
    SegmentedControl: small,
    Select: small,
    Switch: small,
    TextInput: small,
  },
});

// Mantine's variables come from styles/, since the content security policy forbids <style>.
createRoot(document.getElementById("root")!).render(
  <MantineProvider
    theme={theme}
    defaultColorScheme="auto"
    withCssVariables={false}
    withGlobalClasses={false}
  >
    <QueryClientProvider client={answers}>
      <App />
    </QueryClientProvider>
  </MantineProvider>,
);
