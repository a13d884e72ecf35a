// Times are shown in the site's own zone, with its name, since the sentences that come from the site use that zone too.

/** @param {string} [timeZone] */
const formatsFor = (timeZone) => ({
  zone: timeZone,
  time: new Intl.DateTimeFormat(undefined, { timeZone, year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" }),
  day: new Intl.DateTimeFormat("en-CA", { timeZone }),
});

let formats = formatsFor();

/** @param {string | undefined} zone */
export function useZone(zone) {
  if (!zone || zone === formats.zone) return;
  try {
    formats = formatsFor(zone);
  } catch {
    formats.zone = zone; // the browser does not know it, and names its own beside each time
  }
}

/** @param {string} time */
export const when = (time) => formats.time.format(new Date(time));

/** @param {string | number} time becomes YYYY-MM-DD. */
export const dayOf = (time) => formats.day.format(new Date(time));
