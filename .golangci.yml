version: "2"

run:
  timeout: 15m
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  enable: [bodyclose, depguard, errorlint, misspell, nilnil, noctx, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(_test\.go|^tests/)', linters: [noctx, revive, unparam]}
      - {linters: [errcheck], source: 'fmt\.Fprint'}
  settings:
    misspell:
      ignore-rules: [routeros]
    revive:
      rules:
        - {name: exported, arguments: [disableStutteringCheck, disableChecksOnMethods]}
        - {name: package-comments}
        - {name: context-as-argument}
        - {name: error-return}
        - {name: unused-parameter}
    depguard:
      rules:
        managers:
          files: ['**/internal/manager/**', '!$test']
          deny:
            - {pkg: os/exec, desc: 'a manager changes things through control, and reads through observe'}
            - {pkg: mothership/internal/component/process, desc: 'a manager changes things through control, and reads through observe'}
            - {pkg: net/http, desc: 'a manager talks to no device or service'}
            - {pkg: golang.org/x/crypto/ssh, desc: 'a manager talks to no device or service'}
            - {pkg: mothership/internal/device, desc: 'a manager talks to no device or service'}
            - {pkg: github.com/coreos/go-systemd/v22/dbus, desc: 'units are started through control'}
            - {pkg: github.com/godbus, desc: 'units are started through control'}
        portal:
          files: ['**/internal/tool/portal/**', '!$test']
          deny:
            - {pkg: mothership/internal/component/control, desc: 'the portal changes no runtime state'}
            - {pkg: mothership/internal/module/hook, desc: 'the portal runs no script'}
            - {pkg: mothership/internal/module/lifecycle, desc: 'the portal runs no script'}
            - {pkg: mothership/internal/component/process, desc: 'the portal runs no program'}
            - {pkg: os/exec, desc: 'the portal runs no program'}
        domain-packages-know-no-command-line:
          files: ['**/internal/**', '!**/internal/{manager,controller,tool,cli}/**']
          deny: &command-lines
            - {pkg: mothership/internal/cli$, desc: 'only a binary has a command line; return an error or a value'}
            - {pkg: mothership/internal/cli/planecmd, desc: 'only a binary has a command line'}
            - {pkg: mothership/internal/cli/runtimecmd, desc: 'only a binary has a command line'}
            - {pkg: mothership/internal/cli/topologycmd, desc: 'only a binary has a command line'}
        drivers-know-no-command-line:
          files: ['**/internal/controller/*/*/*.go']
          deny: *command-lines
        # tests/contract checks the rest of "no component imports another", for components that are yet to come too.
        only-managers-import-managers:
          files: ['**/internal/**', '!**/internal/manager/**']
          deny: [{pkg: mothership/internal/manager, desc: 'what two components need moves to a shared package'}]
        only-controllers-import-controllers:
          files: ['**/internal/**', '!**/internal/controller/**']
          deny: [{pkg: mothership/internal/controller/, desc: 'a controller is run as a process, through control or observe'}]
        only-tools-import-tools:
          files: ['**/internal/**', '!**/internal/tool/**']
          deny: [{pkg: mothership/internal/tool/, desc: 'what two components need moves to a shared package'}]
        only-podman-controller-imports-podman:
          files: ['**/internal/**', '!**/internal/controller/podman/**']
          deny: [{pkg: github.com/containers/podman, desc: 'the bindings add 23 MB and a minute to a build'}]
        only-kubernetes-controller-imports-kubernetes:
          files: ['**/internal/**', '!**/internal/controller/kubernetes/**']
          deny: [{pkg: k8s.io, desc: 'client-go adds 20 MB to a binary'}]
        only-cli-knows-flags:
          files: ['**/internal/**', '!**/internal/cli/*.go']
          deny: [{pkg: github.com/urfave/cli, desc: 'every binary gets its command line from internal/cli'}]
        only-repo-knows-git:
          files: ['**/internal/**', '!**/internal/site/repo/**']
          deny: [{pkg: github.com/go-git, desc: 'internal/site/repo guards against the ways in which go-git loses files'}]
