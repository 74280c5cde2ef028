version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilnesserr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
    errcheck:
      # Closing what was only read, or is being abandoned, has nothing to report.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Listener).Close
        - (*os.File).Close
        - (*github.com/whitewater-go/whitewater/internal/transport/duplex.Outbox).Close
        - os.RemoveAll
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
