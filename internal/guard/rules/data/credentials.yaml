# Where programs take credentials. rules/credentials.go describes the fields.

# A name of an option, a variable, a setting or a header is matched in snake case, with a leading underscore.
names: >-
  *password *passwd *passphrase *_pass *_pwd *_pw *_psk *storepass *keypass *sshpass *requirepass *masterauth
  *token *secret *apikey *_api_key *_access_key *_secret_key *_account_key *_auth_key *_authkey *_license_key
  *_encryption_key *_master_key *_app_key *_admin_key *_shared_key *_secret_string *_otp *_pat *_authorization
  _creds *_src_creds *_dest_creds _rediscli_auth
excludedNames: >-
  _no_* _ask_* _prompt_* _with_* _without_* _use_* _show_* _print_* _skip_* _generate_* _random_* _reset_* _delete_*
  _remove_* _revoke_* _rotate_* _renew_* _force_* _allow_* _save_* _store_password _enable_* _disable_* _require_*
  _manage_* _is_* _has_* _*_page_token _page_token _next_token _starting_token _*pull_secret _*existing_secret
  _*tls_secret _first_pass _second_pass _single_pass _multi_pass _two_pass

# The operands of these programs are paths or text, even if they resemble an option.
plainPrograms: echo printf rm rmdir unlink shred mv cp ln mkdir touch cat ls find grep egrep fgrep rg sed awk test [

programs:
  # Registries and package managers
  - {command: twine, flags: -p}
  - {command: "docker|podman|nerdctl|buildah|skopeo|oras|crane|regctl|helm|oc|cf|az|fly|hatch ... login", flags: -p}
  - {command: "docker|podman|nerdctl|buildah|docker-compose", assignmentFlags: -e --env --build-arg, plainNames: secret}
  - {command: "uv|poetry publish", flags: -p -t}
  - {command: pdm publish, flags: -P}
  - {command: hatch publish, flags: -a --auth}
  - {command: maturin publish|upload, flags: -p}
  - {command: "vsce|ovsx", flags: -p}
  - {command: "dotnet nuget push|delete", flags: -k -sk}
  - {command: "dotnet nuget add|update source", flags: -p}
  - {command: "choco|chocolatey push|apikey", flags: -k --key}
  - {command: nuget push, operandIndex: 2, valueFlags: -Source -src -ApiKey -Timeout -ConfigFile -Verbosity}
  - {command: nuget delete, operandIndex: 3, valueFlags: -Source -src -ApiKey -ConfigFile -Verbosity}
  - {command: nuget setapikey, operandIndex: 1}
  - {command: cargo login, operandIndex: 1, valueFlags: --registry, stdin: true}
  - {command: vault login !-method, operandIndex: 1, valueFlags: -address -namespace, stdin: true}
  - {command: "anaconda|vercel|codecov", flags: -t}
  - {command: "netlify|ntl", flags: --auth}
  - {command: "npm|pnpm|yarn|bun ... set", valueAfter: "*_auth *npmAuthIdent", hasSettings: true}
  - {command: "* config|configure|user-secrets|env:set|config:set !delete|unset|remove|rm", hasSettings: true}
  - {command: "setx|setenv", hasSettings: true}
  - {command: "poetry|composer|bundle config", valueAfter: "pypi-token.* github-oauth.* gitlab-token.* bearer.*"}
  - {command: "poetry|composer config http-basic.*", operandIndex: 3}
  - {command: pulumi config set --secret, operandIndex: 3, valueFlags: -s --stack -C --cwd, plainNames: secret}
  - {command: gh secret set, flags: -b --body, stdin: true}
  - {command: "gh auth login --with-token", stdin: true}
  - {command: "glab auth login", flags: -t, stdin: true}
  - {command: "wrangler|docker|podman ... secret put|create", stdin: true}
  - {command: ngrok, valueAfter: authtoken add-authtoken}

  # Databases and queues
  - command: mysql|mysqldump|mysqladmin|mysqlimport|mysqlshow|mysqlcheck|mysqlpump|mysqlsh|mysqlbinlog|mariadb*
    attachedFlags: -p --password
  - {command: "mysqladmin|mariadb-admin", valueAfter: password}
  - command: psql|pg_*|createdb|dropdb|createuser|dropuser|vacuumdb|reindexdb|clusterdb|pgcli
    attachedFlags: --password
  - {command: "mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|mongostat|mongofiles|mycli", flags: -p}
  - {command: "cqlsh|cypher-shell|beeline|couchbase-cli|rabbitmqadmin", flags: -p}
  - {command: influx, separateFlags: -p -t}
  - {command: "sqlcmd|bcp|osql|isql|mssql-cli|mosquitto_*", flags: -P}
  - {command: nodetool, flags: -pw}
  - {command: "redis-cli|valkey-cli|keydb-cli|redis-benchmark", flags: -a}
  - {command: "redis-cli|valkey-cli|keydb-cli auth", valueAfter: auth}
  - {command: "redis-cli|valkey-cli|keydb-cli auth * *", lastOperand: true}
  - {command: "sqlplus|sqlldr|expdp|impdp|rman", operandPattern: '^\w+/([^@]+)'}
  - {command: "rabbitmqctl add_user|change_password|authenticate_user", operandIndex: 2, valueFlags: -n --node}
  - {command: "etcdctl", userFlags: --user}
  # SQL statements in quoted text
  - {command: "create|alter user|role", valueAfter: password by}

  # HTTP, file transfer and remote access
  - {command: curl, userFlags: -u --user -U --proxy-user -E --cert, flags: --oauth2-bearer}
  - {command: "http|https|xh|curlie", userFlags: -a --auth}
  - {command: "ab", userFlags: -A -P}
  - {command: lftp, userFlags: -u, userSeparator: ","}
  - {command: "smbclient|rpcclient|smbget|net", userFlags: -U --user, userSeparator: "%"}
  - {command: "sshpass|ncftp*|rdesktop", flags: -p}
  - {command: "plink|pscp|psftp|putty", flags: -pw}
  - {command: "xfreerdp*|wlfreerdp|signtool", operandPattern: '^/p:(.+)', valueAfter: /p}
  - {command: "ldap*", flags: -w}
  - {command: ldappasswd, flags: -s -a}
  - {command: ipmitool, flags: -P}
  - {command: "snmp*", flags: -c -A -X}
  - {command: mc alias set, operandIndex: 5}
  - {command: nmcli !delete, hasSettings: true}

  # Cloud and cluster tools
  - {command: az keyvault secret set, flags: --value}
  - {command: aws ssm put-parameter, flags: --value}
  - {command: "aws apigateway", plainNames: api_key}
  - {command: "gcloud|kubectl|oc|helm|az|argocd", plainNames: secret}
  - {command: "kubectl|oc", assignmentFlags: --from-literal --env}
  - {command: "kubectl|oc ... create secret", userFlags: --from-literal, userSeparator: "="}
  - {command: helm, assignmentFlags: --set --set-string --set-literal}
  - {command: "terraform|tofu|terragrunt|packer", assignmentFlags: -var --var}
  - {command: "vault operator unseal", operandIndex: 2}
  - {command: "cast|forge", flags: --private-key --mnemonic}

  # Archives, keys and accounts
  - {command: "zip|unzip|zipcloak", flags: -P}
  - {command: "7z|7za|7zr|7zz|rar|unrar", attachedFlags: -p -hp}
  - {command: openssl, operandPattern: '(?s)^pass:(.+)', separateFlags: -k -K, plainNames: pass}
  - {command: openssl passwd, lastOperand: true, stdin: true}
  - {command: ssh-keygen, flags: -N -P}
  - {command: "gpg|gpg2 --passphrase-fd=0", stdin: true}
  - {command: "security unlock-keychain|create-keychain", flags: -p}
  - {command: "security add-generic-password|add-internet-password", flags: -w}
  - {command: security import, flags: -P}
  - {command: security set-key-partition-list, flags: -k}
  - {command: xcrun altool, flags: -p}
  - {command: htpasswd -b, lastOperand: true}
  - {command: htpasswd -i, stdin: true}
  - {command: "useradd|usermod|groupadd", flags: -p}
  - {command: net user * * !/delete, operandIndex: 2}
  - {command: "chpasswd|passwd|smbpasswd|kinit|cryptsetup", stdin: true}
  - {command: sudo -S|--stdin, stdinFirstLine: true}
  - {command: convertto-securestring, flags: -String, operandIndex: 0}
