package security_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

// ruleCase is a file's code, and the one finding that it gives, if any.
type ruleCase struct{ code, expected string }

func checkRules(t *testing.T, file string, wrap func(string) string, cases []ruleCase) {
	t.Helper()
	for _, c := range cases {
		document := toolkit.Document{Path: file, Content: wrap(strings.ReplaceAll(c.code, "´", "`"))}
		assert.Equal(t, security.RunEachRule(document, false), security.RunEachRule(document, true), c.code)
		env := tooltest.CreateProject(t, map[string]string{file: document.Content})
		result := tooltest.MustCallTool[security.Result](t, security.Server(), env, "scan_file",
			`{"filePath":"`+file+`"}`)
		var actual []string
		for _, f := range result.Findings {
			actual = append(actual, f.Rule+" "+string(f.Severity))
		}
		assert.Equal(t, c.expected, strings.Join(actual, ", "), c.code)
		assert.Empty(t, result.Skipped, c.code)
	}
}

func returnSourceUnchanged(code string) string { return code }

func TestScriptRules(t *testing.T) {
	checkRules(t, "app.ts", returnSourceUnchanged, []ruleCase{
		{"function f(id) { const q = ´SELECT * FROM users WHERE id = ${id}´; return db.query(q) }", "sql-injection high"},
		{
			"function f(name) { let q = 'select * from t where 1=1'; if (name) q += ´ and name like '%${name}%'´; db.all(q) }",
			"sql-injection high",
		},
		{
			"app.get('/', (req) => { const { sort } = req.query; db.query('SELECT * FROM t ORDER BY ' + sort) })",
			"sql-injection high",
		},
		{"const f = (n) => knex('t').whereRaw(´name = '${n}'´)", "sql-injection high"},
		{"const f = (id) => ´DELETE FROM t WHERE id = ${id}´", "sql-injection medium"},
		{"const f = (table) => db.query(´SELECT * FROM ${table}´)", "sql-injection medium"},
		{
			"const f = (t) => db.query(´SELECT * FROM information_schema.columns WHERE table_name = '${t}'´)",
			"sql-injection medium",
		},
		{"const f = (id) => db.query('SELECT * FROM users WHERE id = $1', [id])", ""},
		{"const f = (id) => db.query(sql´SELECT * FROM users WHERE id = ${id}´)", ""},
		{"const f = (id: number) => db.query(´SELECT * FROM ${TABLE} WHERE id = ${id}´)", ""},
		{"const f = (id) => db.query('SELECT * FROM t WHERE id = ' + db.escape(id))", ""},
		{"const f = (ids) => db.query(´SELECT * FROM t WHERE id IN (${ids.map(() => '?').join()})´, ids)", ""},
		{
			"function f(req) { const s = req.query.s; if (!known.includes(s)) return; db.query('SELECT a FROM t ORDER BY ' + s) }",
			"",
		},
		{"const f = (m) => el.querySelector(´a[title='${m}']´)", ""},
		{"rows().forEach((id) => db.query(´DELETE FROM t WHERE id = '${id}'´))", "sql-injection medium"},
		{"const f = (req) => req.body.ids.forEach((id) => db.query('DELETE FROM t WHERE id = ' + id))", "sql-injection high"},
		{"const f = (dir) => alert(´Select a file from '${dir}'´)", ""},
		{"function f(cart) { db.one(´INSERT INTO t VALUES ('${cart.mail}')´) }", "sql-injection high"},
		{"function f(row) { db.query(´DELETE FROM t WHERE id = ${row.id}´) }", "sql-injection medium"},
		{"function f() { db.query(´DELETE FROM t WHERE name = '${this.name}'´) }", "sql-injection medium"},
		{"const f = (t, v) => db.query(´DELETE FROM ${t} WHERE kind = '${v}'´)", "sql-injection medium"},
		{"const f = (v) => db.query(´UPDATE t SET a = 'v-${v}'´)", "sql-injection medium"},
		{"const f = (parent, args) => db.query('SELECT a FROM t ORDER BY ' + args.sort)", "sql-injection high"},
		{
			"const list = (s) => db.query('SELECT a FROM t ORDER BY ' + s)\nconst f = (req) => list(req.query.s)",
			"sql-injection high",
		},
		{
			"const list = (s) => db.query('SELECT a FROM t ORDER BY ' + s)\nconst f = (req) => other.list(req.query.s)",
			"sql-injection medium",
		},
		{"const f = (req) => db.query(´SELECT * FROM t WHERE id IN (${req.body.ids.map(() => '?').join()})´)", ""},
		{
			"function f(req) { if (ok(req.query.s)) db.query('SELECT a FROM t ORDER BY ' + req.query.s) }",
			"sql-injection high",
		},
		{"function f(req) { const { s } = req.query; validate(s); db.query('SELECT a FROM t ORDER BY ' + s) }", ""},
		{
			"function f(req) { const { s } = req.query; if (s === 'a' || s === 'b') db.query('SELECT a FROM t ORDER BY ' + s) }",
			"",
		},
		{
			"function f(req) { const { s } = req.query; if (s !== 'none') db.query('SELECT a FROM t ORDER BY ' + s) }",
			"sql-injection high",
		},

		{
			"import { exec as run } from 'node:child_process'\nconst f = (req) => run('ping ' + req.body.host)",
			"command-injection high",
		},
		{
			"const run = require('util').promisify(require('child_process').exec)\nconst f = (d) => run(´ls ${d}´)",
			"command-injection medium",
		},
		{
			"import cp from 'child_process'\nconst f = (req) => cp.spawn('/bin/sh', ['-c', req.query.c])",
			"command-injection high",
		},
		{
			"import { spawn } from 'child_process'\nconst f = (req) => spawn('ls ' + req.query.d, { shell: true })",
			"command-injection high",
		},
		{"import { execFile } from 'child_process'\nconst f = (req) => execFile('git', ['-c', 'a=' + req.query.d])", ""},
		{"import 'child_process'\nconst f = (s) => regex.exec('a' + s)", ""},
		{"function exec(s) {}\nconst f = (s) => exec('a' + s)", ""},
		{"const f = (req) => eval(req.body.code)", "code-injection high"},

		{"el.innerHTML = decodeURIComponent(location.hash.slice(1))", "html-injection high"},
		{"const f = (req, res) => res.send('Hello ' + req.query.name)", "html-injection high"},
		{"const p = new URLSearchParams(location.search); el.innerHTML = '<b>' + p.get('q') + '</b>'", "html-injection high"},
		{"const p = new URLSearchParams(location.search); el.innerHTML = '<a href=\"?' + p + '\">next</a>'", ""},
		{"function f(ctx) { ctx.body = ´<b>${ctx.query.name}</b>´ }", "html-injection high"},
		{"function f(req) { save(´<b>${req.query.name}</b>´) }", "html-injection medium"},
		{"function f(name) { el.innerHTML = ´<b>${name}</b>´ }", "html-injection medium"},
		{"function f(name) { el.innerHTML = ´<b>${escapeHtml(name)}</b>´; el.innerHTML = '' }", ""},

		{
			"import { createHash } from 'crypto'\nconst f = (password) => createHash('md5').update(password).digest()",
			"weak-crypto high",
		},
		{"crypto.createHash('sha1').update(file)", "weak-crypto medium"},
		{"crypto.createCipheriv('aes-128-ecb', k, null)", "weak-crypto medium"},
		{"crypto.createHmac('sha1', k); crypto.createHash('sha256'); crypto.createCipheriv('aes-256-gcm', k, iv)", ""},

		{"const id = '550e8400-e29b-41d4-a716-446655440000', url = 'postgresql://localhost/app'", ""},
	})
	checkRules(t, "view.jsx", returnSourceUnchanged,
		[]ruleCase{{"const A = ({ html }) => <p dangerouslySetInnerHTML={{ __html: html }} />",
			"html-injection medium"}})
	checkRules(t, "migrations/1.js", returnSourceUnchanged,
		[]ruleCase{{"const f = (id) => db.query('SELECT * FROM t WHERE id = ' + id)", "sql-injection medium"}})
	checkRules(t, "scripts/fill.js", returnSourceUnchanged, []ruleCase{
		{"const f = (id) => db.query('SELECT * FROM t WHERE id = ' + id)", "sql-injection medium"},
		{"const f = (req) => db.query('SELECT * FROM t WHERE id = ' + req.query.id)", "sql-injection high"},
	})
	checkRules(t, "db.test.js", returnSourceUnchanged,
		[]ruleCase{{"const f = (id) => db.query('SELECT * FROM t WHERE id = ' + id)", "sql-injection medium"}})
}

func TestPythonRules(t *testing.T) {
	checkRules(t, "app.py", returnSourceUnchanged, []ruleCase{
		{"def f(name):\n  q = f\"SELECT * FROM users WHERE name = '{name}'\"\n  cursor.execute(q)", "sql-injection high"},
		{"def f(a, b): cursor.execute('UPDATE t SET a = %d WHERE b = %s' % (a, b))", "sql-injection high"},
		{"def f(a): cursor.execute('INSERT INTO t VALUES (1, \"{x}\")'.format(x=a))", "sql-injection high"},
		{"def f(a): cursor.execute('SELECT * FROM t WHERE a = %s', (a,))", ""},
		{"def f(a, b: int): cursor.execute(f'SELECT * FROM t WHERE a = {int(a)} AND b = {b} AND c = {a:d}')", ""},
		{"def f(a): cursor.execute(t'SELECT * FROM t WHERE a = {a}')", ""},
		{"import sqlalchemy\ndef resolve_a(self, info, q): rows.filter(text(\"title = '%s'\" % q))", "sql-injection high"},
		{"def resolve_a(self, info, n=10): cursor.execute(f'SELECT a FROM t LIMIT {n}')", "sql-injection medium"},

		{"import os\ndef f():\n  a, b = request.json['a'], 'x'\n  os.system(b)\n  os.system(a)", "command-injection high"},
		{"def mutate(self, info, a): helpers.run_cmd('ps {}'.format(a))", "command-injection high"},
		{"import os\ndef sh(c): os.system(c); sh(c)\ndef f(): sh('nmap ' + request.POST['ip'])", "command-injection high"},
		{
			"import os\nclass A:\n  def sh(self, c): os.system(c)\n  def f(self): self.sh(c=request.args['c'])",
			"command-injection high",
		},
		{"import os\ndef sh(c, log): os.system(c)\ndef f(): sh('ls', request.args['c'])", ""},
		{"import os\ndef f(): os.system('ping ' + request.args.get('host'))", "command-injection high"},
		{
			"from subprocess import run\n@app.get('/p/{host}')\ndef f(host): run(f'ping {host}', shell=True)",
			"command-injection high",
		},
		{"import subprocess as sp\ndef f(d): sp.call(['bash', '-c', 'ls %s' % d])", "command-injection medium"},
		{"import os\ndef f(): os.system('ls ' + request.args['d'])  # noqa: S607", "command-injection high"},
		{"import os\ndef f(): os.system('ls ' + request.args['d'])  # noqa: S607, S605", "command-injection medium"},
		{"import os\ndef f(): os.system('ls ' + request.args['d'])  # nosec", "command-injection medium"},
		{"import os\ndef f(user_input): os.system('ls ' + user_input)", "command-injection high"},
		{"import os\ndef f(): os.popen('dig ' + tidy(request.POST['d']))", "command-injection medium"},
		{"import subprocess\ndef f(d): subprocess.run(['ls', d]); subprocess.run(f'ls {shlex.quote(d)}', shell=True)", ""},

		{"@app.route('/<name>')\ndef f(name): return f'<h1>{name}</h1>'", "html-injection high"},
		{"@app.route('/<int:n>')\ndef f(n): return f'<h1>{n}</h1>'", ""},
		{"def f(name): return mark_safe('<b>%s</b>' % name)", "html-injection medium"},

		{"def f(request): return mark_safe('?' + request.GET.urlencode())", ""},
		{"import hashlib\ndef f(password): return hashlib.md5(password.encode())", "weak-crypto high"},
		{"import hashlib\ndef is_pwned(password): return hashlib.sha1(password.encode())", "weak-crypto medium"},
		{
			"import hashlib\ndef f(a, password): return hashlib.sha1('{}{}'.format(password, a).encode())",
			"weak-crypto medium",
		},
		{"def f(request): send(HttpResponse('<b>%s</b>' % request.GET['a']))", "html-injection high"},
		{"from Crypto.Cipher import AES\nAES.new(k, AES.MODE_ECB)", "weak-crypto medium"},
		{"from Crypto.Cipher import DES\nDES.new(k)", "weak-crypto medium"},
		{"import hashlib\nhashlib.md5(data, usedforsecurity=False)", ""},
	})
}

func TestGoRules(t *testing.T) {
	inFunction := func(code string) string {
		return "package a\nimport (\"crypto/des\"; \"html/template\")\nfunc f(w http.ResponseWriter, r *http.Request, name, password string, id int) {\n" + code + "\n}"
	}
	checkRules(t, "app.go", inFunction, []ruleCase{
		{`q := fmt.Sprintf("SELECT * FROM users WHERE name = '%s'", name); db.QueryContext(ctx, q)`, "sql-injection high"},
		{`db.Exec("DELETE FROM t WHERE id = " + r.URL.Query().Get("id"))`, "sql-injection high"},
		{`db.Where(fmt.Sprintf("id = %[2]d AND name = '%[1]s'", name, id))`, "sql-injection high"},
		{`db.Query(fmt.Sprintf("SELECT %s FROM t WHERE id = %v AND n = $%d", columns, id, len(name)), name)`, ""},
		{`db.Query(fmt.Sprint("SELECT * FROM t WHERE name = '" + name + "'"))`, "sql-injection high"},
		{`db.QueryRow("SHOW TABLES LIKE '" + name + "'")`, "sql-injection medium"},
		{`db.Query("SELECT * FROM t WHERE name = ?", name)`, ""},
		{`exec.Command("sh", "-c", "ping "+r.FormValue("host"))`, "command-injection high"},
		{`exec.Command("ping", "-c", r.FormValue("count"))`, ""},
		{`fmt.Fprintf(w, "<h1>%s</h1>", r.FormValue("n"))`, "html-injection high"},
		{`fmt.Fprintf(w, "<h1>%s</h1>", html.EscapeString(r.FormValue("n")))`, ""},
		{`_ = template.HTML(name)`, "html-injection medium"},
		{`_ = md5.Sum([]byte(password))`, "weak-crypto high"},
		{`_ = md5.Sum([]byte(fmt.Sprintf("%s:%s", name, password)))`, "weak-crypto medium"},
		{`_ = md5.Sum([]byte(password)) // #nosec G401`, "weak-crypto medium"},
		{`des.NewCipher(k)`, "weak-crypto medium"},
		{`el.innerText = name; eval(name); exec("ls " + name)`, ""},
	})
}

func TestOnlyRestrictiveConditionsValidate(t *testing.T) {
	const blocked, advisory = "sql-injection high", "sql-injection medium"
	const pythonHelpers = "def is_present(v):\n    return v is not None\ndef ok(v):\n    return v in COLUMNS\n"
	checkRules(t, "app.py", func(condition string) string {
		return pythonHelpers + "def f(cursor):\n    name = request.args['name']\n    if " + condition +
			":\n        cursor.execute(f\"SELECT a FROM t WHERE name = '{name}'\")\n"
	}, []ruleCase{
		{"is_present(name)", blocked}, {"should_search(name)", blocked}, {"isinstance(name, str)", blocked},
		{"name.startswith('a')", blocked}, {"'@' in name", blocked}, {"invalidate_cache(name)", blocked},
		{"name in COLUMNS or debug", blocked}, {"name in request.args", blocked},
		{"not name or name in COLUMNS", advisory},
		{"ok(name)", advisory}, {"name in COLUMNS", advisory}, {"name.isalnum()", advisory},
		{"is_valid_name(name)", advisory},
		{"not is_invalid(name)", advisory}, {"re.fullmatch(r'[a-z]+', name)", advisory},
	})
	checkRules(t, "app.py", returnSourceUnchanged, []ruleCase{
		{
			"def f(db, name):\n    if is_present(name):\n        db.execute(f\"SELECT a FROM t WHERE name = '{name}'\")",
			blocked,
		},
	})
	checkRules(t, "app.js", func(condition string) string {
		return "const ok = (v) => /^[a-z]+$/.test(v)\nfunction f(req) { const { s } = req.query; if (" + condition +
			") db.query('SELECT a FROM t ORDER BY ' + s) }"
	}, []ruleCase{
		{"!isEmpty(s)", blocked}, {"s.includes('a')", blocked},
		{"ok(s)", ""}, {"columns.has(s)", ""}, {"Number.isInteger(s)", ""}, {"validator.isUUID(s)", ""},
	})
}

func TestValidationBranchScope(t *testing.T) {
	const blocked, advisory = "sql-injection high", "sql-injection medium"
	checkRules(t, "app.py", func(body string) string {
		return "def f(cursor):\n    name = request.args['name']\n    " +
			strings.ReplaceAll(body, "QUERY", `cursor.execute(f"SELECT a FROM t WHERE name = '{name}'")`) + "\n"
	}, []ruleCase{
		{"if name not in cache: QUERY", blocked},
		{"if not name.isalnum(): QUERY", blocked},
		{"if is_unknown(name): QUERY", blocked},
		{"if name != 'a' and name != 'b': QUERY", blocked},
		{"if name in cache: return cache[name]\n    QUERY", blocked},
		{"if name in cache: log()\n    else: QUERY", blocked},
		{"return cache[name] if name in cache else QUERY", blocked},
		{"if is_candidate(name): QUERY", blocked},
		{"if check_ownership(name): QUERY", blocked},
		{"if is_shallow(name): QUERY", blocked},
		{"if name not in COLUMNS: abort(400)\n    QUERY", advisory},
		{"if name not in COLUMNS: name = 'id'\n    QUERY", advisory},
		{"if name and not name.isalnum(): raise ValueError()\n    QUERY", advisory},
		{"if name != 'a' and name != 'b': return\n    QUERY", advisory},
		{"if name in COLUMNS: log()\n    else: return\n    QUERY", advisory},
		{"if re.search('[^a-z]', name) or BAD.match(name): return\n    QUERY", advisory},
	})
	checkRules(t, "app.js", func(body string) string {
		return "function f(req) { const { s } = req.query; " +
			strings.ReplaceAll(body, "QUERY", "db.query('SELECT a FROM t ORDER BY ' + s)") + " }"
	}, []ruleCase{
		{"if (!cache.has(s)) QUERY", blocked},
		{"if (isVip(s)) QUERY", blocked},
		{"revalidatePath(s); QUERY", blocked},
		{"if (cache.has(req.query.a)) return; db.query('SELECT a FROM t ORDER BY ' + req.query.a)", blocked},
		{"if (isNaN(s)) return; QUERY", ""},
		{"if (columns.indexOf(s) < 0) return; QUERY", ""},
		{"if (columns.has(s)) connect(() => QUERY)", ""},
	})
}
