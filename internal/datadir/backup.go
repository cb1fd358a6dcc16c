package datadir

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// previousStatePrefix starts the names of the directories that hold the state that a restore replaced.
const previousStatePrefix = "before-restore-"

// isState reports whether an entry of the home is user data, rather than the token, a lock, a log or
// the state that an earlier restore replaced.
func isState(name string) bool {
	return !strings.HasPrefix(name, enginePrefix+".") && !strings.HasPrefix(name, enginePrefix+"-") &&
		!strings.HasPrefix(name, previousStatePrefix)
}

func listStateEntries(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if isState(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Backup writes the home's runs and settings to a new, private zip file. The
// engine may be running.
func (h Home) Backup(ctx context.Context, file string) error {
	if err := checkFormat(h.Dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("nothing to back up: %s is not a Conclave home yet", h.Dir)
	} else if err != nil {
		return fmt.Errorf("cannot back up the home %s: %w", h.Dir, err)
	}
	errExists := fmt.Errorf("%s already exists; choose another name for the backup", file)
	if _, err := os.Lstat(file); err == nil {
		return errExists
	}
	// The temporary directory is next to the backup, so that a home on a full disk can be backed up to another disk.
	scratch, removeScratch, err := h.createScratchDirectory(filepath.Dir(file))
	if err != nil {
		return fmt.Errorf("create the backup %s: %w", file, cmp.Or(errors.Unwrap(err), err))
	}
	defer removeScratch()
	out, err := os.OpenFile(filepath.Join(scratch, "backup.zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(h.writeBackup(ctx, out, scratch), out.Sync(), out.Close())
	}
	if err == nil {
		err = renameExclusively(out.Name(), file)
	}
	if errors.Is(err, fs.ErrExist) {
		return errExists
	}
	if err != nil {
		return fmt.Errorf("back up to %s: %w", file, err)
	}
	return nil
}

// renameExclusively returns fs.ErrExist if target exists. It may leave source in place.
func renameExclusively(source, target string) error {
	if err := os.Link(source, target); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// The file system has no hard links, so an empty file reserves the name.
	reservation, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(reservation.Close(), os.Rename(source, target))
}

func (h Home) writeBackup(ctx context.Context, out io.Writer, scratch string) error {
	tempDirInfo, err := os.Stat(scratch)
	if err != nil {
		return err
	}
	names, err := listStateEntries(h.Dir)
	if err != nil {
		return err
	}
	a := backupArchive{Writer: zip.NewWriter(out), tempDirInfo: tempDirInfo}
	for _, name := range names {
		switch {
		case name == databaseFile:
			err = h.addDatabase(ctx, a, filepath.Join(scratch, databaseFile))
		case !slices.Contains([]string{databaseFile + "-wal", databaseFile + "-shm"}, name):
			err = a.addPath(ctx, name, h.path(name))
		}
		if err != nil {
			return err
		}
	}
	return a.Close()
}

func (h Home) addDatabase(ctx context.Context, a backupArchive, snapshot string) error {
	if err := h.snapshotDatabase(ctx, snapshot); err != nil {
		return err
	}
	return a.addPath(ctx, databaseFile, snapshot)
}

type backupArchive struct {
	*zip.Writer
	// tempDirInfo is the scratch directory that holds the archive.
	tempDirInfo fs.FileInfo
}

// addPath stores a file or a directory tree. It follows symlinks, since a config file is often one.
func (a backupArchive) addPath(ctx context.Context, name, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case os.SameFile(info, a.tempDirInfo):
		return nil
	case info.Mode().IsRegular():
		return a.addFile(name, path, info)
	case !info.IsDir():
		return fmt.Errorf("%s is neither a regular file nor a directory", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := a.addPath(ctx, name+"/"+entry.Name(), filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (a backupArchive) addFile(name, path string, info fs.FileInfo) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode() & 0o700)
	out, err := a.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return err
}
