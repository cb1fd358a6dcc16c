// Package signing signs statements with SSH keys, and identifies the signer of a statement.
package signing

import (
	"bytes"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Identity is a name and the public key that verifies its signatures.
type Identity struct {
	Name string `json:"name" yaml:"name"`
	// Key is a public key, as a line of authorized_keys.
	Key string `json:"key" yaml:"key"`
}

// PublicKey parses the Key field.
func (p Identity) PublicKey() (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(p.Key))
	return key, err
}

// encodeSignedData returns the SSHSIG blob that `ssh-keygen -Y sign -n conclave` signs. The
// namespace prevents reuse of the signature for a login or a commit.
func encodeSignedData(statement []byte) []byte {
	sum := sha512.Sum512(statement)
	return append([]byte("SSHSIG"), ssh.Marshal(struct{ Namespace, Reserved, Algorithm, Hash string }{"conclave", "",
		"sha512", string(sum[:])})...)
}

// FindSigner returns the name of the identity whose key verifies signature over statement.
//
//workflowcheck:ignore Verifying is a pure function of its arguments.
func FindSigner(identities []Identity, statement []byte, signature string) (name string, ok bool) {
	var parsed ssh.Signature
	raw, err := base64.StdEncoding.DecodeString(signature)
	if err != nil || ssh.Unmarshal(raw, &parsed) != nil || parsed.Format == ssh.KeyAlgoRSA { // ssh-rsa uses SHA-1.
		return "", false
	}
	for _, identity := range identities {
		if key, err := identity.PublicKey(); err == nil && key.Verify(encodeSignedData(statement), &parsed) == nil {
			return identity.Name, true
		}
	}
	return "", false
}

// Key locates a signing key.
type Key struct {
	// Path is a private key file, or the public key file of a key that is loaded in ssh-agent.
	Path string
	// AgentSocket is the SSH agent's socket, if there is one.
	AgentSocket string
	// Passphrase may be nil.
	Passphrase func() (string, error)
}

// Sign signs a statement.
func (k Key) Sign(statement []byte) (string, error) {
	signer, closer, err := k.loadSigner()
	if err != nil {
		return "", fmt.Errorf("load signing key %s: %w", k.Path, err)
	}
	defer closer.Close()
	var signature *ssh.Signature
	if rsa, ok := signer.(ssh.AlgorithmSigner); ok && signer.PublicKey().Type() == ssh.KeyAlgoRSA {
		signature, err = rsa.SignWithAlgorithm(rand.Reader, encodeSignedData(statement), ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = signer.Sign(rand.Reader, encodeSignedData(statement))
	}
	if err != nil {
		return "", fmt.Errorf("sign with %s: %w", k.Path, err)
	}
	return base64.StdEncoding.EncodeToString(ssh.Marshal(signature)), nil
}

func (k Key) loadSigner() (ssh.Signer, io.Closer, error) {
	data, err := os.ReadFile(k.Path)
	if err != nil {
		return nil, nil, err
	}
	if public, err := (Identity{Key: string(data)}).PublicKey(); err == nil {
		return k.findAgentSigner(public)
	}
	signer, err := ssh.ParsePrivateKey(data)
	if passphraseErr, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if signer, closer, err := k.findAgentSigner(passphraseErr.PublicKey); err == nil || k.Passphrase == nil {
			return signer, closer, err
		}
		var passphrase string
		passphrase, err = k.Passphrase()
		if err == nil {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase))
		}
	}
	return signer, io.NopCloser(nil), err
}

func (k Key) findAgentSigner(public ssh.PublicKey) (ssh.Signer, io.Closer, error) {
	errNotLoaded := errors.New("key is not loaded in ssh-agent; add it with ssh-add")
	connection, err := net.Dial("unix", k.AgentSocket)
	if err != nil {
		return nil, nil, errNotLoaded
	}
	signers, _ := agent.NewClient(connection).Signers() // An agent error is treated as no keys.
	for _, signer := range signers {
		if public != nil && bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer, connection, nil
		}
	}
	_ = connection.Close()
	return nil, nil, errNotLoaded
}
