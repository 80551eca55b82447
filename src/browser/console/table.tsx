import { type ReactNode, useState } from 'react';

export const PAGE_ROWS = 50;

interface TableProps<Row> {
  /** Undefined while they load. */
  rows: Row[] | undefined;
  error: Error | undefined;
  /** What to say when there are none. */
  empty: string;
  /** Each column's heading and cell. The first names its row. */
  columns: Record<string, (row: Row) => ReactNode>;
  actions?: (row: Row) => ReactNode;
}

export function Table<Row extends { id: string } | { name: string }>(props: TableProps<Row>) {
  const { rows, error, empty, actions } = props;
  const [shown, setShown] = useState(PAGE_ROWS);
  if (error) return <p role="alert">{error.message}</p>;
  if (!rows) return <p aria-busy="true">Loading</p>;
  if (rows.length === 0) return <p className="empty">{empty}</p>;

  const columns = Object.entries(props.columns);
  return (
    <>
      <table>
        <thead>
          <tr>
            {columns.map(([heading]) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
            {actions && <th aria-label="Actions" />}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr key={'id' in row ? row.id : row.name}>
              {columns.map(([heading, cell], index) =>
                index === 0 ? (
                  <th key={heading} scope="row">
                    {cell(row)}
                  </th>
                ) : (
                  <td key={heading} data-label={heading}>
                    {cell(row)}
                  </td>
                ),
              )}
              {actions && (
                <td>
                  <div className="actions">{actions(row)}</div>
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <div className="actions">
          <button type="button" className="outline secondary" onClick={() => setShown(shown + PAGE_ROWS)}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}

/** For a list that the server pages and filters: `cursor` is the page to load for `search`. */
export function usePaging() {
  const [{ search, cursors }, setState] = useState({ search: '', cursors: [] as string[] });
  return {
    search,
    cursor: cursors.at(-1) ?? '',
    searchField: (label: string) => (
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={search}
        onChange={({ target }) => setState({ search: target.value, cursors: [] })}
      />
    ),
    buttons: (next: string | null | undefined) =>
      (next || cursors.length > 0) && (
        <div className="actions">
          <button
            type="button"
            className="outline secondary"
            disabled={cursors.length === 0}
            onClick={() => setState({ search, cursors: cursors.slice(0, -1) })}
          >
            Previous
          </button>
          <button
            type="button"
            className="outline secondary"
            disabled={!next}
            onClick={() => next && next !== cursors.at(-1) && setState({ search, cursors: [...cursors, next] })}
          >
            Next
          </button>
        </div>
      ),
  };
}
