package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"

	"go.temporal.io/server/common/primitives"

	"github.com/conclave/conclave/internal/datadir"
)

const (
	loopback = "127.0.0.1"
	// The range is below the ephemeral port range, so that a port is likely to be free again at the next start.
	minPort   = 20000
	portCount = 12000
)

type ports struct {
	browser, control net.Listener
	// services holds ports that were reserved and released, for Temporal to bind.
	services map[primitives.ServiceName]int
	token    string
}

// reservePorts keeps the last engine's public ports and token if it can, so that
// exported settings, open connections and signed-in browsers outlive a restart.
func reservePorts(last datadir.Engine) (*ports, error) {
	p := &ports{services: map[primitives.ServiceName]int{}, token: last.Token}
	lastBrowser := strings.TrimPrefix(last.UIURL, "http://")
	frontend, frontendErr := listenOnLoopback(last.Address)
	browser, browserErr := listenOnLoopback(lastBrowser)
	control, controlErr := listenOnLoopback("")
	p.browser, p.control = browser, control
	err := errors.Join(frontendErr, browserErr, controlErr)

	for _, service := range listServices() {
		reserved := frontend
		if service != primitives.FrontendService && err == nil {
			reserved, err = listenOnLoopback("")
		}
		if reserved != nil {
			defer reserved.Close()
			p.services[service] = reserved.Addr().(*net.TCPAddr).Port
		}
	}
	if err != nil {
		p.close()
		return nil, err
	}
	// A process that took over a port may have received the token or the cookie, so the token is rotated.
	if p.token == "" || frontend.Addr().String() != last.Address || browser.Addr().String() != lastBrowser {
		p.token = rand.Text()
	}
	return p, nil
}

// listenOnLoopback binds loopback, on the port of the preferred address if that is free.
func listenOnLoopback(preferred string) (listener net.Listener, err error) {
	_, port, _ := net.SplitHostPort(preferred)
	for range 100 {
		if port != "" {
			if listener, err = net.Listen("tcp", net.JoinHostPort(loopback, port)); err == nil {
				return listener, nil
			}
		}
		port = strconv.Itoa(minPort + mathrand.IntN(portCount))
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

func (p *ports) getAddress(service primitives.ServiceName) string {
	return net.JoinHostPort(loopback, strconv.Itoa(p.services[service]))
}

// newEngineRecord returns the record that clients need to connect to an engine on these ports.
func (p *ports) newEngineRecord(id *identity) datadir.Engine {
	executable, _ := os.Executable()
	return datadir.Engine{
		PID:            os.Getpid(),
		Address:        p.getAddress(primitives.FrontendService),
		UIURL:          "http://" + p.browser.Addr().String(),
		Token:          p.token,
		Version:        datadir.Version(),
		Build:          datadir.GetBuildID(executable),
		ControlAddress: p.control.Addr().String(),
		Certificate:    id.certificate.Leaf.Raw,
	}
}

func (p *ports) close() {
	for _, listener := range []net.Listener{p.browser, p.control} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}
