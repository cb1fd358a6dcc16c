package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// archiveFile is an archive entry. It stores its mode, because a Windows host has no executable bit to copy.
type archiveFile struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// writeArchive writes the archive for target, with one top-level directory, and returns its file name.
func (r release) writeArchive(target string, files []archiveFile) (string, error) {
	rootDirectory := r.getFilePrefix() + strings.ReplaceAll(target, "/", "_")
	name, write := rootDirectory+".tar.gz", writeTar
	if strings.HasPrefix(target, "windows/") {
		name, write = rootDirectory+".zip", writeZip
	}
	out, err := os.Create(filepath.Join(r.stagingDirectory, name))
	if err != nil {
		return "", err
	}
	return name, errors.Join(write(out, rootDirectory, files), out.Close())
}

func writeTar(out io.Writer, rootDirectory string, files []archiveFile) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{
			Name: path.Join(rootDirectory, f.name), Mode: int64(f.mode), Size: int64(len(f.content)),
			ModTime: time.Now().Truncate(time.Second),
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(out io.Writer, rootDirectory string, files []archiveFile) error {
	archive := zip.NewWriter(out)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(rootDirectory, f.name), Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
