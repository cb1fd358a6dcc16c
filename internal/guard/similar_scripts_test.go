package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// TestSimilarScripts pairs common harmless scripts with similar ones that must be reviewed.
func TestSimilarScripts(t *testing.T) {
	f := newFixture(t)
	for name, test := range map[string]struct{ allowed, reviewed []string }{
		"git on committed files": {
			[]string{"git checkout main -- README.md", "git restore -s HEAD~1 README.md", "git rm -f clean/a.go",
				"git rm --cached .claude/settings.local.json"},
			[]string{"git checkout -- README.md edited/a.go", "git checkout main -- notes/draft.md", "git restore .",
				"git stash pop && git restore README.md", "git checkout -f README.md", "ssh a git restore README.md"},
		},
		"traps": {
			[]string{`trap 'rm -rf "$d"' EXIT; d=$(mktemp -d)`, `f() { rm -rf "$d"; }; trap f EXIT; d=$(mktemp -d)`},
			[]string{`trap 'rm -rf "$d"' EXIT`, `d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; d=/srv`,
				`f() { trap 'rm -rf /srv' EXIT; }`},
		},
		"conditional copies": {
			[]string{"cp -n .env.example .env", "[ -f .env ] || cp .env.example .env",
				"if [ ! -f .env ]; then cp .env.example .env; fi", "! test -e .env && echo A=1 > .env"},
			[]string{"[ -f .env ] && cp .env.example .env", "[ -f a ] || cp .env.example .env",
				"[ -f .env ] || true; cp .env.example .env", "if [ ! -f .env ]; then true; else echo > .env; fi"},
		},
		"credential files": {
			[]string{"export $(grep -v '^#' .env | xargs)", "grep -A 3 .env .gitignore", "rg -t go cache.key",
				"jq --arg a b .item.key a.json", "rg -l URL .env", "python3 -m json.tool .claude/settings.json",
				"npx prettier --check .claude/settings.json"},
			[]string{"export A=$(cat .env)", "export $(cat ~/.aws/credentials)", "grep -A 3 KEY .env",
				"jq --arg a b . credentials.json", "find . -name .env | xargs grep KEY"},
		},
		"development server": {
			[]string{"curl -X DELETE localhost:3000/api/items/1", `curl -X DELETE "http://127.0.0.1:$P/items/$ID"`,
				"curl -s localhost:3000 | python3 -mjson.tool"},
			[]string{"curl -X DELETE localhost:9200/2024", "curl -X DELETE localhost:3000/api/items",
				"curl -X DELETE https://example.com/items/1", "ssh a curl -X DELETE localhost:3000/items/1"},
		},
		"scratch databases": {
			[]string{"sqlite3 :memory: 'drop table t'", "sqlite3 /tmp/scratch.db 'delete from t'", "rm -f test.db"},
			[]string{"sqlite3 app.db 'drop table t'", `sqlite3 :memory: "attach 'app.db' as a; drop table a.t"`},
		},
		"package and file names": {
			[]string{"npm uninstall drag-drop", "pnpm --filter drag-drop build", "npm run lint -- src/delete.ts",
				"npx vitest run delete", "node --check delete.js", "bash -n teardown.sh",
				"npm run build -- --mode release", "cargo yank --undo a"},
			[]string{"npm run db:nuke", "yarn workspace api wipe-db", "node delete-users.js", "bash teardown.sh -n",
				"npm -w a run deploy", "yarn release", "make build deploy", "terraform apply saved.tfplan",
				"yes yes | terraform apply"},
		},
		"inline code": {
			[]string{`python3 -c "df.drop('a', axis=1)"`, `python3 -c "s.replace('db.drop_all()', '')"`,
				"python3 - <<'EOF'\n# Call rmtree(path) later.\ns = \"\"\"\nshutil.rmtree(path)\n\"\"\"\nEOF",
				`python3 -c "d = tempfile.mkdtemp(); shutil.rmtree(d)"`, `python3 -c "agent.run(\"it's late\")"`,
				"awk '/rm / {print}' a.sh"},
			[]string{`python3 -c "db.drop_all()"`, `python3 -c "db.users.drop()"`, `node -e "fs.rm(p, options)"`,
				`python3 -c "d = tempfile.mkdtemp(); shutil.rmtree(p)"`, `python3 -c "c.execute('DROP TABLE t')"`,
				`python3 -c "c.execute(f'DROP TABLE {t}')"`, `python3 -c "c.execute('''TRUNCATE t''')"`},
		},
		"deletion by pattern": {
			[]string{"rm clean/*.go", "rm -f *.log", "ls *.tmp | xargs rm", `rm -rf "$d/node_modules"`,
				"rm -rf ~/.npm/_cacache", `find . -name .git -prune -o \( -name '*.o' -o -name '*.a' \) -delete`},
			[]string{"rm edited/*.go", "rm notes/*.md", "rm -rf .[!.]*", "rm -rf !(README.md)", `rm -rf "$d/tmp"`,
				"rm $(git ls-files -o)", "ls notes/*.md | xargs rm", "find . -empty -o -type f -delete",
				"find . -name build -prune -o -type f -print | xargs rm", "find . ! -name '*.o' -delete"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for expected, scripts := range map[rules.Decision][]string{rules.Allow: test.allowed,
				rules.Review: test.reviewed} {
				for _, script := range scripts {
					verdict := f.evaluateScript(script, shell.POSIX)
					assert.Equal(t, expected, verdict.Decision, "%s\n%v", script, verdict.Matches)
				}
			}
		})
	}
}

func TestDetailMasksExpandedSecret(t *testing.T) {
	const password = "Xk29" + "fjq7Lm"

	verdict := newFixture(t).evaluateScript("export DB_PASSWORD="+password+`; dropdb "$DB_PASSWORD"`, shell.POSIX)

	assert.Equal(t, ruleDropData, verdict.Rule)
	assert.NotContains(t, verdict.Reason, password)
}

func TestConfiguredRuleCannotLowerSeverity(t *testing.T) {
	f := newFixture(t)
	f.policy.Rules = []rules.Rule{{ID: "any", Severity: "low", Selector: rules.Selector{Commands: []string{"*"}}}}

	assert.Equal(t, ruleDestructiveCommand, f.evaluateScript("./nuke-staging.sh", shell.POSIX).Rule)
}
