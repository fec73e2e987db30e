#!/usr/bin/env bash
# Installs Lockstep outside the checkout in both ways, and has each take a repository from
# `connect` to a verdict, and follow docs/getting-started.md. `make check-install` runs it
# after `make dist`.
set -euo pipefail
cd "$(dirname "$0")/.."
module=$(go list -m)
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
mkdir "$outside"/{archive,module,repository}

(cd dist && $(command -v sha256sum || echo shasum -a 256) -c checksums.txt)
tar -xzf dist/*_"$(go env GOOS)_$(go env GOARCH)".tar.gz -C "$outside/archive"

# The checkout may be shallow, or have changes, so its files get a repository of their own.
git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf - | tar -xf - -C "$outside/repository"
(
	cd "$outside/repository"
	export GIT_CONFIG_GLOBAL=/dev/null
	git init --quiet --initial-branch=main
	git add --all
	git -c user.name=Developer -c user.email=developer@example.invalid commit --quiet --message=Install
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
	commit=$(git rev-parse HEAD)
	cd ..
	GONOPROXY="$module" GONOSUMDB="$module" GOBIN="$outside/module" go install "$module/cmd/lockstep@$commit"
)

for way in archive module; do
	"$outside/$way/lockstep" version
	LOCKSTEP_BIN="$outside/$way/lockstep" go test -count=1 -run='FromConnect|GettingStarted' ./test/integration/command ./test/integration/examples
done
