// Colours for what is drawn by script. The rest are in styles/theme.css.
import { useComputedColorScheme } from "@mantine/core";

const HUES = [222, 28, 152, 268, 46, 190, 330, 96, 245, 12];

function makePalette(dark: boolean) {
  const shade = (hue: number, saturation: number) =>
    `hsl(${hue} ${dark ? saturation * 0.55 : saturation}% ${dark ? 37 : 80}%)`;
  return {
    text: dark ? "#e9ebf0" : "#1c2030",
    dim: dark ? "#9a9fad" : "#636a7c",
    grid: dark ? "#2b2e38" : "#e9ebf0",
    accent: dark ? "#8098ff" : "#4263eb",
    bad: dark ? "#ff8787" : "#d63434",
    muted: dark ? "#30333d" : "#e3e6ec",
    match: dark ? "#9c6a08" : "#ffd04d",

    /** Functions of one top-level package share a colour. */
    ofFunction(name: string) {
      let hash = 0;
      for (const letter of name.split(".", 1)[0]!) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
      return shade(HUES[hash % HUES.length]!, 68);
    },

    /** From -1, all gone, through grey to 1, all new. Red and blue suit colour-blind eyes. */
    ofChange: (change: number) => shade(change > 0 ? 4 : 212, 100 * Math.sqrt(Math.abs(change))),

    /** From 0 to 1. Even the faintest must be seen, since the rare calls are what matters. */
    ofHeat: (heat: number) =>
      `hsl(228 ${dark ? 85 : 78}% ${dark ? 42 + heat * 43 : 79 - heat * 49}%)`,
  };
}

export type Palette = ReturnType<typeof makePalette>;

const PALETTES = { light: makePalette(false), dark: makePalette(true) };

export const FONT = "11px Inter, sans-serif";

export const usePalette = () =>
  PALETTES[useComputedColorScheme("light", { getInitialValueInEffect: false })];
