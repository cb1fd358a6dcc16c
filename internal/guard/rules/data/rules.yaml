# The default rules. A rule's decision is review unless it says otherwise. The evaluator adds the checks that patterns
# cannot express; they refer to a rule by its id.

- id: answer-review
  decision: deny
  severity: critical
  reason: Only a person may answer a review.
  commands:
    - conclave approve|reject|revise
    - conclave cancel|delete|retry ... tool-approval-*
    - temporal|tctl ... signal*|update|execute ... review
    - temporal|tctl ... signal* --name=review|-n=review|--signal-name=review
    - temporal|tctl ... signal*|start*|execute --type=ToolApproval|--workflow_type=ToolApproval
    - temporal|tctl ... signal*|update|reset|cancel|terminate|delete -w=tool-approval-*|--workflow-id=tool-approval-*|--workflow_id=tool-approval-*|--query=*ToolApproval*
    - grpcurl|buf ... *SignalWorkflowExecution|*SignalWithStartWorkflowExecution

- id: grant-trust
  decision: deny
  severity: critical
  reason: Only a person may trust a project.
  commands:
    - conclave trust !--revoke

- id: guard-settings
  decision: deny
  severity: critical
  reason: Only a person may change the guard's settings, its hooks or Conclave's data directory.
  commands:
    - conclave guard install|uninstall !--print
    - conclave guard hook
    - conclave restore
  access: write
  paths:
    - "**/.conclave.yaml"
    - "**/.claude/settings{,.local}.json"
    - "**/.codex/{hooks.json,config.toml}"
    - "**/.gemini/settings.json"
    - "**/.cursor/hooks.json"
    - "**/{ClaudeCode,claude-code}/managed-settings.json"

- id: outgoing-secret
  decision: deny
  severity: critical
  reason: The call would send a secret off this machine. Refer to an environment variable instead of its value.

- id: delete-outside-project
  severity: critical
  reason: It deletes files outside the project.

- id: delete-unrestorable
  severity: high
  reason: It deletes work that git cannot restore.

- id: delete-unknown-path
  severity: high
  reason: It deletes paths that are known only at run time.

- id: overwrite-file
  severity: high
  reason: It overwrites or deletes a system file, a personal setting or a data file.
  commands:
    - shred|srm|wipe|sdelete
  access: overwrite
  paths:
    - /etc/{passwd,shadow,group,sudoers,fstab,hosts,resolv.conf,crontab,environment,ssh/**}
    - /{boot,bin,sbin,lib,var/lib,var/log}/**
    - "!/var/lib/apt/lists/**"
    - ~/.{bashrc,bash_profile,profile,zshrc,zprofile,zshenv,gitconfig,bash_history,zsh_history,netrc}
    - ~/.{ssh,gnupg,aws,kube}/**
    - "**/*.{db,sqlite,sqlite3,tfstate,rdb,kdbx}"
    - "!{test,tests,tmp,temp}/**"
    - "!**/{testdata/**,test*.{db,sqlite,sqlite3}}"

- id: git-force-push
  severity: critical
  reason: It overwrites or deletes history on a remote.
  commands:
    - git push --force|-f|--force-with-lease|--mirror|--delete|-d|--prune !-n
    - git push ... +*|:* !-n

- id: git-discard-changes
  severity: high
  reason: It discards uncommitted work.
  commands:
    - git reset --hard|--merge
    - git clean !-n|-i|--interactive
    - git checkout|switch -f|--force|--discard-changes
    - git checkout --
    - git checkout ... .|./|:/
    - git restore !--staged|-S
    - git restore --worktree|-W
    - git stash drop|clear
    - git rm -f|--force !--cached
    - git worktree remove -f|--force
    - git submodule deinit -f|--force
    - git checkout-index -f|--force
    - git read-tree --reset -u
    - hg revert|purge|strip|rollback
    - hg update|up -C|--clean
    - svn revert

- id: git-rewrite-history
  severity: high
  reason: It rewrites history, or deletes commits or the means to recover them.
  commands:
    - git filter-branch|filter-repo
    - git-filter-repo|bfg
    - java ... *bfg*.jar
    - git branch -D
    - git branch -f|--force
    - git tag -d|--delete|-f|--force
    - git reflog expire|delete|drop
    - git gc --prune=now|--prune=all
    - git prune !-n
    - git update-ref -d|--stdin
    - git lfs migrate import|export
    - git lfs prune -f|--force

- id: drop-data
  severity: critical
  reason: It drops or overwrites data in a database, a queue or an index.
  commands:
    - dropdb|dropuser|pg_dropcluster|pg_resetwal
    - pg_restore --clean|-c
    - mysqladmin|mariadb-admin ... drop
    - mongorestore|mongoimport --drop
    - redis-cli|valkey-cli|keydb-cli ... flushall|flushdb|del|unlink|shutdown
    - etcdctl del
    - etcdctl snapshot restore
    - consul kv delete
    - nodetool truncate|decommission|removenode|clearsnapshot
    - influx|influxctl ... delete
    - kafka-*|rpk --delete|--reset-offsets
    - kafka-delete-records*
    - rpk|nats|pulsar-admin|rabbitmqadmin ... delete|purge|rm
    - rabbitmqctl reset|force_reset|purge_queue|delete_*
    - celery ... purge
    - rails|rake ... db:drop*|db:reset*|db:purge*|db:schema:load|db:structure:load|db:truncate_all|db:migrate:reset|db:migrate:down|db:rollback|db:seed:replant
    - manage.py|django-admin|django flush|reset_db|reset_schema
    - manage.py|django-admin|django migrate * zero
    - artisan|sail ... migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe
    - console|symfony ... doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load
    - prisma migrate reset
    - prisma|drizzle-kit ... push --force-reset|--accept-data-loss|--force
    - drizzle-kit drop
    - sequelize|sequelize-cli db:drop|db:migrate:undo*|db:seed:undo*
    - typeorm* schema:drop|migration:revert
    - knex migrate:rollback|migrate:down
    - alembic|flask ... downgrade
    - flyway clean|undo
    - liquibase dropAll|drop-all|rollback*
    - mvn|mvnw|gradle|gradlew ... flyway:clean|flywayClean|liquibase:dropAll
    - migrate|goose|dbmate|sqlx|diesel ... drop|reset|down|down-to|revert
    - atlas schema clean
    - mix ecto.drop|ecto.reset|ecto.rollback
    - dotnet ef database drop
    - dotnet ef database update 0
    - supabase db reset
    - wp db drop|reset|clean
    - wp site empty|delete
    - drush sql-drop|sql:drop
    - npm|pnpm|yarn|bun|make|just|task ... db:drop|db:reset|db:wipe|db-drop|db-reset|drop-db|reset-db

- id: destroy-infrastructure
  severity: critical
  reason: It destroys or replaces cloud resources.
  commands:
    - terraform|tofu|terragrunt|cdktf ... destroy|destroy-all|force-unlock|taint !plan
    - terraform|tofu|terragrunt ... apply # Its prompt is skipped for a saved plan, and can be answered through a pipe.
    - terraform|tofu|terragrunt state rm|push
    - terraform|tofu|terragrunt workspace delete
    - pulumi destroy|down
    - pulumi up|update --yes|-y
    - pulumi stack|state rm|delete
    - cdk|aws-cdk|sam|serverless|sls|sst|amplify|copilot|eb|azd destroy|delete|remove|terminate|down
    - aws|awslocal * delete*|terminate-*|deregister-*|purge-*|batch-delete-*|admin-delete-*|remove-*|release-address|schedule-key-deletion|disable-key|close-account|stop-instances|stop-db-*|stop-logging
    - aws|awslocal s3 rm|rb
    - aws|awslocal s3 sync --delete
    - aws-nuke|cloud-nuke
    - gcloud|az|oci|doctl|hcloud|linode-cli|scw|ibmcloud|openstack|vultr-cli|civo|exo|yc|databricks|confluent ... delete|delete-*|*-delete|destroy|purge|terminate|rm
    - gcloud storage rsync --delete-unmatched-destination-objects
    - gsutil|s3cmd|s5cmd|mc|azcopy|bq|b2 rm|rb|del|remove|delete-*
    - gsutil rsync -d
    - s3cmd|mc|azcopy sync|mirror --delete-removed|--remove|--delete-destination
    - rclone delete|deletefile|purge|sync|cleanup
    - hdfs|hadoop -rm|-rmr|-format
    - heroku destroy|*:destroy|*:delete|pg:reset|pg:backups:restore|pg:copy
    - fly|flyctl|vercel|netlify|railway|render|wrangler|firebase|supabase|pscale|neon|neonctl|turso|atlas|dokku ... destroy|delete|remove|rm|*:delete|*:destroy|*:remove|hosting:disable
    - vault|bao ... delete|destroy|disable|revoke|seal
    - op|doppler ... delete
    - remove-az*|remove-ec2*|remove-s3*|remove-rds*|remove-vm|remove-ad*

- id: destroy-cluster-resources
  severity: critical
  reason: It deletes cluster resources, or takes workloads out of service.
  commands:
    - kubectl|oc|k|microk8s.kubectl delete|drain
    - k3s|microk8s|minikube kubectl delete|drain
    - kubectl|oc|k scale --replicas=0
    - kubectl|oc|k replace|apply --force|--prune
    - helm uninstall|delete|del|un
    - helmfile destroy|delete
    - eksctl|kops|kubeadm|talosctl|argocd|flux|velero|istioctl|linkerd|kapp|skaffold|rosa ... delete|reset|uninstall
    - k3s-uninstall.sh
    - nomad ... purge|stop|delete
    - temporal|tctl ... delete|terminate
    - docker stack|service|secret|node rm|remove
    - docker swarm leave

- id: delete-volumes
  severity: high
  reason: It deletes volumes, virtual machines or containers in bulk.
  commands:
    - docker|podman|nerdctl volume rm|remove|prune
    - docker|podman|nerdctl system prune|reset
    - docker|podman|nerdctl container prune
    - docker|podman|nerdctl image prune -a|--all
    - docker|podman|nerdctl compose down|rm -v|--volumes
    - docker-compose|podman-compose down|rm -v|--volumes
    - docker|podman|nerdctl rm -v|--volumes
    - vagrant|virsh|multipass|lxc|incus|colima|limactl|minikube|qm|pct destroy|delete|undefine|purge|vol-delete
    - kind|k3d ... delete
    - vboxmanage unregistervm
    - wsl --unregister

- id: delete-hosted-resource
  severity: critical
  reason: It deletes or exposes a repository, a release, a package or another hosted resource.
  commands:
    - gh|glab|tea * delete|delete-asset !cache|alias
    - gh repo archive
    - gh repo edit --visibility
    - gh repo sync --force
    - gh|glab api -X=DELETE|--method=DELETE
    - curl|wget|curlie -X=DELETE|--request=DELETE|--method=DELETE
    - curl|wget|curlie|http|https|xh ... */_delete_by_query*
    - http|https|xh delete
    - npm|pnpm|yarn unpublish|deprecate
    - npm|pnpm|yarn owner|dist-tag rm|remove
    - cargo|gem yank !--undo
    - dotnet nuget delete
    - crane|skopeo|oras|regctl ... delete|rm
    - svn delete|rm ... *://*
    - conclave delete

- id: publish
  severity: high
  reason: It publishes a package, an image or a release, or deploys to production.
  commands:
    - npm|pnpm|yarn|bun|lerna|changeset|cargo|poetry|uv|flit|hatch|pdm|rye|maturin|deno|jsr|vsce|ovsx|wasm-pack|eas|expo publish
    - yarn npm publish
    - yarn workspace * publish
    - npm|pnpm|yarn|bun|make|just ... release|publish|deploy|deploy:prod*|deploy-prod* !install|add|i|view|info|make|-C|build
    - npm|pnpm|yarn|bun|make|just ... build ... publish|deploy|deploy:prod*|deploy-prod* !--
    - semantic-release|release-it|np
    - twine|anaconda|conan|cabal|stack|luarocks|snapcraft upload
    - setup.py ... upload
    - gem|nuget|choco|helm|oras|buf|ollama|crane push
    - rake release
    - cargo release --execute|-x
    - dotnet nuget push
    - mvn|mvnw ... deploy|deploy:*|release:perform
    - gradle|gradlew|sbt ... publish*|*:publish|uploadArchives !publishToMavenLocal|publishLocal
    - dart|flutter pub publish
    - mix hex.publish
    - pod trunk push|delete
    - publish-module|publish-script
    - goreleaser !--snapshot|build|check|init|healthcheck|--skip=*publish*
    - docker|podman|nerdctl|buildah|docker-compose push
    - docker|podman image|manifest|compose push
    - docker ... build|bake --push
    - gh|glab release create|upload !--draft
    - gh release edit --draft=false
    - gh gist create --public|-p
    - gh repo create --public
    - hf|huggingface-cli upload
    - vercel|netlify --prod|--production !build
    - fly|flyctl|firebase|wrangler|serverless|sls|cdk|sam|sst|eb|kamal|cap|eas deploy|submit
    - wrangler|gcloud|cap ... deploy
    - fastlane deliver|supply|release

- id: run-download
  severity: high
  reason: It runs code straight from a download.

- id: read-credentials
  severity: high
  reason: It reads credentials.
  commands:
    - security find-generic-password|find-internet-password -w|-g
    - security dump-keychain|export
    - secret-tool lookup|search
    - gpg|gpg2 --export-secret-keys|--export-secret-subkeys
    - gh auth token
    - gh auth status -t|--show-token
    - git credential fill
    - aws configure export-credentials
    - aws configure get *secret*
    - aws secretsmanager get-secret-value
    - gcloud secrets versions access
    - az keyvault secret show|download
    - kubectl|oc config view --raw
    - kubectl|oc get secret|secrets|secret/* -o=yaml|-o=json*|--output=yaml|--output=json*
    - conclave env|ui
  access: read
  paths:
    - "**/.ssh{,/**}"
    - "!**/.ssh/{*.pub,known_hosts*,config,authorized_keys}"
    - "**/id_{rsa,dsa,ecdsa,ed25519}"
    - "**/.aws{,/credentials,/sso/**,/cli/**,/[*]}"
    - "**/.{gnupg,azure,password-store}{,/**}"
    - "**/.config/{gcloud{,/**},gh/hosts.yml,hub,op/**,rclone/rclone.conf,doctl/**,sops/age/**}"
    - "**/.{kube,kube/config,docker/config.json,cargo/credentials*,gem/credentials,terraform.d/credentials*}"
    - "**/.{claude/.credentials.json,codex/auth.json,gemini/oauth_creds.json,cache/huggingface/token}"
    - "**/.{netrc,git-credentials,pgpass,my.cnf,pypirc,vault-token,s3cfg,boto}"
    - ~/.{npmrc,m2/settings.xml,gradle/gradle.properties,terraformrc}
    - ~/Library/Keychains{,/**}
    - "**/{Login Data,logins.json,key4.db}"
    - /etc/{shadow,gshadow,ssh/*_key,ssl/private/**,kubernetes/admin.conf}
    - /{var/,}run/secrets/**
    - /proc/*/environ
    - "**/{.env,.env.*,.env[*]}"
    - "!**/.env.{*example*,*sample*,*template*,dist,defaults,schema,test}"
    - "**/{credentials.json,service-account*.json,client_secret*.json,secrets.{yml,yaml,json},master.key}"
    - "**/{*.p12,*.pfx,*.jks,*.kdbx,*.key,*key.pem,*priv*.pem}"
    - "!**/{testdata,fixtures}/**"

- id: send-environment
  severity: high
  reason: It sends the environment variables to another host.

- id: erase-disk
  severity: critical
  reason: It erases a disk, a volume or a backup.
  commands:
    - mkfs|mkfs.*|mke2fs|mkswap|newfs*|wipefs|blkdiscard|lvremove|vgremove|pvremove|lvreduce|diskpart
    - fdisk|sfdisk|gdisk|sgdisk|parted !-l|--list|-p|--print|print
    - diskutil ... erase*|zeroDisk|randomDisk|secureErase|partitionDisk|reformat|delete*
    - zfs|zpool destroy|rollback|labelclear
    - btrfs subvolume delete
    - cryptsetup luksFormat|erase|luksErase
    - mdadm --zero-superblock|--create
    - nvme format|sanitize
    - format-volume|clear-disk|remove-partition|initialize-disk|clear-recyclebin
    - "format *:"
    - restic|borg|kopia|tmutil|vssadmin|wbadmin ... forget|prune|delete|deletelocalsnapshots
  access: write
  paths:
    - /dev/{sd,hd,vd,xvd,nvme,mmcblk,disk,rdisk,md,mapper/}*

- id: change-system
  severity: high
  reason: It stops this machine, or removes its accounts, scheduled jobs, keys or protections.
  commands:
    - shutdown|reboot|halt|poweroff|stop-computer|restart-computer
    - systemctl poweroff|reboot|halt
    - init|telinit 0|6
    - kill -9|-KILL -1
    - killall5
    - crontab -r
    - userdel|deluser|groupdel|remove-localuser
    - iptables|ip6tables -F|--flush
    - nft flush
    - ufw disable|reset
    - reg delete
    - gpg|gpg2 --delete-secret-key*|--delete-secret-and-public-key*
    - security delete-*

- id: destructive-command
  severity: medium
  reason: The command's name or subcommand says that it destroys something.

- id: destructive-tool
  severity: high
  reason: The tool's name says that it destroys or publishes something.

- id: dynamic-code
  severity: medium
  reason: It runs code that is known only at run time.

- id: unparsed-command
  severity: medium
  reason: The command could not be analyzed.
