package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/conclave/conclave/internal/datadir"
)

const (
	// retention keeps results until the user deletes them; Temporal's default is a day.
	retention = 100 * 365 * 24 * time.Hour
	// minFreeDiskBytes is the approximate maximum size of the write-ahead log.
	minFreeDiskBytes = 4 << 20
)

type database struct {
	home datadir.Home
	path string
	// config is shared by every user of the database: Temporal keeps one
	// connection for each distinct configuration, and SQLite has one writer.
	config *config.SQL
}

func newDatabase(h datadir.Home) *database {
	return &database{home: h, path: h.DatabasePath(), config: &config.SQL{
		PluginName:   sqlite.PluginName,
		DatabaseName: datadir.EscapeSQLitePath(h.DatabasePath()),
		ConnectAttributes: map[string]string{
			"mode":          "rw",
			"journal_mode":  "wal",
			"synchronous":   "full",
			"secure_delete": "on",
			"busy_timeout":  "1000",
			"cache_size":    "-16384", // KiB
			"temp_store":    "memory",
		},
	}}
}

// prepare creates or checks the database, and creates the namespace.
func (d *database) prepare(ctx context.Context) error {
	if err := errors.Join(registerWipeFunction(), d.home.CheckFreeSpace(minFreeDiskBytes)); err != nil {
		return err
	}
	info, err := os.Stat(d.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = d.create(ctx)
	case err == nil && info.Size() == 0:
		// SQLite would treat an empty file as a new database, and discard its write-ahead log.
		err = d.newCorruptionError(errors.New("the file is empty"))
	case err == nil:
		err = d.verifyIfMarkedCorrupt(ctx)
	}
	if err != nil {
		return err
	}
	namespace, err := schema.NewNamespaceConfig(clusterName, datadir.Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return schema.CreateNamespaces(d.config, namespace)
}

// exec runs a statement on the server's own connection, so the two never contend.
func (d *database) exec(statement string, args ...any) error {
	db, err := persistence.NewSQLAdminDB(sqlplugin.DbKindUnknown, d.config, resolver.NewNoopResolver(),
		log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Exec(statement, args...)
}

// truncateWriteAheadLog checkpoints and truncates the log. It returns false if a reader, such as a
// backup, blocked the checkpoint.
func (d *database) truncateWriteAheadLog() (bool, error) {
	before := d.getWriteAheadLogSize()
	if err := d.exec("PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		return false, err
	}
	// New writes may already have been appended, but only a truncation shrinks the file.
	after := d.getWriteAheadLogSize()
	return after == 0 || after < before, nil
}

func (d *database) getWriteAheadLogSize() int64 {
	info, err := os.Stat(d.path + "-wal")
	if err != nil {
		return 0
	}
	return info.Size()
}

// create builds the database at a temporary path and renames it, so that a crash cannot leave a partial one.
func (d *database) create(ctx context.Context) error {
	if d.getWriteAheadLogSize() > 0 {
		return fmt.Errorf("the database %s is missing, but its write-ahead log %[1]s-wal exists; "+
			"restore the database file, or move the log out of the home to create a new database", d.path)
	}
	scratch, err := d.home.CreateTempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tempPath := filepath.Join(scratch, filepath.Base(d.path))
	// SQLite would make the file world-readable. Its -wal and -shm files inherit this mode.
	if err := os.WriteFile(tempPath, nil, 0o600); err != nil {
		return d.home.WrapWriteError(err)
	}
	if err := writeSchema(ctx, tempPath); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return os.Rename(tempPath, d.path)
}

func writeSchema(ctx context.Context, path string) (err error) {
	db, err := sql.Open("sqlite", "file:"+datadir.EscapeSQLitePath(path)+"?_pragma=journal_mode(off)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := schema.SetupSchemaOnDB(schemaWriter{tx: tx}); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// schemaWriter applies Temporal's schema in one transaction. Of about sixty indexes on the visibility
// table it creates only those that Conclave's queries use: each index slows every workflow start and
// close, and other queries work without one.
type schemaWriter struct {
	sqlplugin.AdminDB
	tx *sql.Tx
}

func (w schemaWriter) Exec(statement string, args ...any) error {
	words := strings.Fields(statement)
	usedIndexes := []string{
		"default_idx", "by_workflow_id", "by_status", "by_parent_workflow_id", "by_root_workflow_id",
	}
	if len(words) > 4 && words[1] == "INDEX" && words[4] == "executions_visibility" &&
		!slices.Contains(usedIndexes, words[2]) {
		return nil
	}
	_, err := w.tx.Exec(statement, args...)
	return err
}
