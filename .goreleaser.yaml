# docs/development.md says how to cut a release.
version: 2
project_name: portctl

env:
  - CGO_ENABLED=0
  # The container image's name, without a tag. Without it no image is built.
  - RELEASE_IMAGE={{ envOrDefault "RELEASE_IMAGE" "" }}

before:
  hooks:
    - mkdir -p .build/package/completions .build/package/man
    - go run -tags man ./cmd/portctl man .build/package/man
    - sh -c 'gzip -9nf .build/package/man/*.1'
    - sh -ec 'for shell in bash zsh fish powershell; do go run -tags man ./cmd/portctl completion $shell >.build/package/completions/portctl.$shell; done'
    - mv .build/package/completions/portctl.powershell .build/package/completions/portctl.ps1

builds:
  - main: ./cmd/portctl
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath, -buildvcs=auto]
    # A snapshot keeps the version that Go derives from the checkout, as `go install` does.
    ldflags: "-s -w {{ if not .IsSnapshot }}-X portctl/pkg/cli.version={{ .Tag }}{{ end }}"
    mod_timestamp: "{{ .CommitTimestamp }}"

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - docs/examples/**/*
      - { src: .build/package/completions/*, dst: completions }
      - { src: .build/package/man/*, dst: man }

nfpms:
  - formats: [deb, rpm]
    description: Expose TCP and UDP ports on a Kubernetes ingress through its GitOps repo
    maintainer: '{{ envOrDefault "MAINTAINER" "The portctl authors" }}'
    license: Apache-2.0
    section: admin
    contents:
      - { src: LICENSE, dst: /usr/share/doc/portctl/copyright }
      - { src: .build/package/man/*, dst: /usr/share/man/man1/ }
      - { src: .build/package/completions/portctl.bash, dst: /usr/share/bash-completion/completions/portctl }
      - { src: .build/package/completions/portctl.fish, dst: /usr/share/fish/vendor_completions.d/portctl.fish }
      - { src: .build/package/completions/portctl.zsh, dst: /usr/share/zsh/vendor-completions/_portctl, packager: deb }
      - { src: .build/package/completions/portctl.zsh, dst: /usr/share/zsh/site-functions/_portctl, packager: rpm }

checksum:
  name_template: checksums.txt

dockers:
  - goarch: amd64
    dockerfile: cmd/portctl/Dockerfile
    use: buildx
    build_flag_templates: [--platform=linux/amd64]
    image_templates: ["{{ with .Env.RELEASE_IMAGE }}{{ . }}:{{ $.Version }}-amd64{{ end }}"]
  - goarch: arm64
    dockerfile: cmd/portctl/Dockerfile
    use: buildx
    build_flag_templates: [--platform=linux/arm64]
    image_templates: ["{{ with .Env.RELEASE_IMAGE }}{{ . }}:{{ $.Version }}-arm64{{ end }}"]

docker_manifests:
  - name_template: "{{ with .Env.RELEASE_IMAGE }}{{ . }}:{{ $.Version }}{{ end }}"
    image_templates: ["{{ .Env.RELEASE_IMAGE }}:{{ .Version }}-amd64", "{{ .Env.RELEASE_IMAGE }}:{{ .Version }}-arm64"]

release:
  # The remote tells where a release goes. Without a token nothing is published, so none is needed.
  disable: '{{ not (or (isEnvSet "GITHUB_TOKEN") (isEnvSet "GITLAB_TOKEN") (isEnvSet "GITEA_TOKEN")) }}'
  draft: true
  prerelease: auto
