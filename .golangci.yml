version: "2"

run:
  build-tags: [e2e]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodemend/nodemend]

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^fixers/internal/(change|diagnose|fault|faults|health|node|remedy|runtime)/
      - linters: [forbidigo]
        path: _test\.go$|/faulttest/|/runtime/cri/
  settings:
    # What depguard cannot see: reads that bypass the host, and the types that write.
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: use the host's clock}
        - {pattern: '^runtime\.GOARCH$', msg: use the host's environment}
        - {pattern: '^(net\.(Dial|Listen|Lookup|Interface).*|http\.(Get|Head|Post.*|Client|DefaultClient|Transport))$', msg: use the host's network}
        - {pattern: '^(cri\.Dial|kubeapi\.(Open.*|FetchClusterInfo))$', msg: connect through the host}
        - {pattern: '^host\.(File)?Writer$', msg: only apply holds a writer}
    # Which package may import which: see docs/architecture.md.
    depguard:
      rules:
        features:
          list-mode: lax
          files:
            - "${base-path}/features/**"
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "features import nothing of the project"}
        images:
          list-mode: lax
          files:
            - "${base-path}/images/**"
          allow:
            - github.com/nodemend/nodemend/images
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "images know no harness"}
        images-parts:
          list-mode: lax
          files:
            - "${base-path}/images/assets/**"
            - "${base-path}/images/build/**"
            - "${base-path}/images/hosttools/**"
            - "${base-path}/images/versions/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/images/hosttools
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "only the recipes combine these packages"}
        harness:
          list-mode: lax
          files:
            - "${base-path}/harness/**"
          allow:
            - github.com/nodemend/nodemend/harness
            - github.com/nodemend/nodemend/images
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "the harness knows no fault and no scenario"}
        harness-parts:
          list-mode: lax
          files:
            - "${base-path}/harness/engine/**"
            - "${base-path}/harness/internal/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/harness/engine
            - github.com/nodemend/nodemend/harness/internal
            - github.com/nodemend/nodemend/images/
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "only package harness builds clusters"}
        scenarios:
          list-mode: lax
          files:
            - "${base-path}/scenarios/**"
          allow:
            - github.com/nodemend/nodemend/features
            - github.com/nodemend/nodemend/fixers$
            - github.com/nodemend/nodemend/harness$
            - github.com/nodemend/nodemend/harness/engine
            - github.com/nodemend/nodemend/scenarios
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "scenarios use the features, the harness and the public API of fixers"}
        scenarios-parts:
          list-mode: lax
          files:
            - "${base-path}/scenarios/catalog/**"
            - "${base-path}/scenarios/feature/**"
            - "${base-path}/scenarios/proof/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/features
            - github.com/nodemend/nodemend/fixers$
            - github.com/nodemend/nodemend/harness$
            - github.com/nodemend/nodemend/scenarios/feature
            - github.com/nodemend/nodemend/scenarios/internal
            - github.com/nodemend/nodemend/scenarios/result
            - github.com/nodemend/nodemend/scenarios/steps
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "only the runner combines these packages"}
        steps:
          list-mode: lax
          files:
            - "${base-path}/scenarios/steps/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers$
            - github.com/nodemend/nodemend/harness
            - github.com/nodemend/nodemend/scenarios/internal
            - github.com/nodemend/nodemend/scenarios/result
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "steps know no runner, parser or report"}
        result:
          list-mode: lax
          files:
            - "${base-path}/scenarios/result/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers$
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "results are data"}
        report:
          list-mode: lax
          files:
            - "${base-path}/scenarios/report/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/scenarios/result
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "reports import only result"}
        node-commands:
          list-mode: lax
          files:
            - "${base-path}/cmd/nodemend/internal/**"
          allow:
            - github.com/nodemend/nodemend/cmd/nodemend/internal
            - github.com/nodemend/nodemend/fixers
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "node commands import no lab code"}
        fixers:
          list-mode: lax
          files:
            - "${base-path}/fixers/**"
          allow:
            - github.com/nodemend/nodemend/fixers
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "fixers know no lab and no scenario"}
        remote:
          list-mode: lax
          files:
            - "${base-path}/fixers/remote/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers$
            - github.com/nodemend/nodemend/fixers/internal/config/kubeadm
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "remote hosts run the public API"}
        libraries:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/addon/**"
            - "${base-path}/fixers/internal/diff/**"
            - "${base-path}/fixers/internal/edit/**"
            - "${base-path}/fixers/internal/firewall/**"
            - "${base-path}/fixers/internal/kubeapi/**"
            - "${base-path}/fixers/internal/logfile/**"
            - "${base-path}/fixers/internal/logtail/**"
            - "${base-path}/fixers/internal/manifest/**"
            - "${base-path}/fixers/internal/pki/**"
            - "${base-path}/fixers/internal/proxyenv/**"
            - "${base-path}/fixers/internal/redact/**"
            - "${base-path}/fixers/internal/registry/**"
            - "${base-path}/fixers/internal/scan/**"
            - "${base-path}/fixers/internal/timeout/**"
            - "${base-path}/fixers/internal/runtime/cri/**"
            - "${base-path}/fixers/internal/signature/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "libraries know no node and no fault"}
        config:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/config/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/edit
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "config holds pure parsers over fs.FS"}
            - {pkg: "os/exec", desc: parsers run nothing}
        host:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/host/**"
            - "!${base-path}/fixers/internal/host/hosttest/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/host
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "host holds only interfaces and their implementations"}
        journal:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/journal/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "the journal stores data"}
        change:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/change/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/journal
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "change is data, and knows no node"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        node:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/node/*.go"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "the base state imports no derived state"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        derived-state:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/node/*/**"
            - "${base-path}/fixers/internal/runtime/**"
            - "!${base-path}/fixers/internal/runtime/cri/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/runtime
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "state is read-only, and knows no fault and no change"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        remedy:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/remedy/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/change
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/runtime
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "remedies only build proposals"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        fault:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/fault/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/change
            - github.com/nodemend/nodemend/fixers/internal/node$
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/signature
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "package fault knows no particular fault"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        fault-areas:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/faults/*/**"
            - "!${base-path}/fixers/internal/faults/faulttest/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/change
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/fault$
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/remedy
            - github.com/nodemend/nodemend/fixers/internal/runtime
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/signature
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "a fault imports no other area, no host implementation and not apply"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        explain:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/explain/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/fault$
            - github.com/nodemend/nodemend/fixers/internal/logfile
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/signature
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "explain takes the fault list as a parameter"}
        health:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/health/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/fault$
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/health/input
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/logtail
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/runtime$
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "the component chain knows no particular fault, and changes nothing"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
        diagnose:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/diagnose/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/change
            - github.com/nodemend/nodemend/fixers/internal/addon
            - github.com/nodemend/nodemend/fixers/internal/config
            - github.com/nodemend/nodemend/fixers/internal/diff
            - github.com/nodemend/nodemend/fixers/internal/edit
            - github.com/nodemend/nodemend/fixers/internal/explain
            - github.com/nodemend/nodemend/fixers/internal/fault$
            - github.com/nodemend/nodemend/fixers/internal/firewall
            - github.com/nodemend/nodemend/fixers/internal/health$
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/kubeapi
            - github.com/nodemend/nodemend/fixers/internal/manifest
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/pki
            - github.com/nodemend/nodemend/fixers/internal/proxyenv
            - github.com/nodemend/nodemend/fixers/internal/redact
            - github.com/nodemend/nodemend/fixers/internal/registry
            - github.com/nodemend/nodemend/fixers/internal/remedy
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/scan
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "diagnose takes the fault list as a parameter, and holds no writer"}
        apply:
          list-mode: lax
          files:
            - "${base-path}/fixers/internal/apply/**"
            - "!$test"
          allow:
            - github.com/nodemend/nodemend/fixers/internal/change
            - github.com/nodemend/nodemend/fixers/internal/diagnose
            - github.com/nodemend/nodemend/fixers/internal/fault$
            - github.com/nodemend/nodemend/fixers/internal/host$
            - github.com/nodemend/nodemend/fixers/internal/host/filestate
            - github.com/nodemend/nodemend/fixers/internal/journal
            - github.com/nodemend/nodemend/fixers/internal/node
            - github.com/nodemend/nodemend/fixers/internal/runtime
            - github.com/nodemend/nodemend/fixers/internal/runtime/cri
            - github.com/nodemend/nodemend/fixers/internal/timeout
          deny:
            - {pkg: github.com/nodemend/nodemend, desc: "apply knows no particular fault, and writes only through host.Writer"}
            - {pkg: "os$", desc: read the node through package host}
            - {pkg: "os/exec", desc: run commands through package host}
