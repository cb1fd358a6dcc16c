//go:build live && unix

package dbschema_test

import (
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"
)

func TestPostgreSQL(t *testing.T) {
	s := newServer(t)
	data := filepath.Join(s.dir, "data")
	s.runCommand(findExecutable(t, "initdb", "/usr/lib/postgresql/*/bin"), "-D", data, "-U", "test", "-A", "trust",
		"-E", "UTF8", "--no-locale", "--no-sync")
	s.startProcess(findExecutable(t, "postgres", "/usr/lib/postgresql/*/bin"), "-D", data, "-k", s.dir, "-p", "5432",
		"-c", "listen_addresses=", "-F")
	database{
		s.connect("postgres", "user=test dbname=postgres sslmode=disable port=5432 host="+s.dir),
		"postgres",
		[]string{
			`select table_name, column_name, data_type, character_maximum_length, is_nullable, column_default, is_identity from information_schema.columns where table_schema = 'public' order by 1, 2`,
			`select indexdef from pg_indexes where schemaname = 'public' order by 1`,
			`select conname, pg_get_constraintdef(oid) from pg_constraint where contype = 'f' order by 1`,
		},
	}.runSuite(t)
}

func TestMariaDB(t *testing.T) {
	s := newServer(t)
	data, socket := "--datadir="+filepath.Join(s.dir, "data"), filepath.Join(s.dir, "socket")
	daemon := findExecutable(t, "mariadbd", "/usr/sbin")
	s.runCommand(findExecutable(t, "mariadb-install-db", "/usr/bin"), "--no-defaults", data,
		"--basedir="+filepath.Dir(filepath.Dir(daemon)), "--auth-root-authentication-method=normal", "--force",
		"--skip-test-db")
	s.startProcess(daemon, "--no-defaults", data, "--socket="+socket, "--skip-networking",
		"--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0")
	_, err := s.connect("mysql", "root@unix("+socket+")/").Exec("create database test")
	require.NoError(t, err)
	database{
		s.connect("mysql", "root@unix("+socket+")/test?multiStatements=true"),
		"mariadb",
		[]string{
			`select table_name, column_name, column_type, is_nullable, column_default, extra from information_schema.columns where table_schema = 'test' order by 1, 2`,
			`select table_name, index_name, seq_in_index, column_name, non_unique from information_schema.statistics where table_schema = 'test' order by 1, 2, 3`,
			`select constraint_name, referenced_table_name, delete_rule from information_schema.referential_constraints where constraint_schema = 'test' order by 1`,
		},
	}.runSuite(t)
}

// findExecutable searches debianDir and then PATH for program.
func findExecutable(t *testing.T, program, debianDir string) string {
	if found, _ := filepath.Glob(filepath.Join(debianDir, program)); len(found) > 0 {
		return found[len(found)-1]
	}
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("needs %s: install Debian's postgresql and mariadb-server", program)
	}
	return path
}

// server is a database server that listens only on a Unix socket in its temporary directory.
type server struct {
	t    *testing.T
	dir  string
	user *syscall.Credential
}

func newServer(t *testing.T) *server {
	// t.TempDir is too long for a socket path, and is not accessible to other users.
	dir, err := os.MkdirTemp("", "db")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &server{t: t, dir: dir}
	if os.Geteuid() == 0 { // neither server runs as root
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		require.NoError(t, os.Chown(dir, uid, gid))
		s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return s
}

func (s *server) buildCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.user}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"),
		"TMPDIR=" + s.dir}
	return cmd
}

func (s *server) runCommand(program string, args ...string) {
	output, err := s.buildCommand(program, args...).CombinedOutput()
	require.NoError(s.t, err, string(output))
}

func (s *server) startProcess(program string, args ...string) {
	cmd := s.buildCommand(program, args...)
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

func (s *server) connect(driver, address string) *sql.DB {
	db, err := sql.Open(driver, address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { db.Close() })
	require.Eventually(s.t, func() bool {
		return db.Ping() == nil
	}, 2*time.Minute, 100*time.Millisecond, "the server did not start")
	return db
}
