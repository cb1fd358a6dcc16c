package engine

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"

	"go.temporal.io/server/common/rpc/encryption"

	"github.com/conclave/conclave/internal/datadir"
)

// identity is a certificate whose key exists only in this process's memory. It authenticates the
// control channel, and Temporal's services require it for mutual TLS, which closes their ports to
// other processes.
type identity struct{ certificate tls.Certificate }

func newIdentity() (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generate the engine's TLS key: %w", err)
	}
	template := &x509.Certificate{
		// The key's lifetime is the process's, so validity must not depend on the clock.
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("create the engine's TLS certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	return &identity{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}, err
}

// newTLSConfig presents this certificate and trusts no other.
func (id *identity) newTLSConfig() *tls.Config {
	config := (&datadir.Engine{Certificate: id.certificate.Leaf.Raw}).TLSConfig()
	config.Certificates = []tls.Certificate{id.certificate}
	config.ServerName = loopback
	config.SessionTicketsDisabled = true
	return config
}

func (id *identity) newTLSListener(listener net.Listener) net.Listener {
	return tls.NewListener(listener, id.newTLSConfig())
}

// The remaining methods implement Temporal's encryption.TLSConfigProvider.

func (id *identity) GetInternodeServerConfig() (*tls.Config, error) {
	config := id.newTLSConfig()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, config.RootCAs
	return config, nil
}

func (id *identity) GetInternodeClientConfig() (*tls.Config, error)        { return id.newTLSConfig(), nil }
func (*identity) GetFrontendServerConfig() (*tls.Config, error)            { return nil, nil }
func (*identity) GetFrontendClientConfig() (*tls.Config, error)            { return nil, nil }
func (*identity) GetRemoteClusterClientConfig(string) (*tls.Config, error) { return nil, nil }

func (*identity) GetExpiringCerts(time.Duration) (expiring, expired encryption.CertExpirationMap, err error) {
	return nil, nil, nil
}
