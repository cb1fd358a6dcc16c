package signing

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

func TestSignWithEncryptedKey(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	encryptedKey, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("open"))
	require.NoError(t, err)
	public, err := ssh.NewPublicKey(&private.PublicKey)
	require.NoError(t, err)
	identities := []Identity{{Name: "reviewer", Key: string(ssh.MarshalAuthorizedKey(public))}}
	t.Chdir(t.TempDir())
	path, err := filepath.Abs("id")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(encryptedKey), 0o600))
	require.NoError(t, os.WriteFile(path+".pub", []byte(identities[0].Key), 0o600))

	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	listener, err := net.Listen("unix", "agent")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, connection)
		}
	}()

	_, err = Key{Path: path}.Sign([]byte("yes"))
	assert.ErrorContains(t, err, "ssh-add")
	for _, key := range []Key{{Path: path, Passphrase: func() (string, error) { return "open", nil }},
		{Path: path, AgentSocket: "agent"}, {Path: path + ".pub", AgentSocket: "agent"}} {
		signature, err := key.Sign([]byte("yes"))
		require.NoError(t, err)
		name, _ := FindSigner(identities, []byte("yes"), signature)
		assert.Equal(t, "reviewer", name)
		_, ok := FindSigner(identities, []byte("no"), signature)
		assert.False(t, ok)
	}
}
