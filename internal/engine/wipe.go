package engine

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"modernc.org/sqlite"

	"github.com/conclave/conclave/internal/datadir"
)

// secure_delete zeroes a deleted row, but not the stale copies that SQLite left in the unallocated
// region of other pages when it moved the row between them. VACUUM would remove those too, but would
// block every run while it rewrote the file.

// registerWipeFunction must be called before the server opens its connection.
var registerWipeFunction = sync.OnceValue(func() error {
	return sqlite.RegisterScalarFunction("wiped", 1,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			page, _ := args[0].([]byte)
			page = bytes.Clone(page)
			clear(getUnusedSpace(page))
			return page, nil
		})
})

// getUnusedSpace returns the bytes between a b-tree page's cell pointers and its cells
// (sqlite.org/fileformat.html, section 1.6). Other pages have none: they start with a page number,
// whose first byte is below 2 in any database under 128 GiB.
func getUnusedSpace(page []byte) []byte {
	var header int
	switch page[0] {
	case 2, 5: // interior
		header = 12
	case 10, 13: // leaf
		header = 8
	default:
		return nil
	}
	from := header + 2*int(binary.BigEndian.Uint16(page[3:]))
	to := int(binary.BigEndian.Uint16(page[5:]))
	if from > to || to > len(page) {
		return nil
	}
	return page[from:to]
}

// wipeUnusedSpace scans on a separate connection, so that runs are not blocked, and rewrites pages in
// short transactions that read them again.
func (d *database) wipeUnusedSpace(ctx context.Context) error {
	pages, err := d.findPagesWithStaleData(ctx)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(pages, 256) {
		const statement = "UPDATE sqlite_dbpage SET data = wiped(data) WHERE pgno IN (?%s)"
		if err := d.exec(fmt.Sprintf(statement, strings.Repeat(", ?", len(batch)-1)), batch...); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) findPagesWithStaleData(ctx context.Context) (pages []any, err error) {
	db, err := datadir.OpenReadOnly(d.path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	const firstAmbiguousPage = 2 << 24
	rows, err := db.QueryContext(ctx, `SELECT pgno, data FROM sqlite_dbpage
		WHERE (SELECT page_count FROM pragma_page_count) < ?
		AND substr(data, 1, 1) IN (x'02', x'05', x'0a', x'0d')`, firstAmbiguousPage)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var number int
		var page sql.RawBytes
		if err := rows.Scan(&number, &page); err != nil {
			return nil, err
		}
		if unused := getUnusedSpace(page); bytes.Count(unused, []byte{0}) < len(unused) {
			pages = append(pages, number)
		}
	}
	return pages, rows.Err()
}
