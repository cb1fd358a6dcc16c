package guard

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
)

const databaseClients = "psql pgcli mysql mariadb mycli sqlite sqlite3 litecli duckdb sqlcmd invoke-sqlcmd sqlplus " +
	"usql cockroach clickhouse clickhouse-client cqlsh snowsql snow bq trino presto beeline spark-sql influx " +
	"cypher-shell mongo mongosh redis-cli valkey-cli turso wrangler supabase prisma pscale heroku manage.py rails " +
	"artisan wp"

var (
	// sqlDataPattern matches string literals and comments, whose content is not code.
	sqlDataPattern = text.NewLazyRegexp(`'[^']*'|(?:^|\s)--\s[^\n]*|(?s:/\*.*?\*/)`)
	sqlDropPattern = text.NewLazyRegexp(`(?i)\bdrop\s+(?:table|database|schema|keyspace|column|collection|owned|user|` +
		`role|measurement|series|partition|tablespace|materialized|view|index|type|extension)\b|` +
		`\balter\s+table\s+\S+\s+(?:drop|delete)\b|^\s*(?:truncate\s|flushall\b|flushdb\b)|\bdetach\s+delete\b`)
	sqlChangePattern = text.NewLazyRegexp(`(?i)\bdelete\s+from\b|^\s*update\s+\S+\s+(?:\w+\s+)?set\b`)
	sqlWherePattern  = text.NewLazyRegexp(`(?i)\bwhere\s+(.*)`)
	// dropCallPattern matches the methods of MongoDB's shell and of common ORMs that delete a whole collection.
	dropCallPattern = text.NewLazyRegexp(`(?i)\.(?:drop_?database|drop_all|drop_collection|flushall|flushdb)` +
		`\s*\(\s*(?:\)|\w*engine|['"])|\.drop\s*\(\s*(?:\)|\w*engine)|\.remove\s*\(\s*\{\s*\}|` +
		`\.delete_?many\s*\(|\.all\(\)\.delete\(|\.(?:delete|destroy)_all\b|::truncate\(`)
)

func (e *evaluator) checkDatabaseClient(command *shell.Command) {
	if !shell.ContainsWord(databaseClients, command.Program) || e.isScratchDatabase(command) {
		return
	}
	statements := slices.Concat(command.Args, command.ListFlagValues("-c", "-e", "-q", "-Q", "--command", "--execute",
		"--query", "--eval"), []string{command.Stdin})
	if slices.ContainsFunc(statements, isDestructiveQuery) {
		e.reportCommand(ruleDropData, command)
	}
}

// isDestructiveQuery reports whether source drops an object, deletes rows, or updates every row.
func isDestructiveQuery(source string) bool {
	if !strings.ContainsAny(source, " \t\n(.") {
		return false
	}
	if dropCallPattern().MatchString(source) {
		return true
	}
	for statement := range strings.SplitSeq(sqlDataPattern().ReplaceAllString(source, " '' "), ";") {
		if sqlDropPattern().MatchString(statement) {
			return true
		}
		change := sqlChangePattern().FindString(statement)
		if change == "" {
			continue
		}
		condition := sqlWherePattern().FindStringSubmatch(statement)
		if condition == nil || strings.HasPrefix(strings.ToLower(change), "delete") ||
			shell.ContainsWord("1 1=1 true", strings.ToLower(strings.Join(strings.Fields(condition[1]), ""))) {
			return true
		}
	}
	return false
}
