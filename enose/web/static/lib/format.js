// Numbers and times as people read them.

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const signed = (text) =>
  /^-?[0.]+%?$/.test(text) ? text.replace("-", "") : text.replace("-", "−").replace(/^(?=\d)/, "+");
export const brief = (value, digits = 5) => String(Number(value.toPrecision(digits)));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const SYMBOLS = { ohm: "Ω", kohm: "kΩ", megohm: "MΩ", volts: "V", millivolts: "mV", C: "°C", F: "°F", degC: "°C" };
export const unitSymbol = (unit) => SYMBOLS[unit] ?? unit ?? "";

export function ohms(value) {
  const [scale, symbol] = value >= 1e6 ? [1e6, "MΩ"] : value >= 1e3 ? [1e3, "kΩ"] : [1, "Ω"];
  return `${brief(value / scale, 3)} ${symbol}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** The server sends ages and not dates: a Pi with no network has no idea what time it is, but the browser does. */
export function timeOf(ageS) {
  const then = new Date(Date.now() - 1000 * ageS);
  const today = then.toDateString() === new Date().toDateString();
  return then.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "short" });
}
