# `goreleaser release --clean` on a tag. Go itself stamps the tag into the binary, for --version.
version: 2
project_name: code-researcher

before:
  hooks:
    - scripts/write-completions bin/completions

builds:
  # Without cgo the binary needs no particular C library.
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64_v1, linux_arm64]
    tags: [release, disable_grpc_modules]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs
      - {src: bin/completions, dst: completions}

checksum:
  name_template: checksums.txt

release:
  draft: true
