import type { Percentile } from "#proto/profile_query";
import type { Process } from "#proto/process";

type Amount = number | bigint;

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export const countText = (count: Amount) => whole.format(count);
export const compactText = (amount: number) => compact.format(amount);

export const counted = (count: Amount, one: string, many = `${one}s`) =>
  `${countText(count)} ${Number(count) === 1 ? one : many}`;

const UNITS = [
  [3600e9, "h"],
  [60e9, "min"],
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
] as const;

export function durationText(amount: Amount, digits = 3) {
  const ns = Number(amount);
  const [size, unit] = UNITS.find(([size]) => ns >= size * 0.9995) ?? [1, "ns"];
  return `${Number((ns / size).toPrecision(digits))} ${unit}`;
}

export const percentileText = (point?: Percentile) =>
  point ? (point.lowerBound ? "> " : "") + durationText(point.ns) : "–";

export function shareText(share: number) {
  // Rounding must not make a part look like nothing or like the whole.
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}

export const shareOf = (part: Amount, all: Amount) => (all ? Number(part) / Number(all) : 0);

export function changeText(before: Amount, after: Amount) {
  if (!before) return after ? "new" : "0%";
  const change = shareOf(after, before) - 1;
  return change === 0 ? "0%" : (change > 0 ? "+" : "−") + shareText(Math.abs(change));
}

export const toMs = (unixNs: bigint) => Number(unixNs / 1_000_000n);

/** In local time, with the date unless it is today's. */
export function momentText(ms: number) {
  const [day, time] = new Date(ms).toLocaleString("sv-SE").split(" ");
  return day === new Date().toLocaleDateString("sv-SE") ? `${time}` : `${day} ${time}`;
}

export const timeText = (unixNs: bigint) => momentText(toMs(unixNs));
export const idText = (id: bigint) => id.toString(16);
export const processText = (process?: Process) => `${process?.host}:${process?.pid}`;

export const labelPairs = (labels: Record<string, string> = {}) =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort();

/** "not loaded", for NOT_LOADED. */
export const enumWord = (name?: string) => name?.toLowerCase().replaceAll("_", " ") ?? "unknown";

/** A command that is safe to paste into a shell, whatever a service or function is called. */
export const commandText = (...words: string[]) =>
  words
    .map((word) => (/^[\w.:=/-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(" ");
