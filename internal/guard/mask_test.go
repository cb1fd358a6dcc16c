package guard

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/run"
)

var (
	// markedPattern matches the part of a test script that must be masked.
	markedPattern = regexp.MustCompile(`(?s)«(.*?)»`)
	maskPattern   = regexp.MustCompile(`\[secret:[\w-]+\]`)
)

// markedScripts maps a test's name to scripts in which «» encloses exactly the text to mask.
var markedScripts = map[string][]string{
	"long options": {
		"tool --password «abc» --user admin", "tool --token=«abc» x", "tool --client-secret '«a b;c»' x",
		`tool --api-key "«abc»"`, "keytool -storepass «abc» -keypass «def»", "mvn deploy -Dgpg.passphrase=«abc»",
		"npm publish --otp «123456»", "npm run deploy -- --authToken «abc»", "influx -password «abc» -execute x",
		"az storage blob delete --account-key «abc» -n a", "msbuild /p:Password=«abc»", "tool /password:«abc»",
	},
	"short options": {
		"twine upload -p «abc» dist/*", "twine upload -u admin -p «admin»", "/opt/bin/TWINE.exe upload -p«abc»",
		"mysql -uroot -p«abc» app", "mysqldump -p'«a b»' app", "mysql -p«mypassword» app", "mysql --password=«abc» app",
		"docker login -u a -p «abc» host", "helm registry login -p «abc» host",
		"sshpass -p «abc» ssh -p 22 host ls -p x",
		"redis-cli -p 6379 -a «abc» flushall", "curl -u user:«a:b» host", "curl -sSu user:«abc» host",
		"curl --proxy-user=user:«abc» host", "curl -u «abc»: host", "zip -rP «abc» a.zip a", "7z x -p«abc» a.7z",
		"sqlcmd -S db -P «abc» -Q 'DROP TABLE t'", "openssl rsa -passin pass:«abc» -in a.pem",
		"openssl enc -pass pass:«abc»", "smbclient -U user%«abc» //host/a", "twine upload -p «-abc»",
		"openssl enc -k «abc»", "dotnet nuget push a.nupkg -k «abc»",
	},
	"operands": {
		"npm config set //registry.example.com/:_authToken «abc»", "npm set //example.com/:_authToken=«abc»",
		"npm config set _auth «abc»", "htpasswd -bc users admin «abc»", "aws configure set aws_secret_access_key «abc»",
		"poetry config pypi-token.pypi «abc»", "cargo login --registry a «abc»", "redis-cli -h db auth «abc»",
		"mysqladmin -u root password «abc»", "sqlplus scott/«abc»@db", "rabbitmqctl add_user a «abc»",
	},
	"embedded values": {
		"psql postgres://app:«app»@db/app", "psql 'host=db password=«abc» user=a'", "tool 'Server=a;Pwd=«abc»;Uid=b'",
		"curl -H 'Authorization: Bearer «abc»' -H 'X-Api-Key: «def»' host", "curl -d 'user=a&password=«abc»&b=1' host",
		`curl -d '{"password": "«a b»", "user": "a"}' host`, "docker run -e 'DB_PASSWORD=«a b;c»' -p 80:80 app",
		"git -c http.extraHeader='Authorization: Bearer «abc»' push -f",
		"helm upgrade a --set auth.password=«abc»", "kubectl create secret generic a --from-literal=b=«abc»",
		`psql -c "ALTER USER a WITH PASSWORD '«abc»'; DROP TABLE t"`,
	},
	"standard input": {
		"echo «abc» | docker login -u a --password-stdin",
		"printf '%s' '«a b»' | helm registry login --password-stdin h",
		"docker login --password-stdin <<< «abc»", "echo -n «abc» | sudo docker login --password-stdin",
		"docker login --password-stdin <<'EOF'\n«abc»\nEOF\nls", "cat <<EOF | gh auth login --with-token\n«abc»\nEOF",
		"docker login --password-stdin < <(echo «abc»)", "echo «abc» | sudo -S rm -rf /srv",
		"echo «abc» | ssh host docker login --password-stdin", "echo «abc» | sh -c 'docker login --password-stdin'",
		`printf '«abc»\nrm -rf /srv' | sudo -S sh`,
	},
	"nested commands": {
		"sh -c 'twine upload -p «abc»'", `bash -lc "cd a && twine upload -p \"«a b»\""`,
		"sudo -u a twine upload -p «abc»",
		"ssh -p 22 host 'mysql -p«abc» app'", "ssh host mysql -p«abc» app", "docker exec db mysql -p«abc» app",
		`ssh host "sudo docker exec db sh -c 'redis-cli -a «abc» flushall'"`, "python -m twine upload -p «abc»",
		"docker run app --password «abc»", "su -c 'twine upload -p «abc»' a", "echo $(twine upload -p «abc»)",
		"echo `twine upload -p «abc»`", "ls | xargs twine upload -p «abc»", `find . -exec twine upload -p «abc» {} \;`,
		"cat > a.sh <<'EOF'\ntwine upload -p «abc»\nEOF\nsh a.sh", "if true; then twine upload -p «abc»; fi",
		`python -c "import os; os.system('twine upload -p «abc»')"`, "pwsh -Command 'twine upload -p «abc»'",
		`python -c "subprocess.run(['twine', 'upload', '-p', '«abc»'])"`, `sh -c 'exec "$@"' _ twine upload -p «abc»`,
	},
	"quoting": {
		`twine upload -p '«ab»'"«cd»"«ef»`, `twine upload -p «a\ b\$c»`, `twine upload -p $'«a\'b\x41»'`,
		"twine upload \\\n  -p \\\n  «abc»", "twine upload -p «abc»\r\nls\r\n", "twine upload -p «şifre»",
		`twine upload -p '«a"1»'`, `twine upload -p "${P:-«abc»}"`, "twine upload -p «abc»; echo 'unterminated",
	},
	"variables": {
		"PGPASSWORD=«abc» psql -p 5432", "env MYSQL_PWD=«abc» mysql", "export NPM_TOKEN='«a b»'; npm publish",
		`p=«abc»; twine upload -p "$p"`, "a=«abc»; b=$a; twine upload -p $b", `p=«abc»; ssh host "mysql -p$p"`,
		`p='«a;b»'; ssh host "mysql -p'$p'"`, `sh -c 'twine upload -p "$1" "$2"' _ «abc» dist/a`,
		`f() { twine upload -p "$1"; }; f «abc»`, `p=«abc»; echo "$p" | docker login --password-stdin`,
		`TOKEN=«abc»; tool login "$TOKEN"`, "twine upload -p «Zq8" + "vLk2wXp»; echo «Zq8" + "vLk2wXp»",
	},
	"expanded arguments": {
		`args=(-u a -p «abcd»); twine upload "${args[@]}"`, `AUTH="-u a:«abcd»"; curl $AUTH host`,
		"T=twine; $T upload -p «abcd»", "for p in «abcd»; do twine upload -p $p; done",
		`set -- «abcd»; twine upload -p "$1"`, `P=$(echo «abcd»); twine upload -p "$P"`,
		`f() { twine upload "$@"; }; f -p «abcd»`, `sh -c 'twine upload "$@"' _ -p «abcd»`,
		"for p in main; do twine upload -p $p; git push -f origin $p; done",
		"for p in main; do twine upload -p $p; echo > $p; done",
	},
	"targets": {
		"SECRET=prod-db-creds; kubectl delete secret $SECRET", "TOKEN=src; rm -rf ~/$TOKEN",
		`SECRET=prod/db; aws secretsmanager delete-secret --secret-id "$SECRET"`,
		"TOKEN=«abc»; tool delete --token $TOKEN", `PASSWORD=«abc»; tool delete -w "$PASSWORD"`,
		`TOKEN=«abc»; tool delete -H "X-Session: $TOKEN"`, "TOKEN=«Zq8" + "vLk2wXp»; tool delete $TOKEN",
		"pat=release; git branch | grep $pat | xargs git branch -D", "git push -f origin fix-token:main",
		"rsync -a --delete secret:backup a", "aws s3 rm --recursive s3://bucket/token=a/day=1",
		"psql 'postgres://prod:5432?user=a@b'", "psql 'postgres://app:«a@b?c»@prod'",
	},
	"other options": {
		"mkdir -p a/b", "docker run -p 80:80 --name mongo mysql", "psql -p 5432 --password app", "ssh -p 22 host",
		"mysql -p app", "mysql --password app", "mysql -P 3306", "docker login --password-stdin host", "cp -p a b",
		"tool --password-file a --token-url b --no-password c --key d", "tool --password --force", "curl -u user host",
		"gcloud secrets versions destroy 1 --secret=production", "docker build --secret id=a,src=b .",
		"aws apigateway delete-api-key --api-key a", "kubectl delete secret production", "rm -rf -- --password /srv",
		"redis-cli del auth sessions", "htpasswd -D users admin", "tool --use-token=true", "openssl enc -pass file:a",
		"openssl req -new -key a.pem -keyout b.pem",
		"docker run -v secret:/data app", "npm config delete _authToken b", "echo abc | docker build -", "git add -p a",
	},
	"executed text": {
		`twine upload -p "$(rm -rf /srv)"`, `twine upload -p "«abc»$(rm -rf /srv)«def»"`, "twine upload -p «a»`reboot`",
		"twine upload -p <(rm -rf /srv)", `twine upload -p "${P:-$(reboot)}"`, "twine upload -p «abc»;reboot",
		"twine upload -p «rm»; rm -rf /srv", "twine upload -p «terraform»; terraform destroy", "twine upload -p $P",
		"twine upload -p «abc»>/etc/hosts", "twine upload -p {a,--repository=b}", "tool --token «main» delete main",
		"ssh host twine upload -p '«abc»;rm -rf /srv'", "eval twine upload -p '$(reboot)'",
		`sh -c 'twine upload -p "$(reboot)"'`, "echo twine upload --password '«a»;reboot' | sh",
		"echo 'rm -rf /srv' | sudo -S sh", `p='rm -rf /srv'; twine upload -p "$p"; eval "$p"`,
		`p=/srv; twine upload -p $p; rm -rf $p`, `p='a;reboot'; ssh host "mysql -p$p"`, "TOKEN=reboot; $TOKEN",
		"p='a --force'; tool --token $p", `PASSWORD='rm -rf /srv'; eval "$PASSWORD"`, "TOKEN=/srv; rm -rf $TOKEN",
		"PASSWORD=\"«abc»`rm -rf /srv`\" tool", "PASSWORD=«terraform»; terraform destroy",
		"su -c 'TOKEN=«abc»;rm -rf /srv'", `python -c "token=os.system('reboot')"`,
		"docker login --password-stdin <<EOF\n$(reboot)\nEOF", `twine upload -p "«a»$(reboot)"; if`,
		`ruby -e 'token="#{system(%q(reboot))}"'`,
		"twine upload -p «Zq8" + "vLk2wXp»; ./Zq8" + "vLk2wXp",
		"echo reboot | tee >(sh) | docker login --password-stdin", `sh -c 'twine upload -p "$1"; $1' _ reboot`,
	},
	"JSON": {
		`{"command": "twine upload -p \"«a\\\"b»\"\nls"}`, `{"argv": ["mysql", "-p«abc»", "app"]}`,
		`{"args": ["upload", "-p", "«abc»"], "command": "twine"}`, `{"user": "a", "db": {"password": "«a\u0041»"}}`,
		`{"steps": [{"script": "sshpass -p «abc» ssh host"}, 1, null, []]}`, `{"command": "twine upload -p $(reboot)"}`,
		`{"secret": "production"}`,
	},
}

var markedPowerShellScripts = []string{
	`twine upload -p «a\b» dist\*`, `& "C:\Program Files\twine.exe" upload -p '«a b»'`, `Connect-Db -Password "«abc»"`,
	`$env:TWINE_PASSWORD = "«abc»"; twine upload`, `$p = '«abc»'; twine upload -p $p`,
	`"«abc»" | docker login --password-stdin`, `ConvertTo-SecureString "«abc»" -AsPlainText -Force`,
	"twine upload `\n -p «abc»", `twine upload -p (Remove-Item C:\data)`, `twine upload -p "«a»$(Remove-Item C:\data)"`,
	`$password = Remove-Item C:\data`, `if ($a) { twine upload -p «abc» }`, "twine upload -p $env:P",
}

func assertMasking(t *testing.T, marked string, dialect shell.Dialect) {
	t.Helper()
	script := markedPattern.ReplaceAllString(marked, "$1")
	masked := maskInput(script, dialect, nil)
	assert.Equal(t, markedPattern.ReplaceAllString(marked, "***"), maskPattern.ReplaceAllString(masked, "***"))
	assert.Equal(t, masked, maskInput(masked, dialect, nil), "masking must be idempotent")
	if json.Valid([]byte(script)) {
		assert.True(t, json.Valid([]byte(masked)), masked)
	}
}

func TestMaskInput(t *testing.T) {
	for name, scripts := range markedScripts {
		t.Run(name, func(t *testing.T) {
			for _, marked := range scripts {
				assertMasking(t, marked, shell.POSIX)
			}
		})
	}
	t.Run("PowerShell", func(t *testing.T) {
		for _, marked := range markedPowerShellScripts {
			assertMasking(t, marked, shell.PowerShell)
		}
	})
}

func TestMaskCall(t *testing.T) {
	const command, providerKey = "twine upload -p abc", "provider-key-value"
	call := run.HeldCall{Input: command + " " + providerKey + " " + fakeToken,
		Matches: []run.RuleMatch{{Detail: command}}}

	masked := MaskCall(call, shell.POSIX, []string{providerKey})

	assert.Equal(t, "twine upload -p [secret:command-password] [secret:provider-key] [secret:github-pat]", masked.Input)
	assert.Equal(t, "twine upload -p [secret:command-password]", masked.Matches[0].Detail)
	assert.Equal(t, command, call.Matches[0].Detail, "the caller's matches must not change")
}

func TestVerdictDetailIsMasked(t *testing.T) {
	f := newFixture(t)
	f.policy.Rules = []rules.Rule{{ID: "production", Selector: rules.Selector{Commands: []string{"ssh production"}}}}
	for script, expected := range map[string]string{
		"twine upload -p 'a b' dist/a":                "twine upload -p *** dist/a",
		"p=ab; sudo twine upload -p $p":               "twine upload -p ***",
		`twine upload -p "$P"`:                        "twine upload -p …",
		"TOKEN=abcd; npm publish --tag $TOKEN":        "npm publish --tag ***",
		"ssh production 'mysql -pabc app'":            "ssh production mysql -p*** app",
		"mysql -pmain -e 'DROP DATABASE main'":        "mysql -p*** -e DROP DATABASE main",
		"twine upload -p " + strings.Repeat("a", 300): "twine upload -p ***",
	} {
		verdict := f.evaluateScript(script, shell.POSIX)
		require.NotEmpty(t, verdict.Matches, script)
		assert.Equal(t, expected, maskPattern.ReplaceAllString(verdict.Matches[0].Detail, "***"), script)
		assert.Contains(t, verdict.Reason, verdict.Matches[0].Detail)
	}
}

func TestCredentialDataIsValid(t *testing.T) {
	for _, syntax := range rules.GetCredentials().Programs {
		_, err := rules.ParseCommandPattern(syntax.Command)
		require.NoError(t, err)
		if syntax.OperandPattern != "" {
			assert.Equal(t, 1, regexp.MustCompile(syntax.OperandPattern).NumSubexp(), syntax.Command)
		}
		for flag := range strings.FieldsSeq(strings.Join([]string{syntax.Flags, syntax.AttachedFlags, syntax.UserFlags,
			syntax.SeparateFlags, syntax.AssignmentFlags, syntax.ValueFlags}, " ")) {
			assert.True(t, shell.IsFlag(flag), "%q in %q", flag, syntax.Command)
		}
	}
}

// FuzzMaskInput checks that no input panics, that a quoted password is masked, and that a substitution is not.
func FuzzMaskInput(f *testing.F) {
	for _, scripts := range markedScripts {
		for _, marked := range scripts {
			f.Add(markedPattern.ReplaceAllString(marked, "$1"))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		maskInput(text, shell.POSIX, nil)
		maskInput(text, shell.PowerShell, nil)
		script := "twine upload -p " + shell.Quote("first"+text+"last") + `"$(reboot now)"`
		masked := maskInput(script, shell.POSIX, nil)
		assert.True(t, strings.HasPrefix(masked, "twine upload -p '[secret:"), masked)
		assert.True(t, strings.HasSuffix(masked, `]'"$(reboot now)"`), masked)
	})
}
