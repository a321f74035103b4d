// Formats numbers, simulated times and text. A minute or a day index counts from the start of the run.
const DAY_MINUTES = 1440;
const createNumberFormat = (decimals) => new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" });
const [INTEGER_FORMAT, AMOUNT_FORMAT, DISTANCE_FORMAT] = [0, runInfo.moneyDecimals, runInfo.distanceDecimals].map(createNumberFormat);
const DATE_FORMAT = new Intl.DateTimeFormat("en", { weekday: "short", month: "short", day: "numeric", timeZone: "UTC" });

const formatInteger = (value) => (value == null ? "" : INTEGER_FORMAT.format(value));
const formatAmount = (value) => (value == null ? "" : AMOUNT_FORMAT.format(value));
const formatMoney = (value) => formatAmount(value).replace(/^-?/, (sign) => sign + runInfo.currencySymbol);
const formatDistance = (value) => `${DISTANCE_FORMAT.format(value)} ${runInfo.distanceUnit}`;
const formatPoint = ({ lat, lng }) => `${lat.toFixed(2)}, ${lng.toFixed(2)}`;
const formatFine = (amount) => (amount ? `Fined ${formatMoney(amount)}` : "Violated with no fine");
const sumFines = (fines) => fines.reduce((sum, fine) => sum + fine.fine_amount, 0);
const formatCount = (count, noun, plural = `${noun}s`) => `${formatInteger(count)} ${count === 1 ? noun : plural}`;

const getDayIndex = (minute) => Math.floor(minute / DAY_MINUTES);
const toDate = (minute) => new Date(Date.parse(runInfo.start) + minute * 60000);
const formatDay = (dayIndex) => DATE_FORMAT.format(toDate(dayIndex * DAY_MINUTES)).replace(",", "");
const formatTime = (minute) => `${formatDay(getDayIndex(minute))} ${toDate(minute).toISOString().slice(11, 16)}`;

/** Return a duration such as "2 h 5 min", with non-breaking spaces. */
function formatDuration(minutes) {
  const parts = [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 && `${minutes % 60} min`];
  return parts.filter(Boolean).join(" ").replaceAll(" ", "\u00a0");
}

/** Truncate `text` to `maxLength` code points, of which the last is then an ellipsis. */
const truncateText = (text, maxLength) => ([...text].length > maxLength ? `${[...text].slice(0, maxLength - 1).join("")}…` : text);

/** Escape user text for a Plotly label, in which tags and `%{...}` would be interpreted. */
const escapePlotText = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
