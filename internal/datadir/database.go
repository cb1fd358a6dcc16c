package datadir

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver that Temporal uses
)

// EscapeSQLitePath escapes a path for SQLite's file: URIs, where #, ? and % are special.
func EscapeSQLitePath(path string) string {
	return (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

// OpenReadOnly opens a database without modifying the file, not even to checkpoint its write-ahead log.
func OpenReadOnly(path string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+EscapeSQLitePath(path)+"?mode=ro&_pragma=busy_timeout(10000)")
}

// CheckDatabase reads the whole database, and returns the first integrity error.
func CheckDatabase(ctx context.Context, path string) error {
	db, err := OpenReadOnly(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var checkResult string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&checkResult); err != nil {
		return err
	}
	if checkResult != "ok" {
		return errors.New(checkResult)
	}
	// An empty file, or another program's database, passes SQLite's own check.
	_, err = db.ExecContext(ctx, "SELECT 1 FROM executions, executions_visibility LIMIT 0")
	return err
}

// snapshotDatabase writes a consistent copy of the database to target, while the engine continues to write.
func (h Home) snapshotDatabase(ctx context.Context, target string) error {
	db, err := OpenReadOnly(h.DatabasePath())
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "VACUUM INTO ?", target); err != nil {
		return fmt.Errorf("copy the database %s: %w", h.DatabasePath(), err)
	}
	return nil
}
