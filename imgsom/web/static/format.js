// Numbers and paths as people read them.

const UNITS = ["byte", "kilobyte", "megabyte", "gigabyte", "terabyte"];

export const number = (count) => count.toLocaleString("en-US");

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const dimensions = ({ width, height }) => `${width} × ${height}`;

export const fileName = ({ path }) => path.split(path.startsWith("/") ? "/" : "\\").at(-1);

export function bytes(count) {
  const power = Math.floor(Math.log10(Math.max(count, 1)) / 3);
  const format = { style: "unit", unit: UNITS[power], maximumSignificantDigits: 3 };
  return (count / 1000 ** power).toLocaleString("en-US", format);
}
