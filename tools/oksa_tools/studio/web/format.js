// Numbers and times as the page writes them. Shares are 0 to 1, and times are seconds since 1970.
export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;
export const percent = (share, digits = 1) => (share === null ? "–" : `${(100 * share).toFixed(digits)} %`);
export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString();
export const dateAndTime = (seconds) => new Date(1000 * seconds).toLocaleString();
export const shortRevision = (revision) => revision.slice(0, 8);
export const money = (value) => value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const moneyChange = (value) => `${value < 0 ? "−" : "+"}${money(Math.abs(value))}`;
