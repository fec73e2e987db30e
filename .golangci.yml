version: "2"

run:
  allow-serial-runners: true
  build-tags: [e2e, openapi, differential, browser]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lockstep-gitops/lockstep]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - exptostd
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - loggercheck
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - predeclared
    - reassign
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # Some deprecated names are used on purpose. Whether staticcheck sees that
      # depends on its cache, so a nolint comment would at times count as unused.
      - linters: [staticcheck]
        path: reconcilers/internal/lifecycle/controller\.go
        text: "SA1019.*GetEventRecorderFor"
      - linters: [staticcheck]
        path: sync/internal/forge/provider/settings\.go
        text: "SA1019.*Proxy"
      - linters: [staticcheck]
        path: sync/internal/forge/gitlab_checks\.go
        text: "SA1019.*Bridge"
      - linters: [staticcheck]
        path: kustomize/internal/render/(patches|kustomization|remote)\.go
        text: "SA1019.*(PatchesStrategicMerge|PatchesJson6902|Vars|CommonLabels)"

  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait on a condition, or requeue
        - pattern: ^testing\.(T|B|TB|common)\.Skip(f|Now)?$
          msg: a test that cannot run fails
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: file-length-limit
          arguments: [{max: 400}]
        - name: early-return
        - name: use-any
    testifylint:
      disable: [require-error] # A test may go on after a wrong error.
    thelper:
      test:
        begin: false # Table cases and closures take a t without being helpers.

    # Imports run from cmd to controllers to libraries to types.
    depguard:
      rules:
        only-cmd-registers-controllers:
          files: ["!${base-path}/cmd/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/sync$
              desc: only cmd imports package sync, whose name shadows the standard library's
        only-registration-imports-controllers:
          files: ["${base-path}/sync/internal/**", "!${base-path}/sync/internal/controller/**", "!$test"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/sync/internal/controller
              desc: controllers meet through the cluster or a library
        only-registration-links-the-clouds:
          files: ["!${base-path}/sync/register.go", "!${base-path}/sync/internal/cloud/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/sync/internal/cloud$
              desc: it links every cloud's SDK; use package identity
            - pkg: github.com/getsops/sops
              desc: it links every cloud's SDK; use kustomize.Keys
            - pkg: github.com/fluxcd/pkg/auth
              desc: it links every cloud's SDK; use package identity
        decide-is-pure:
          files: ["${base-path}/sync/internal/decide/**"]
          deny:
            - pkg: context$
              desc: a decision is made from values
            - pkg: sigs.k8s.io/controller-runtime
              desc: a decision is made from values
        only-its-controller-knows-a-kind:
          files: ["${base-path}/sync/**", "!${base-path}/sync/internal/controller/kustomization/**", "!${base-path}/sync/internal/controller/preview/environment/**", "!${base-path}/sync/register.go", "!${base-path}/sync/compat/**", "!$test"]
          deny:
            - pkg: github.com/fluxcd/kustomize-controller/api
              desc: use app.App
        sync:
          files: ["${base-path}/sync/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers
              desc: an embedded reconciler speaks through its conditions, like any operator
        reconcilers:
          files: ["${base-path}/reconcilers/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/sync
              desc: an embedded reconciler knows nothing of Git
        only-registration-imports-hazelcasts-controllers:
          files: ["${base-path}/reconcilers/internal/hazelcast/*/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/cluster$
              desc: controllers meet through the cluster or the fleet
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/jet$
              desc: controllers meet through the cluster or the fleet
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/structures$
              desc: controllers meet through the cluster or the fleet
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wan$
              desc: controllers meet through the cluster or the fleet
        kustomize:
          files: ["${base-path}/kustomize/**"]
          deny:
            - pkg: k8s.io/client-go
              desc: rendering knows no cluster
            - pkg: sigs.k8s.io/controller-runtime
              desc: rendering knows no cluster
            - pkg: github.com/go-git
              desc: rendering knows no Git
            - pkg: github.com/lockstep-gitops/lockstep/sync
              desc: rendering is a library beneath sync
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers
              desc: rendering knows no controller
        test:
          files: ["${base-path}/test/**"]
          deny:
            - pkg: github.com/lockstep-gitops/lockstep/reconcilers$
              desc: tests drive the binary
        building-blocks:
          files:
            - "${base-path}/test/internal/**"
            - "!${base-path}/test/internal/rig/**"
            - "!$test"
          deny:
            - pkg: testing$
              desc: the demo uses these packages too
