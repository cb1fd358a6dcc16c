package guard

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/secrets"
)

const (
	httpPrograms    = "curl wget http https xh curlie"
	networkPrograms = httpPrograms + " nc ncat netcat socat telnet ssh scp sftp ftp gh glab grpcurl websocat mail " +
		"sendmail dig nslookup send-mailmessage"
)

func isNetworkCommand(command *shell.Command) bool {
	return shell.ContainsWord(networkPrograms, command.Program) ||
		command.Program == "git" && slices.ContainsFunc(command.Args, func(arg string) bool {
			return strings.Contains(arg, "://")
		})
}

// checkOutgoingData reports a literal secret, or the environment, that reaches a network command.
func (e *evaluator) checkOutgoingData(source string, script shell.Script) {
	var outgoing strings.Builder
	minKind := secrets.KindContextual
	for _, command := range script.Commands {
		if !isNetworkCommand(command) {
			continue
		}
		outgoing.WriteString(formatCommand(command) + "\n" + command.Stdin + "\n")
		// A development server's password or session token is not worth a denial.
		if !isLoopbackRequest(command) {
			minKind = secrets.KindGeneric
		}
		if shell.FindSource(command.Sources, isEnvironmentDump) != nil {
			e.reportCommand(ruleSendEnvironment, command)
		}
	}
	if outgoing.Len() == 0 {
		return
	}
	// Some secret patterns depend on the quotes in source. A match there counts only if its value is sent.
	sent := strings.ReplaceAll(outgoing.String(), shell.Unknown, "${VALUE}")
	e.checkSecrets(sent+source, minKind, func(value string) bool { return strings.Contains(sent, value) })
}

func isEnvironmentDump(command *shell.Command) bool {
	return shell.ContainsWord("env printenv set export", command.Program) && len(command.ListOperands("")) == 0
}

func isLoopbackRequest(command *shell.Command) (isLoopback bool) {
	for _, arg := range command.Args {
		if !strings.Contains(arg, "://") {
			isLoopback = isLoopback || strings.HasPrefix(arg, "localhost") || strings.HasPrefix(arg, "127.0.0.1")
			continue
		}
		address, err := url.Parse(arg)
		if err != nil {
			continue
		}
		if address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback() {
			return false
		}
		isLoopback = true
	}
	return isLoopback
}

// checkSecrets reports the first secret in content that is at least as specific as minKind and satisfies isSent.
func (e *evaluator) checkSecrets(content string, minKind secrets.Kind, isSent func(value string) bool) {
	for _, secret := range secrets.Find("", content) {
		value := strings.Trim(content[secret.Start:secret.End], `"'`)
		if secret.Kind() >= minKind && isSent(value) && !isPlaceholder(secret, value) {
			e.report(ruleOutgoingSecret, secret.Rule)
			return
		}
	}
}

// isPlaceholder recognizes the variable references and sample values that context alone matches as secrets.
func isPlaceholder(secret secrets.Secret, value string) bool {
	return secret.Kind() == secrets.KindGeneric &&
		(strings.ContainsAny(value, "$<") || !strings.ContainsAny(value, "0123456789"))
}
