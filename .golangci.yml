version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocognit, misspell, nolintlint, revive, unconvert]
  settings:
    depguard:
      rules:
        engines:
          files:
            - "**/internal/{address,backend,codec,convert,cuda,decode,dynlib,frame,inputs,jpeg,output,property,records,sample,source,storage,transform}/**"
          deny:
            - {pkg: github.com/go-gst, desc: engines know nothing of GStreamer}
            - {pkg: github.com/framepipe/framepipe/internal/gst, desc: engines know nothing of GStreamer}
    gocognit:
      min-complexity: 35
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
