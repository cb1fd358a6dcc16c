package llm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/zalando/go-keyring"
)

// keychainTimeout is long enough for the user to respond to an unlock prompt.
const keychainTimeout = 20 * time.Second

// getKeychainService returns a service name that is unique to stateDir, so that data directories do not share keys.
func getKeychainService(stateDir string) string {
	if abs, err := filepath.Abs(stateDir); err == nil {
		stateDir = abs
	}
	return "conclave:" + stateDir
}

// getLoginMarkerPath returns the path of an empty file that marks a stored key. Checking it avoids a slow keychain
// lookup.
func getLoginMarkerPath(stateDir, provider string) string {
	return filepath.Join(stateDir, "logins", provider)
}

// Login stores a provider's key in the operating system's keychain.
func Login(stateDir, provider, key string) error {
	provider, key = NormalizeName(provider), strings.TrimSpace(key)
	switch {
	case !isValidName(provider):
		return fmt.Errorf("%q is not a provider name", provider)
	case key == "":
		return errors.New("the key is empty")
	case strings.ContainsFunc(key, unicode.IsSpace):
		return errors.New("the key contains whitespace; enter only the key")
	}
	if err := keyring.Set(getKeychainService(stateDir), provider, key); err != nil {
		return fmt.Errorf("cannot store the key in the system keychain; set it in the environment instead: %w", err)
	}
	markerPath := getLoginMarkerPath(stateDir, provider)
	if err := os.MkdirAll(filepath.Dir(markerPath), 0o700); err != nil {
		return err
	}
	return os.WriteFile(markerPath, nil, 0o600)
}

// Logout deletes the key that Login stored.
func Logout(stateDir, provider string) error {
	provider = NormalizeName(provider)
	if !isValidName(provider) {
		return fmt.Errorf("%q is not a provider name", provider)
	}
	if err := os.Remove(getLoginMarkerPath(stateDir, provider)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("not logged in to %s", provider)
	} else if err != nil {
		return err
	}
	if err := keyring.Delete(getKeychainService(stateDir), provider); err != nil &&
		!errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("the key is no longer used, but is still in the keychain under %q: %w",
			getKeychainService(stateDir), err)
	}
	return nil
}

// withStoredKey returns p with the key that Login stored for it, if any.
func withStoredKey(ctx context.Context, p Provider, stateDir string) Provider {
	if _, err := os.Stat(getLoginMarkerPath(stateDir, p.Name)); stateDir == "" || err != nil {
		return p
	}
	p.KeySetting = "the key stored by `conclave login " + p.Name + "`"
	var err error
	if p.Key, err = readKeychain(ctx, getKeychainService(stateDir), p.Name); err != nil {
		p.SetupError = fmt.Sprintf("cannot read the API key from the keychain (%v). Unlock the keychain, or run "+
			"`conclave login %s` again", err, p.Name)
	}
	return p
}

func readKeychain(ctx context.Context, service, provider string) (string, error) {
	type answer struct {
		key string
		err error
	}
	results := make(chan answer, 1)
	go func() {
		key, err := keyring.Get(service, provider)
		results <- answer{key, err}
	}()
	select {
	case a := <-results:
		return a.key, a.err
	case <-time.After(keychainTimeout):
		return "", errors.New("timed out")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
