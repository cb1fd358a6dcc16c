package config

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

// baseRecordPrefix starts a trust record of the form "base:COMMIT:CONFIG ROOT", where CONFIG is in base64.
const baseRecordPrefix = "base:"

// TrustBase records that the project is trusted with source, the config that it has in commit. Until the record is
// replaced, that config applies, and the working copy's config can only make the checks stricter.
func (p Project) TrustBase(h datadir.Home, commit, source string) error {
	user, err := Read(h, "")
	if err != nil {
		return err
	}
	// An invalid config in the record would make every later command fail, including `conclave trust --revoke`.
	if _, err := parseProjectConfig(h, fmt.Sprintf("%.12s:%s", commit, ProjectFile), source, user.Config); err != nil {
		return err
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(source))
	return p.writeTrustRecord(h, baseRecordPrefix+commit+":"+encoded+" "+p.Root+"\n")
}

// applyBaseRecord marks the project as trusted if TrustBase wrote record.
func (p *Project) applyBaseRecord(record string) {
	fields, isBaseRecord := strings.CutPrefix(record, baseRecordPrefix)
	if !isBaseRecord {
		return
	}
	fields, root, _ := strings.Cut(fields, " ")
	commit, encoded, _ := strings.Cut(fields, ":")
	source, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil && root == p.Root+"\n" {
		p.Trusted, p.BaseCommit, p.baseSource = true, commit, string(source)
		p.DiffersFromBase = !p.HasConfigSource(p.baseSource)
	}
}

// HasConfigSource reports whether the working copy's config is source, apart from line endings, which git may convert.
func (p Project) HasConfigSource(source string) bool {
	return strings.ReplaceAll(source, "\r\n", "\n") == strings.ReplaceAll(p.source, "\r\n", "\n")
}

// getEffectiveSource returns the text of the config that applies to the project.
func (p Project) getEffectiveSource() string {
	if p.BaseCommit != "" {
		return p.baseSource
	}
	return p.source
}

// applyStricterChecks applies those checks settings of the working copy that are stricter than the base commit's.
func (s *Settings) applyStricterChecks() error {
	if !s.Project.DiffersFromBase {
		return nil
	}
	workingConfig, err := parseConfig(s.Project.ConfigPath(), s.Project.source, s.Config.Roster)
	if err == nil {
		s.Config.Checks.applyOverlay(workingConfig.Checks, &overlay{})
	}
	return err
}

func (p Project) listBaseWarnings() []string {
	if !p.DiffersFromBase {
		return nil
	}
	return []string{fmt.Sprintf("%s differs from its trusted version in commit %.12s. "+
		"That version applies, and only stricter checks settings are taken from the working copy.",
		ProjectFile, p.BaseCommit)}
}

func (p Project) writeTrustRecord(h datadir.Home, record string) error {
	if err := h.Prepare(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.getTrustPath(h)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(p.getTrustPath(h), []byte(record), 0o600)
}

// parseProjectConfig is parseConfig, and rejects the settings that only the user's config may have.
func parseProjectConfig(h datadir.Home, path, source string, user Config) (Config, error) {
	project, err := parseConfig(path, source, user.Roster)
	if err == nil && (project.CodecKeyFile != "" || project.SigningKey != "" || project.WorkersShareFiles) {
		err = run.Invalid("%s: codecKeyFile, signingKey and workersShareFiles belong in %s", path, h.ConfigPath())
	}
	return project, err
}
