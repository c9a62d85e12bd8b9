// Numbers, dates and paths as people read them.

const UNITS = ["kilobyte", "megabyte", "gigabyte", "terabyte"];

export const number = (count) => count.toLocaleString("en-US");

export function plural(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export const dimensions = ({ width, height }) => `${width} × ${height}`;

export const separator = (path) => (path.startsWith("/") ? "/" : "\\");

export const lastPart = (path) => path.split(separator(path)).at(-1) || path;

export const fileName = ({ path }) => lastPart(path);

export const folderOf = (path) => path.slice(0, path.lastIndexOf(separator(path)) || 1);

export const isInside = (path, folder) => path.startsWith(folder + separator(folder));

export function bytes(count) {
  if (count < 1000) return plural(count, "byte");
  const power = Math.floor(Math.log10(count.toPrecision(3)) / 3);
  const format = { style: "unit", unit: UNITS[power - 1], maximumSignificantDigits: 3 };
  return (count / 1000 ** power).toLocaleString("en-US", format);
}

export function duration(seconds) {
  if (seconds < 60) return "under a minute";
  const [size, unit] = seconds < 5400 ? [60, "minute"] : [3600, "hour"];
  return `about ${plural(Math.round(seconds / size), unit)}`;
}

export function progress([name, done, total]) {
  if (total) return `${name}: ${number(done)} of ${number(total)}`;
  return done ? `${name}: ${number(done)}` : name;
}
