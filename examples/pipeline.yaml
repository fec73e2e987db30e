# A GitHub Actions workflow for a repository that Lockstep follows. It needs a runner that
# has `lockstep`, and for the second job the secret KUBECONFIG_FILE, of an account that may
# list Reports, CommitRecords, GitRepositories and Kustomizations.
name: Deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  diff:
    if: github.event_name == 'pull_request'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # It fails if an app would no longer build.
      - run: lockstep diff "origin/$GITHUB_BASE_REF...HEAD" -o markdown >>"$GITHUB_STEP_SUMMARY"

  wait:
    if: github.event_name == 'push'
    runs-on: self-hosted
    steps:
      - run: printenv KUBECONFIG_FILE >"$RUNNER_TEMP/kubeconfig"
        env:
          KUBECONFIG_FILE: ${{ secrets.KUBECONFIG_FILE }}
      - run: lockstep wait --commit "$GITHUB_SHA" --timeout 15m --kubeconfig "$RUNNER_TEMP/kubeconfig"
