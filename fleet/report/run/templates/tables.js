// Builds elements and tables. User text enters the page only as text nodes, never as HTML.
const ROWS_PER_PAGE = 12;

/** Return an element for a `selector` such as "td.number". Falsy `children` other than 0 are left out. */
function createElement(selector, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName);
  element.classList.add(...classNames);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

/**
 * Return a table of `rows`. Each of `columns` has a `title` and a row `key`, and optionally `isNumeric`,
 * a CSS `className`, and a function `renderCell(row)` that returns the cell's content.
 */
function createTable(columns, rows) {
  const getClassSuffix = ({ isNumeric, className }) => (isNumeric ? ".number" : className ? `.${className}` : "");
  const getContent = ({ renderCell, isNumeric, key }, row) => (renderCell ? renderCell(row) : isNumeric ? formatInteger(row[key]) : row[key]);
  const createRow = (row) => createElement("tr", columns.map((column) => createElement(`td${getClassSuffix(column)}`, getContent(column, row))));
  const headings = columns.map((column) => createElement(`th${getClassSuffix(column)}`, column.title));
  return createElement("table", createElement("tr", headings), rows.map(createRow));
}

/** Return a column that shows the amount of money in each row's `key`. */
const createAmountColumn = (key, title) => ({ title, key, isNumeric: true, renderCell: (row) => formatAmount(row[key]) });

/** Append to `container` a table that sorts by a clicked heading. A long one also has a filter and pages. */
function appendSortableTable(container, columns, rows) {
  const selectors = ["input", "button", "button", "span.muted", "div.scroll"];
  const [filterInput, previousButton, nextButton, rangeLabel, tableContainer] = selectors.map((selector) => createElement(selector));
  let [firstRow, sortKey, sortDirection] = [0, null, 1];

  function renderPage(startRow) {
    firstRow = startRow;
    const [query, endRow] = [filterInput.value.toLowerCase(), firstRow + ROWS_PER_PAGE];
    const matches = rows.filter((row) => !query || columns.some(({ key }) => String(row[key]).toLowerCase().includes(query)));
    if (sortKey) matches.sort((a, b) => sortDirection * ((a[sortKey] > b[sortKey]) - (a[sortKey] < b[sortKey])));
    tableContainer.replaceChildren(createTable(columns, matches.slice(firstRow, endRow)));
    tableContainer.querySelectorAll("th").forEach((heading, index) => {
      const { key, isNumeric } = columns[index];
      heading.dataset.sort = key;
      if (key === sortKey) heading.append(sortDirection > 0 ? " ↑" : " ↓");
      heading.onclick = () => {
        [sortKey, sortDirection] = [key, key === sortKey ? -sortDirection : isNumeric ? -1 : 1];
        renderPage(0);
      };
    });
    rangeLabel.textContent = `${Math.min(firstRow + 1, matches.length)}–${Math.min(endRow, matches.length)} of ${formatInteger(matches.length)}`;
    [previousButton.disabled, nextButton.disabled] = [firstRow === 0, endRow >= matches.length];
  }

  Object.assign(filterInput, { type: "search", placeholder: "Filter", oninput: () => renderPage(0) });
  Object.assign(previousButton, { textContent: "←", onclick: () => renderPage(firstRow - ROWS_PER_PAGE) });
  Object.assign(nextButton, { textContent: "→", onclick: () => renderPage(firstRow + ROWS_PER_PAGE) });
  if (rows.length > ROWS_PER_PAGE) container.append(createElement("div.controls", filterInput, previousButton, nextButton, rangeLabel));
  if (rows.length) container.append(tableContainer);
  renderPage(0);
}
